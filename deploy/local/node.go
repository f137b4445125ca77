package local

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// readyTimeout bounds one readiness request, so that a paused node fails the check.
const readyTimeout = 5 * time.Second

// BuildTerse builds the terse command into dir, and returns its path. The
// working directory must be within the repository. flags are for `go build`.
func BuildTerse(ctx context.Context, dir string, flags ...string) (string, error) {
	binary, err := filepath.Abs(filepath.Join(dir, "terse"))
	if err != nil {
		return "", err
	}
	argv := slices.Concat([]string{"go", "build", "-buildvcs=false", "-o", binary}, flags, []string{"terse/cmd/terse"})
	return binary, runCommand(ctx, "", argv...)
}

// NodeOptions describe a Terse node. Binary and Dir are required.
type NodeOptions struct {
	Binary string
	// Dir is the node's working directory. It holds terse.toml, the log and data/.
	Dir string
	// Listen is the node's address. Empty selects a free port.
	Listen string
	// Config is the text of the config file.
	Config string
	// Env adds NAME=value entries. The caller's TERSE_* variables are not inherited.
	Env []string
	// Detach lets the node outlive this program, until StopDetached.
	Detach bool
}

// A Node is a running `terse serve`.
type Node struct {
	*Process
	// URL is "http://" and Addr.
	URL string
	// ConfigFile is read again at each Restart.
	ConfigFile string
	DataDir    string
}

// StartNode returns once the node reports that it is ready.
func StartNode(ctx context.Context, options NodeOptions) (*Node, error) {
	dir, err := makeStateDir(options.Dir)
	if err != nil {
		return nil, err
	}
	binary, err := filepath.Abs(options.Binary)
	if err != nil {
		return nil, err
	}
	if options.Listen == "" {
		port, err := FindFreePorts(1)
		if err != nil {
			return nil, err
		}
		options.Listen = formatAddress(loopback, port)
	}
	node := &Node{
		URL:        "http://" + options.Listen,
		ConfigFile: filepath.Join(dir, "terse.toml"),
		DataDir:    filepath.Join(dir, "data"),
	}
	inherited := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "TERSE_") })
	argv := []string{binary, "serve", "--config", node.ConfigFile, "--listen", options.Listen, "--data", node.DataDir}
	node.Process = &Process{
		Addr:        options.Listen,
		name:        "terse on " + options.Listen,
		dir:         dir,
		isDetached:  options.Detach,
		argv:        argv,
		env:         append(inherited, options.Env...),
		listenAddrs: []string{options.Listen},
		checkReady:  node.CheckReady,
	}
	if err := writeFile(node.ConfigFile, options.Config); err != nil {
		return nil, err
	}
	if err := startAll(ctx, node.Process); err != nil {
		return nil, err
	}
	return node, nil
}

// CheckReady returns nil if the node passes the readiness check that a load balancer uses.
func (n *Node) CheckReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, n.URL+"/-/ready", http.NoBody)
	if err != nil {
		return err
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("GET /-/ready returned %s", response.Status)
	}
	return nil
}
