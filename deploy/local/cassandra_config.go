package local

import (
	"context"
	_ "embed"
	"fmt"
	"math"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"text/template"
)

var (
	// jvmArgs sets gossip_quarantine_delay_ms, which would otherwise shrink with ring_delay_ms.
	// Nodes that start slowly would then evict each other from gossip and never form a cluster.
	//
	//go:embed conf/jvm.args
	jvmArgs string
	//go:embed conf/logback.xml
	logbackConfig string
	//go:embed conf/cassandra.yaml.tmpl
	cassandraYAMLTemplate string

	// fastStartJVMFlags suit tests: a short start-up, and little CPU spent on JIT compilation.
	fastStartJVMFlags = []string{
		"-Xms512m", "-Xmx1g", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC",
		"-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote",
	}
	tunedJVMFlags = []string{"-Xms2g", "-Xmx2g", "-XX:+UseParallelGC"}
)

// nodeSettings are the values of cassandraYAMLTemplate.
type nodeSettings struct {
	CassandraOptions
	Seeds, Host, AdvertisedHost string
	Token                       int64
	DirectIO                    bool
}

// Configure writes a node's cassandra.yaml, which takes effect at its next start.
// unsynced overrides CassandraOptions.Unsynced.
func (c *Cassandra) Configure(nodeIndex int, unsynced bool) error {
	node := c.Nodes[nodeIndex]
	if err := node.checkNotShared(); err != nil {
		return err
	}
	// Every node is a seed, because any other node exits if it starts before the seeds do.
	seeds := make([]string, c.options.Nodes)
	for i := range seeds {
		seeds[i] = formatAddress(getListenHost(i), c.options.StoragePort)
	}
	tokenSpacing := math.MaxUint64 / uint64(c.options.Nodes)
	settings := nodeSettings{
		CassandraOptions: c.options,
		Seeds:            strings.Join(seeds, ","),
		Host:             getListenHost(nodeIndex),
		AdvertisedHost:   c.getAdvertisedHost(nodeIndex),
		Token:            math.MaxInt64 - int64(uint64(nodeIndex)*tokenSpacing),
		DirectIO:         hasDirectIO(node.dir),
	}
	settings.Unsynced = unsynced
	var yaml strings.Builder
	if err := template.Must(template.New("").Parse(cassandraYAMLTemplate)).Execute(&yaml, settings); err != nil {
		return err
	}
	return writeFile(filepath.Join(node.dir, "cassandra.yaml"), yaml.String())
}

func getListenHost(nodeIndex int) string { return fmt.Sprintf("127.0.0.%d", nodeIndex+1) }

func (c *Cassandra) getAdvertisedHost(nodeIndex int) string {
	if c.options.Proxied {
		return fmt.Sprintf("127.0.1.%d", nodeIndex+1)
	}
	return getListenHost(nodeIndex)
}

// addNode writes a node's files and appends it to c.Nodes, without starting it.
func (c *Cassandra) addNode(nodeIndex int, javaPath, jarDir string) error {
	name := fmt.Sprintf("cassandra-%d", nodeIndex+1)
	dir := filepath.Join(c.options.Dir, name)
	flags := fastStartJVMFlags
	if c.options.Tuned {
		flags = tunedJVMFlags
	}
	if nodeIndex == 0 && c.jmxPort != 0 {
		flags = append(slices.Clone(flags), fmt.Sprint("-Dcassandra.jmx.local.port=", c.jmxPort))
	}
	if len(c.options.Datacenters) > 0 {
		properties := url.URL{Scheme: "file", Path: filepath.Join(dir, "cassandra-rackdc.properties")}
		if err := writeFile(properties.Path, "dc="+c.options.Datacenters[nodeIndex]+"\nrack=rack1\n"); err != nil {
			return err
		}
		flags = append(slices.Clone(flags), "-Dcassandra-rackdc.properties="+properties.String())
	}
	config := url.URL{Scheme: "file", Path: filepath.Join(dir, "cassandra.yaml")}
	argv := slices.Concat([]string{javaPath}, flags, strings.Fields(jvmArgs), []string{
		"-javaagent:" + filepath.Join(jarDir, "jamm-0.4.0.jar"), "-cp", filepath.Join(jarDir, "*"),
		"-Dcassandra.config=" + config.String(), "-Dcassandra.storagedir=" + dir,
		fmt.Sprint("-Dcassandra.test.flush_local_schema_changes=", !c.options.Disposable),
		"org.apache.cassandra.service.CassandraDaemon",
	})
	host := getListenHost(nodeIndex)
	clientAddr := formatAddress(host, c.options.Port)
	node := &Process{
		Addr:        clientAddr,
		name:        name,
		dir:         dir,
		argv:        argv,
		listenAddrs: []string{clientAddr, formatAddress(host, c.options.StoragePort)},
		isDetached:  c.options.Detach,
	}
	node.checkReady = func(ctx context.Context) error { return c.checkReady(ctx, node) }
	c.Nodes = append(c.Nodes, node)
	c.Addrs = append(c.Addrs, formatAddress(c.getAdvertisedHost(nodeIndex), c.options.Port))
	if err := writeFile(filepath.Join(dir, "logback.xml"), logbackConfig); err != nil {
		return err
	}
	return c.Configure(nodeIndex, c.options.Unsynced)
}
