package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

const cassandraVersion = "5.0.9"

const cassandraPOM = `<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>terse</groupId><artifactId>cassandra</artifactId><version>1</version>
  <dependencies><dependency>
    <groupId>org.apache.cassandra</groupId><artifactId>cassandra-all</artifactId>
    <version>` + cassandraVersion + `</version>
  </dependency></dependencies>
</project>
`

// A program is an executable that this package runs, and the system packages that provide it.
type program struct {
	name, aptPackage, brewPackage string
	find                          func() (path string, err error)
}

var (
	java        = program{"Java 17", "openjdk-17-jre-headless", "openjdk@17", findJava}
	maven       = program{"Maven", "maven", "maven", newPathFinder("mvn")}
	redisServer = program{"Redis", "redis-server", "redis", newPathFinder("redis-server")}
)

func newPathFinder(name string) func() (string, error) {
	return func() (string, error) { return exec.LookPath(name) }
}

// findJava also searches outside PATH, because Cassandra 5.0 does not run on a Java later than 17.
func findJava() (string, error) {
	installed, _ := filepath.Glob("/usr/lib/jvm/*17*/bin/java")
	candidates := []string{
		filepath.Join(os.Getenv("JAVA_HOME"), "/bin/java"), "java", "/opt/homebrew/opt/openjdk@17/bin/java",
	}
	for _, path := range append(candidates, installed...) {
		version, _ := exec.Command(path, "-fullversion").CombinedOutput()
		if strings.Contains(string(version), `version "17`) {
			return path, nil
		}
	}
	return "", exec.ErrNotFound
}

// findOrInstall returns the program's path. If the program is missing, it is
// installed with apt-get, provided that this process runs as root.
func (p program) findOrInstall(ctx context.Context) (string, error) {
	if path, err := p.find(); err == nil {
		return path, nil
	}
	if _, err := exec.LookPath("apt-get"); err != nil || os.Geteuid() != 0 {
		return "", fmt.Errorf("%s is missing: run `sudo apt-get install %s` or `brew install %s`",
			p.name, p.aptPackage, p.brewPackage)
	}
	err := withCacheLock("apt", func(string) error {
		if _, err := p.find(); err == nil {
			return nil
		}
		fmt.Fprintf(os.Stderr, "Installing %s: apt-get install %s\n", p.name, p.aptPackage)
		if err := runCommand(ctx, "", "apt-get", "update"); err != nil {
			return err
		}
		return runCommand(ctx, "", "env", "DEBIAN_FRONTEND=noninteractive",
			"apt-get", "install", "-y", "--no-install-recommends", p.aptPackage)
	})
	if err != nil {
		return "", err
	}
	return p.find()
}

// fetchCassandraJars returns the directory of Cassandra's jars, downloading them on first use.
// The directory is created by a rename, so an interrupted download is never taken as complete.
func fetchCassandraJars(ctx context.Context) (jarDir string, err error) {
	err = withCacheLock("cassandra-"+cassandraVersion, func(dir string) error {
		jarDir = filepath.Join(dir, "lib")
		if _, err := os.Stat(jarDir); !errors.Is(err, os.ErrNotExist) {
			return err
		}
		mvn, err := maven.findOrInstall(ctx)
		if err != nil {
			return err
		}
		fmt.Fprintf(os.Stderr, "Fetching Cassandra %s (67 MB) with Maven into %s\n", cassandraVersion, dir)
		partial := filepath.Join(dir, "partial")
		if err := os.RemoveAll(partial); err != nil {
			return err
		}
		if err := writeFile(filepath.Join(dir, "pom.xml"), cassandraPOM); err != nil {
			return err
		}
		err = runCommand(ctx, dir, mvn, "-B", "-q", "dependency:copy-dependencies",
			"-DincludeScope=runtime", "-DoutputDirectory="+partial)
		if err != nil {
			return err
		}
		return os.Rename(partial, jarDir)
	})
	return jarDir, err
}

// withCacheLock runs work on the user's cache directory called name, in one process at a time.
func withCacheLock(name string, work func(dir string) error) error {
	cache, err := os.UserCacheDir()
	if err != nil {
		return err
	}
	dir := filepath.Join(cache, "terse", name)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	file, err := lockFile(filepath.Join(dir, "lock"), syscall.LOCK_EX)
	if err != nil {
		return err
	}
	defer file.Close()
	return work(dir)
}

func runCommand(ctx context.Context, dir string, argv ...string) error {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", strings.Join(argv, " "), err, output)
	}
	return nil
}
