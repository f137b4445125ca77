package cassandra

import (
	"context"
	"sync"
	"time"

	"github.com/gocql/gocql"
)

// stallTimeout is how long a host may take to respond before another is tried.
const stallTimeout = 250 * time.Millisecond

// maxRetries lets a request try each of three replicas.
const maxRetries = 2

// hedgingPolicy repeats a slow read or blind write on a second host.
var hedgingPolicy = &gocql.SimpleSpeculativeExecution{NumAttempts: 1, TimeoutDelay: stallTimeout}

// A hostPolicy sends each request to a replica of its key in the local datacenter,
// and falls back to other local hosts and then to remote ones. Any coordinator is
// correct, because requests use QUORUM or SERIAL.
// Stalled hosts come last: gossip takes many seconds to mark a frozen host as
// down, and a lightweight transaction is attempted only once.
type hostPolicy struct {
	gocql.HostSelectionPolicy
	dialer      *dialer
	downHostIDs sync.Map // hosts that have been logged as down
}

func newHostPolicy(dialer *dialer, datacenter string) *hostPolicy {
	tokenAware := gocql.TokenAwareHostPolicy(gocql.DCAwareRoundRobinPolicy(datacenter))
	return &hostPolicy{HostSelectionPolicy: tokenAware, dialer: dialer}
}

func (p *hostPolicy) Pick(query gocql.ExecutableQuery) gocql.NextHost {
	next := p.HostSelectionPolicy.Pick(query)
	var stalled []gocql.SelectedHost
	return func() gocql.SelectedHost {
		for host := next(); host != nil; host = next() {
			if !p.dialer.getHostState(host.Info()).stallTimer.hasExceeded(stallTimeout) {
				return host
			}
			stalled = append(stalled, host)
		}
		if len(stalled) == 0 {
			return nil
		}
		host := stalled[0]
		stalled = stalled[1:]
		return host
	}
}

func (p *hostPolicy) HostDown(host *gocql.HostInfo) {
	if _, isLogged := p.downHostIDs.LoadOrStore(host.HostID(), true); !isLogged {
		p.dialer.log.Warn("a Cassandra host is down", "host", host.ConnectAddressAndPort())
	}
	p.HostSelectionPolicy.HostDown(host)
}

func (p *hostPolicy) HostUp(host *gocql.HostInfo) {
	if _, isLogged := p.downHostIDs.LoadAndDelete(host.HostID()); isLogged {
		p.dialer.log.Info("a Cassandra host is back", "host", host.ConnectAddressAndPort())
	}
	p.HostSelectionPolicy.HostUp(host)
}

// KeyspaceChanged makes the driver reload the replication of the shard's keyspace, and of no other.
// With outdated replication it picks hosts that are not replicas, and panics when a datacenter is
// removed and as many remain as the outdated replication lists.
func (p *hostPolicy) KeyspaceChanged(event gocql.KeyspaceUpdateEvent) {
	if event.Keyspace == p.dialer.spec.Keyspace {
		p.HostSelectionPolicy.KeyspaceChanged(event)
	}
}

func (p *hostPolicy) RemoveHost(host *gocql.HostInfo) {
	p.dialer.hosts.Delete(host.ConnectAddressAndPort())
	p.HostSelectionPolicy.RemoveHost(host)
	p.dialer.log.Info("a Cassandra host left the cluster", "host", host.ConnectAddressAndPort())
}

// nextHostRetryPolicy retries an idempotent request on another host, unless the request
// is invalid or too large to read, and so would fail there too.
type nextHostRetryPolicy struct{}

func (nextHostRetryPolicy) Attempt(query gocql.RetryableQuery) bool {
	return query.Attempts() <= maxRetries
}

func (nextHostRetryPolicy) GetRetryType(err error) gocql.RetryType {
	if hasCode(err, gocql.ErrCodeInvalid) || isReadTooLarge(err) {
		return gocql.Rethrow
	}
	return gocql.RetryNextHost
}

// A setupHostPolicy is the policy of the session that sets up a keyspace. It records
// the cluster's hosts, and sends a request only to the host set by pinToHost.
type setupHostPolicy struct {
	gocql.HostSelectionPolicy
	hosts sync.Map // ID -> *gocql.HostInfo
}

type pinnedHostKey struct{}

type pinnedHost struct{ host *gocql.HostInfo }

func (p pinnedHost) Info() *gocql.HostInfo { return p.host }
func (pinnedHost) Mark(error)              {}

func pinToHost(ctx context.Context, host *gocql.HostInfo) context.Context {
	return context.WithValue(ctx, pinnedHostKey{}, pinnedHost{host})
}

func (p *setupHostPolicy) AddHost(host *gocql.HostInfo) { p.hosts.Store(host.HostID(), host) }

func (p *setupHostPolicy) Pick(query gocql.ExecutableQuery) gocql.NextHost {
	pin, _ := query.Context().Value(pinnedHostKey{}).(gocql.SelectedHost)
	return func() gocql.SelectedHost {
		host := pin
		pin = nil
		return host
	}
}
