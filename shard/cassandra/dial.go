package cassandra

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gocql/gocql"

	"terse/shard"
)

const (
	connectTimeout = 5 * time.Second
	// reconnectInterval is how often the driver dials a host that is down.
	reconnectInterval = 500 * time.Millisecond
	// requestTimeout exceeds Cassandra's own timeouts, whose errors are more specific.
	requestTimeout  = 11 * time.Second
	protocolVersion = 4
)

// A dialer opens the driver's connections, and checks that each host syncs its commit log.
//
// A host changes commitlog_sync only by restarting, which closes its
// connections, and the driver keeps one open to every host that is up. A check at
// each dial therefore covers hosts that join or restart, without polling. One gap
// remains: a restarted host serves its peers briefly before it accepts clients.
type dialer struct {
	spec shard.Cassandra
	auth gocql.PasswordAuthenticator
	tls  *tls.Config
	log  *slog.Logger

	hosts          sync.Map              // address -> *hostState
	permanentError atomic.Pointer[error] // the latest authentication or certificate error

	// isOpen is set when Open succeeds. Until then an unsynced host is not logged:
	// Open returns that error, or a more specific one.
	isOpen atomic.Bool
}

type hostState struct {
	unsyncedError atomic.Pointer[error] // nil unless the host may acknowledge a write before syncing it
	stallTimer    stallTimer
}

func newDialer(spec shard.Cassandra, log *slog.Logger) (*dialer, error) {
	password, passwordErr := spec.ReadPassword()
	tlsConfig, tlsErr := spec.LoadTLSConfig()
	auth := gocql.PasswordAuthenticator{Username: spec.Username, Password: password}
	return &dialer{spec: spec, auth: auth, tls: tlsConfig, log: log}, errors.Join(passwordErr, tlsErr)
}

func (d *dialer) getHostState(host *gocql.HostInfo) *hostState {
	address := host.ConnectAddressAndPort()
	state, isKnown := d.hosts.Load(address)
	if !isKnown {
		state, _ = d.hosts.LoadOrStore(address, new(hostState))
	}
	return state.(*hostState)
}

// connect opens a session to all hosts. An empty keyspace opens one without a default keyspace.
func (d *dialer) connect(
	ctx context.Context, keyspace string, policy gocql.HostSelectionPolicy,
) (*gocql.Session, error) {
	config := d.newClusterConfig(d.dialAndCheckSync, d.spec.Hosts...)
	config.Keyspace = keyspace
	config.PoolConfig.HostSelectionPolicy = policy
	config.ReconnectInterval = reconnectInterval
	config.Events.DisableSchemaEvents = keyspace == "" // see hostPolicy.KeyspaceChanged
	session, err := createSession(ctx, config)
	if err != nil {
		// The driver converts connection errors to strings, so ObserveConnect has saved the original.
		if permanentError := d.permanentError.Load(); permanentError != nil {
			return nil, wrapRejected(*permanentError)
		}
		return nil, err
	}
	return session, nil
}

func (d *dialer) newClusterConfig(dial dialFunc, hosts ...string) *gocql.ClusterConfig {
	config := gocql.NewCluster(hosts...)
	if _, port, err := net.SplitHostPort(hosts[0]); err == nil {
		config.Port, _ = strconv.Atoi(port) // the driver reports an invalid port
	}
	config.ProtoVersion = protocolVersion
	config.NumConns = 1 // requests are multiplexed, and coalesce best on one connection
	// QUORUM and SERIAL count the replicas of all datacenters, so any read overlaps any write,
	// whichever hosts coordinate them. For a keyspace in one datacenter they equal the LOCAL_ levels
	// there. The coordinator computes them from the current replication, so they follow ALTER KEYSPACE.
	config.Consistency = gocql.Quorum
	config.SerialConsistency = gocql.Serial
	config.ConnectTimeout = connectTimeout
	config.Timeout = requestTimeout
	config.ReconnectionPolicy = &gocql.ConstantReconnectionPolicy{MaxRetries: 1}
	config.MaxWaitSchemaAgreement = 0 // keyspaceSetup.waitForTables waits instead
	config.Events.DisableSchemaEvents = true
	config.HostDialer = dial
	config.ConnectObserver = d
	config.Authenticator = d.auth
	config.Logger = slog.NewLogLogger(d.log.Handler(), slog.LevelDebug)
	return config
}

// createSession is config.CreateSession with cancellation, which the driver lacks.
func createSession(ctx context.Context, config *gocql.ClusterConfig) (*gocql.Session, error) {
	var session *gocql.Session
	done := make(chan error)
	go func() {
		var err error
		session, err = config.CreateSession()
		select {
		case done <- err:
		case <-ctx.Done():
			if err == nil {
				session.Close()
			}
		}
	}()
	select {
	case err := <-done:
		return session, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// ObserveConnect records connection errors that a retry cannot fix.
func (d *dialer) ObserveConnect(attempt gocql.ObservedConnect) {
	err := attempt.Err
	_, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err)
	// Cassandra uses the same code when too few replicas of the roles table are available.
	isRejected := hasCode(err, gocql.ErrCodeCredentials) &&
		!strings.Contains(err.Error(), "Unable to perform authentication")
	if isRejected {
		err = fmt.Errorf("check username and password: %w", err)
	}
	if isUntrusted || isRejected {
		d.permanentError.Store(&err)
	}
}

func hasCode(err error, code int) bool {
	var response gocql.RequestError
	return errors.As(err, &response) && response.Code() == code
}

type dialFunc func(context.Context, *gocql.HostInfo) (*gocql.DialedHost, error)

func (dial dialFunc) DialHost(ctx context.Context, host *gocql.HostInfo) (*gocql.DialedHost, error) {
	return dial(ctx, host)
}

func (d *dialer) dial(ctx context.Context, host *gocql.HostInfo) (*gocql.DialedHost, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", host.ConnectAddressAndPort())
	if err != nil {
		return nil, err
	}
	dialed, err := gocql.WrapTLS(ctx, conn, host.HostnameAndPort(), d.tls)
	if err != nil {
		return nil, err
	}
	coalescing := &coalescingConn{Conn: dialed.Conn, stallTimer: &d.getHostState(host).stallTimer}
	return &gocql.DialedHost{Conn: coalescing, DisableCoalesce: true}, nil
}
