package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gocql/gocql"

	"terse/shard"
)

const (
	// maxCassandraNodes is the number of loopback addresses that NewCertificate covers.
	maxCassandraNodes = 9
	// maxReplication is the replication factor of a production keyspace.
	maxReplication = 3
	// superuser is the name and the initial password of Cassandra's built-in role.
	superuser = "cassandra"

	cqlProtocolVersion = 4
	cqlConnectTimeout  = 5 * time.Second
	// cqlRequestTimeout allows for a schema change on a busy machine.
	cqlRequestTimeout = 30 * time.Second
)

// SharedCassandraVariable names the environment variable in which the command
// withcassandra passes its node's address to tests.
const SharedCassandraVariable = "TEST_CASSANDRA_ADDR"

// CassandraOptions describe a Cassandra cluster. Only Dir is required.
type CassandraOptions struct {
	// Dir holds data and logs. Existing data is kept.
	Dir string
	// Nodes is the node count; 0 means 1. They listen on 127.0.0.1, 127.0.0.2 and so on.
	Nodes int
	// Datacenters names the datacenter of each node, and overrides Nodes.
	// If it is empty, all nodes are in "datacenter1".
	Datacenters []string
	// ExtraYAML is appended to each node's cassandra.yaml.
	ExtraYAML string
	// Port serves clients and StoragePort the other nodes. 0 selects a free port.
	Port, StoragePort int
	// Unsynced acknowledges writes before syncing them, as Cassandra does by default.
	Unsynced bool
	// Password, if set, enables authentication and is the password of the role "cassandra".
	Password string
	TLS      bool
	// Tuned enables the full JIT compiler, which benchmarks need, at the cost of a slower start.
	Tuned bool
	// Disposable skips flushing schema changes. Keyspaces are created several
	// times faster, but are lost if the node is killed.
	Disposable bool
	// EnableJMX opens the first node's JMX port on loopback, which RunNodetool needs.
	EnableJMX bool
	// Proxied makes the nodes advertise 127.0.1.1, 127.0.1.2 and so on to drivers.
	// The caller runs proxies on those addresses, and can inject faults there.
	Proxied bool
	// Detach lets the servers outlive this program, until StopDetached.
	Detach bool
}

// Cassandra is a running cluster.
type Cassandra struct {
	// Addrs has the address that each of Nodes advertises to clients.
	Addrs  []string
	Nodes  []*Process
	Access shard.Access

	options CassandraOptions
	jmxPort int
}

// StartCassandra returns once every node serves queries and can reach the others.
func StartCassandra(ctx context.Context, options CassandraOptions) (*Cassandra, error) {
	c := &Cassandra{options: options}
	if err := c.resolveOptions(); err != nil {
		return nil, err
	}
	javaPath, err := java.findOrInstall(ctx)
	if err != nil {
		return nil, err
	}
	jarDir, err := fetchCassandraJars(ctx)
	if err != nil {
		return nil, err
	}
	for i := range c.options.Nodes {
		if err := c.addNode(i, javaPath, jarDir); err != nil {
			return nil, err
		}
	}
	if err := startAll(ctx, c.Nodes...); err != nil {
		return nil, err
	}
	if err := c.WaitUntilReady(ctx); err != nil {
		return nil, errors.Join(err, c.Kill())
	}
	return c, nil
}

// AttachCassandra returns a handle to the single node at addr, which is already
// running and has other users. The handle can run statements, but every method
// that would signal or reconfigure the node returns ErrShared.
func AttachCassandra(ctx context.Context, addr string) (*Cassandra, error) {
	_, portText, err := net.SplitHostPort(addr)
	if err != nil {
		return nil, err
	}
	port, err := strconv.Atoi(portText)
	if err != nil {
		return nil, fmt.Errorf("address %s: invalid port: %w", addr, err)
	}
	node := &Process{Addr: addr, name: "cassandra on " + addr, isShared: true}
	c := &Cassandra{Addrs: []string{addr}, Nodes: []*Process{node}, options: CassandraOptions{Nodes: 1, Port: port}}
	if err := c.checkReady(ctx, node); err != nil {
		return nil, fmt.Errorf("%s is not ready: %w", node.name, err)
	}
	return c, nil
}

// NewSpec returns the settings for keyspace on this cluster, with up to maxReplication replicas.
func (c *Cassandra) NewSpec(keyspace string) shard.Cassandra {
	return shard.Cassandra{
		Hosts:       slices.Clone(c.Addrs),
		Keyspace:    keyspace,
		Replication: min(len(c.Nodes), maxReplication),
		Access:      c.Access,
	}
}

// Stop shuts every node down gracefully, which takes several seconds.
func (c *Cassandra) Stop() error { return runConcurrently(c.Nodes, (*Process).Stop) }

// Kill sends SIGKILL to every node.
func (c *Cassandra) Kill() error { return runConcurrently(c.Nodes, (*Process).Kill) }

// WaitUntilReady waits until every node can reach the others, for example after a restart.
func (c *Cassandra) WaitUntilReady(ctx context.Context) error {
	if len(c.Nodes) == 1 {
		return nil
	}
	// The keyspace has three replicas and the scan covers every token range, so it needs every node.
	const scanAllRanges = "SELECT * FROM system_distributed.view_build_status"
	consistency := gocql.Three
	if len(c.Nodes) == 2 {
		consistency = gocql.Two
	}
	return runConcurrently(c.Nodes, func(node *Process) error {
		return node.waitUntil(ctx, func(ctx context.Context) error {
			return c.execOnNode(ctx, node, c.Access.Password, consistency, scanAllRanges)
		})
	})
}

// Exec runs one CQL statement as the superuser.
func (c *Cassandra) Exec(ctx context.Context, statement string) error {
	return c.execOnNode(ctx, c.Nodes[0], c.Access.Password, gocql.Quorum, statement)
}

func (c *Cassandra) resolveOptions() (err error) {
	options := &c.options
	options.Nodes = max(cmp.Or(len(options.Datacenters), options.Nodes), 1)
	if options.Nodes > maxCassandraNodes {
		return fmt.Errorf("cannot run %d local Cassandra nodes: the limit is %d", options.Nodes, maxCassandraNodes)
	}
	options.Dir, err = makeStateDir(options.Dir)
	if err != nil {
		return err
	}
	firstPort, err := FindFreePorts(3) // client, storage and JMX
	if err != nil {
		return err
	}
	options.Port = cmp.Or(options.Port, firstPort)
	options.StoragePort = cmp.Or(options.StoragePort, firstPort+1)
	if options.EnableJMX {
		c.jmxPort = firstPort + 2
	}
	if options.Password != "" {
		c.Access = shard.Access{Username: superuser, Password: options.Password}
	}
	if options.TLS {
		c.Access.TLS, err = ensureCertificate(options.Dir)
	}
	return err
}

// checkReady returns nil once node serves a query. On a first start it sets the superuser's password.
func (c *Cassandra) checkReady(ctx context.Context, node *Process) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", node.Addr)
	if err != nil {
		return err
	}
	_ = conn.Close()
	password := c.Access.Password
	err = c.execOnNode(ctx, node, password, gocql.One, "SELECT key FROM system.local")
	if err != nil && password != "" {
		alter := fmt.Sprintf("ALTER ROLE %s WITH PASSWORD = '%s'", superuser, strings.ReplaceAll(password, "'", "''"))
		return c.execOnNode(ctx, node, superuser, gocql.Quorum, alter)
	}
	return err
}

func (c *Cassandra) execOnNode(
	ctx context.Context, node *Process, password string, consistency gocql.Consistency, statement string,
) error {
	config := gocql.NewCluster(node.Addr)
	config.Port = c.options.Port
	config.ProtoVersion = cqlProtocolVersion
	config.NumConns = 1
	config.Consistency = consistency
	config.ConnectTimeout = cqlConnectTimeout
	config.Timeout = cqlRequestTimeout
	config.DisableInitialHostLookup = true
	config.HostFilter = gocql.WhiteListHostFilter(node.Addr)
	config.Logger = log.New(io.Discard, "", 0)
	config.Authenticator = gocql.PasswordAuthenticator{Username: superuser, Password: password}
	tlsConfig, err := c.Access.LoadTLSConfig()
	if err != nil {
		return err
	}
	if tlsConfig != nil {
		config.SslOpts = &gocql.SslOptions{Config: tlsConfig, EnableHostVerification: true}
	}
	session, err := config.CreateSession()
	if err != nil {
		return err
	}
	defer session.Close()
	return session.Query(statement).WithContext(ctx).Exec()
}
