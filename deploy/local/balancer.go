package local

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
)

var haproxy = program{name: "HAProxy", aptPackage: "haproxy", brewPackage: "haproxy", find: newPathFinder("haproxy")}

// BalancerOptions describe an HAProxy. All are required.
type BalancerOptions struct {
	Dir string
	// ConfigFile is the path of deploy/balancer/haproxy.cfg.
	ConfigFile string
	Nodes      [3]*Node
}

// StartBalancer returns once a node is reachable through the balancer.
func StartBalancer(ctx context.Context, options BalancerOptions) (*Process, error) {
	dir, err := makeStateDir(options.Dir)
	if err != nil {
		return nil, err
	}
	config, err := filepath.Abs(options.ConfigFile)
	if err != nil {
		return nil, err
	}
	binary, err := haproxy.findOrInstall(ctx)
	if err != nil {
		return nil, err
	}
	port, err := FindFreePorts(1)
	if err != nil {
		return nil, err
	}
	listen := formatAddress(loopback, port)
	balancer := &Process{
		Addr:        listen,
		name:        "haproxy on " + listen,
		dir:         dir,
		argv:        []string{binary, "-db", "-f", config},
		env:         append(os.Environ(), "BALANCER_LISTEN="+listen),
		listenAddrs: []string{listen},
		checkReady:  (&Node{URL: "http://" + listen}).CheckReady,
	}
	for i, node := range options.Nodes {
		balancer.env = append(balancer.env, fmt.Sprintf("NODE_%d=%s", i+1, node.Addr))
	}
	if err := startAll(ctx, balancer); err != nil {
		return nil, err
	}
	return balancer, nil
}
