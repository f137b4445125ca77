package local

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/redis/rueidis"

	"terse/shard"
)

const (
	redisPrimaryCount = 3
	redisSlotCount    = 16384
	// redisCommandTimeout bounds connecting and each command, so that a paused server fails a check.
	redisCommandTimeout = 2 * time.Second
)

// RedisOptions describe a Redis. Only Dir is required.
type RedisOptions struct {
	Dir string
	// Cluster runs three primaries with a replica each, not a single server.
	Cluster bool
	// BasePort is the first server's port; 0 selects free ports. A cluster uses twelve
	// consecutive ports: six for clients, then six for the cluster bus.
	BasePort int
	Password string
	TLS      bool
	// StartProxy, if set, is called with each server's address before it starts, and returns the
	// port of a proxy to it. A cluster advertises that port to clients and replicas.
	StartProxy func(addr string) (port int, err error)
	// Detach lets the servers outlive this program, until StopDetached.
	Detach bool
}

// Redis is a running server or cluster. It evicts by LRU and does not persist data.
type Redis struct {
	// Addrs has the address that each of Nodes advertises. In a new cluster the
	// first three are the primaries, and node i+3 is the replica of node i.
	Addrs  []string
	Nodes  []*Process
	Access shard.Access

	options RedisOptions
}

// StartRedis returns once every slot is served and every replica is in sync.
func StartRedis(ctx context.Context, options RedisOptions) (*Redis, error) {
	r := &Redis{options: options, Access: shard.Access{Password: options.Password}}
	if err := r.resolveOptions(); err != nil {
		return nil, err
	}
	server, err := redisServer.findOrInstall(ctx)
	if err != nil {
		return nil, err
	}
	for i := range r.nodeCount() {
		if err := r.addNode(i, server); err != nil {
			return nil, err
		}
	}
	if err := startAll(ctx, r.Nodes...); err != nil {
		return nil, err
	}
	if options.Cluster {
		if err := r.formCluster(ctx); err != nil {
			return nil, errors.Join(err, r.Kill())
		}
	}
	return r, nil
}

// Stop shuts every server down gracefully.
func (r *Redis) Stop() error { return runConcurrently(r.Nodes, (*Process).Stop) }

// Kill sends SIGKILL to every server.
func (r *Redis) Kill() error { return runConcurrently(r.Nodes, (*Process).Kill) }

// Flush removes every key. All servers must be running.
func (r *Redis) Flush(ctx context.Context) error {
	return runConcurrently(r.Nodes, func(node *Process) error {
		_, err := r.Do(ctx, node, "FLUSHALL", "ASYNC")
		if err != nil && strings.HasPrefix(err.Error(), "READONLY") {
			return nil // a replica is flushed through its primary
		}
		return err
	})
}

// Do sends one command to one server, and returns its response if that is text.
func (r *Redis) Do(ctx context.Context, node *Process, command ...string) (string, error) {
	tlsConfig, err := r.Access.LoadTLSConfig()
	if err != nil {
		return "", err
	}
	option := rueidis.ClientOption{
		InitAddress:       []string{node.Addr},
		Password:          r.Access.Password,
		TLSConfig:         tlsConfig,
		ForceSingleClient: true,
		DisableCache:      true,
		DisableRetry:      true,
		PipelineMultiplex: -1,
		RingScaleEachConn: 1,
	}
	option.Dialer.Timeout = redisCommandTimeout
	client, err := rueidis.NewClient(option)
	if err != nil {
		return "", err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, redisCommandTimeout)
	defer cancel()
	response := client.Do(ctx, client.B().Arbitrary(command...).Build())
	text, _ := response.ToString()
	return text, response.Error()
}

// newResponseCheck returns a check that node's response to command contains expected.
func (r *Redis) newResponseCheck(expected string, node *Process, command ...string) func(context.Context) error {
	return func(ctx context.Context) error {
		response, err := r.Do(ctx, node, command...)
		if err == nil && !strings.Contains(response, expected) {
			return fmt.Errorf("the response to %s does not contain %q", strings.Join(command, " "), expected)
		}
		return err
	}
}

func (r *Redis) nodeCount() int {
	if r.options.Cluster {
		return 2 * redisPrimaryCount
	}
	return 1
}

func (r *Redis) getPort(node int) int    { return r.options.BasePort + node }
func (r *Redis) getBusPort(node int) int { return r.getPort(node) + r.nodeCount() }

func (r *Redis) resolveOptions() (err error) {
	options := &r.options
	options.Dir, err = makeStateDir(options.Dir)
	if err != nil {
		return err
	}
	if options.BasePort == 0 {
		options.BasePort, err = FindFreePorts(2 * r.nodeCount())
		if err != nil {
			return err
		}
	}
	if options.TLS {
		r.Access.TLS, err = ensureCertificate(options.Dir)
	}
	return err
}

func (r *Redis) addNode(i int, server string) error {
	name := fmt.Sprintf("redis-%d", i+1)
	node := &Process{
		Addr:       formatAddress(loopback, r.getPort(i)),
		name:       name,
		dir:        filepath.Join(r.options.Dir, name),
		argv:       []string{server, "./redis.conf"},
		isDetached: r.options.Detach,
	}
	node.listenAddrs = []string{node.Addr}
	if r.options.Cluster {
		node.listenAddrs = append(node.listenAddrs, formatAddress(loopback, r.getBusPort(i)))
	}
	node.checkReady = r.newResponseCheck("PONG", node, "PING")
	advertisedAddr := node.Addr
	config := r.formatConfig(i)
	if r.options.StartProxy != nil {
		port, err := r.options.StartProxy(node.Addr)
		if err != nil {
			return err
		}
		advertisedAddr = formatAddress(loopback, port)
		config += fmt.Sprintf("cluster-announce-port %d\n", port)
	}
	r.Nodes = append(r.Nodes, node)
	r.Addrs = append(r.Addrs, advertisedAddr)
	return writeFile(filepath.Join(node.dir, "redis.conf"), config)
}

func (r *Redis) formatConfig(node int) string {
	config := fmt.Sprintf(`bind %s
port %d
save ""
maxmemory 256mb
maxmemory-policy allkeys-lru
repl-diskless-sync-delay 0
rdb-del-sync-files yes
`, loopback, r.getPort(node))
	if r.options.Cluster {
		config += fmt.Sprintf(`cluster-enabled yes
cluster-port %d
cluster-node-timeout 2000
cluster-require-full-coverage no
cluster-replica-validity-factor 0
cluster-allow-replica-migration no
`, r.getBusPort(node))
	}
	if r.options.Password != "" {
		config += fmt.Sprintf("requirepass %[1]q\nmasterauth %[1]q\n", r.options.Password)
	}
	if r.options.TLS {
		config += fmt.Sprintf(`port 0
tls-port %d
tls-cert-file %[2]q
tls-key-file %[2]q
tls-ca-cert-file %q
tls-auth-clients no
tls-cluster yes
tls-replication yes
`, r.getPort(node), filepath.Join(r.options.Dir, keyFile), r.Access.TLS.CAFile)
	}
	return config
}
