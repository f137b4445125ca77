// Package control coordinates the nodes of a cluster through two structures on
// the control shard: a totally ordered log of messages (log.go), and a membership
// table in which each node reports the log position that it has applied
// (membership.go). A barrier waits until every member has passed a position
// (barrier.go). Edits, revocations and moves all use it.
package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"terse/internal/batch"
	"terse/internal/concurrency"
	"terse/shard"
)

const (
	// DefaultLease is how long a node may use its ring and caches after its last heartbeat.
	DefaultLease = time.Hour

	// pollInterval bounds the latency of a barrier when a notification is lost.
	pollInterval = 100 * time.Millisecond
	// callTimeout bounds one append, poll or table reload.
	callTimeout = 10 * time.Second
)

// ErrLeaseExpired is the error of a call that needs a valid lease. It wraps shard.ErrUnavailable.
var ErrLeaseExpired = fmt.Errorf("%w: node lease expired: control shard unreachable", shard.ErrUnavailable)

// A Follower holds in-memory state that the messages of one topic update.
// Its methods are called one at a time and must not call Publish.
type Follower interface {
	// Reset reloads the state from the store, at start and after messages were
	// missed. The retained log is replayed afterwards. At start the node does
	// not own its name yet, so Reset must write nothing under that name.
	Reset(ctx context.Context) error
	// Apply handles one message, which may be older than the state. It is retried on error.
	Apply(ctx context.Context, position Position, body []byte) error
}

// A Notifier tells other nodes to poll the log now. It may lose any notification.
type Notifier interface {
	Notify()
	Notifications() <-chan struct{}
}

// Options configure a Node. Name is required in a cluster, and the rest are optional.
type Options struct {
	// Name is the same across restarts, so that a restart removes the row that a crash left.
	Name string
	// Endpoint is the host and address that this process has bound. No two running
	// processes share one, so an earlier membership row with it is of a dead process.
	Endpoint string
	Lease    time.Duration
	Notifier Notifier
	// IsSingleNode reports that no other node can exist, as with an embedded shard.
	IsSingleNode func() bool
	Log          *slog.Logger
	Metrics      prometheus.Registerer
}

// A Node is this process's membership of the cluster. To start, and again to
// renew its lease, it:
//
//  1. writes its row in the membership table;
//  2. applies the log up to the head;
//  3. serves until leaseDeadline, which is options.Lease after the start of step 1.
//
// A barrier that reads the table after step 1 waits for the node. One that read
// it earlier had already published its message, which step 2 applies.
type Node struct {
	store         shard.Store
	options       Options
	followers     map[string]Follower // by topic
	tables        map[string]Follower // by store key
	appendBatcher *batch.Batcher[*logMessage]

	logLock              *concurrency.Limiter // held while the log is read, applied or appended to
	position             atomic.Int64
	replayStart          atomic.Int64 // the position after which the last replay began
	needsAcknowledgement atomic.Bool  // another node's entry was applied and is not yet reported
	isProbing            bool         // Start is probing for a duplicate name, and followers receive nothing
	endpoint             string       // options.Endpoint once the node owns its name, and empty before

	createdAt        time.Time
	leaseDeadline    atomic.Int64           // nanoseconds after createdAt, on the monotonic clock
	instanceKey      atomic.Pointer[string] // the clustering key of this process's membership row
	lastReport       positionReport         // between Start and Stop, only followLog uses it
	timedOutVersions sync.Map               // instanceKey -> rowVersion at which a barrier timed out on it

	stopWorkers context.CancelFunc
	workers     sync.WaitGroup
}

// New returns a Node that keeps its rows in store.
func New(store shard.Store, options Options) *Node {
	options.Name = cmp.Or(options.Name, "node")
	options.Lease = cmp.Or(options.Lease, DefaultLease)
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	if options.IsSingleNode == nil {
		options.IsSingleNode = func() bool { return false }
	}
	n := &Node{
		store:     store,
		options:   options,
		followers: map[string]Follower{},
		tables:    map[string]Follower{},
		logLock:   concurrency.NewLimiter(concurrency.Limits{MaxInFlight: 1}),
		createdAt: time.Now(),
	}
	const maxConcurrentAppends = 1 // each append needs the position of the previous one
	n.appendBatcher = batch.New(maxConcurrentAppends, maxMessagesPerEntry, n.appendEntry)

	metrics := promauto.With(options.Metrics)
	metrics.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "terse_control_position",
		Help: "Position in the control log that this node has applied.",
	}, func() float64 { return float64(n.Position()) })
	metrics.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "terse_control_lease_seconds",
		Help: "Remaining time for which this node may serve without the control shard.",
	}, func() float64 { return max(0, n.getRemainingLease(time.Now()).Seconds()) })
	return n
}

// Name returns this node's name in the membership table.
func (n *Node) Name() string { return n.options.Name }

// Follow delivers the messages of topic to follower. Call it before Start.
func (n *Node) Follow(topic string, follower Follower) { n.followers[topic] = follower }

// Start registers the node, replays the log, and follows it until Stop. It fails
// if a running node has the same name, and then has called no Follower's Apply.
func (n *Node) Start(ctx context.Context) error {
	startTime := time.Now()
	if err := n.joinCluster(ctx); err != nil {
		// Barriers would wait for the row until it expired, and report the name as unresponsive.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
		defer cancel()
		return errors.Join(err, n.store.Delete(ctx, membershipKey, n.getInstanceKey()))
	}
	n.renewLease(startTime)
	n.needsAcknowledgement.Store(true)

	ctx, n.stopWorkers = context.WithCancel(context.WithoutCancel(ctx))
	n.workers.Go(func() { n.followLog(ctx) })
	n.workers.Go(func() { n.reloadTablesPeriodically(ctx) })
	return nil
}

func (n *Node) joinCluster(ctx context.Context) error {
	// A single node with a full disk can still serve reads.
	isFatal := func(err error) bool {
		return err != nil && (!errors.Is(err, shard.ErrFull) || !n.options.IsSingleNode())
	}
	if err := n.registerNode(ctx); isFatal(err) {
		return fmt.Errorf("registering node %q: %w", n.Name(), err)
	}
	if err := n.resetFollowers(ctx); err != nil {
		return fmt.Errorf("replaying the control log: %w", err)
	}
	if err := n.evictPreviousInstance(ctx); isFatal(err) {
		return fmt.Errorf("registering node %q: %w", n.Name(), err)
	}
	if err := n.Sync(ctx); err != nil {
		return fmt.Errorf("replaying the control log: %w", err)
	}
	n.endpoint = n.options.Endpoint
	if err := n.reportPosition(ctx); isFatal(err) {
		return fmt.Errorf("storing the node's endpoint: %w", err)
	}
	return nil
}

// Stop removes the node from the membership table. The node must have stopped serving.
func (n *Node) Stop(ctx context.Context) error {
	if n.stopWorkers == nil {
		return nil
	}
	n.stopWorkers()
	n.workers.Wait()
	n.leaseDeadline.Store(0)
	return n.store.Delete(ctx, membershipKey, n.getInstanceKey())
}

// HasValidLease reports whether the node may still use its ring and caches.
func (n *Node) HasValidLease(now time.Time) bool {
	return n.getRemainingLease(now) > 0 || n.options.IsSingleNode()
}

func (n *Node) getRemainingLease(now time.Time) time.Duration {
	return time.Duration(n.leaseDeadline.Load()) - now.Sub(n.createdAt)
}

func (n *Node) renewLease(from time.Time) {
	n.leaseDeadline.Store(int64(from.Sub(n.createdAt) + n.options.Lease))
}

// followLog calls pollLog every pollInterval and on every notification, until ctx ends.
func (n *Node) followLog(ctx context.Context) {
	var notifications <-chan struct{}
	if n.options.Notifier != nil {
		notifications = n.options.Notifier.Notifications()
	}
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	wasFailing := false
	for {
		err := n.pollLog(ctx)
		switch {
		case ctx.Err() != nil:
			return
		case err != nil && !wasFailing:
			n.options.Log.Warn("cannot poll the control log", "error", err)
		case err == nil && wasFailing:
			n.options.Log.Info("polling of the control log has recovered")
		}
		wasFailing = err != nil
		select {
		case <-ticker.C:
		case <-notifications:
		case <-ctx.Done():
		}
	}
}

// pollLog applies new entries. It also renews the lease and reports the position when those are due.
func (n *Node) pollLog(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	startTime := time.Now()
	leaseAge := n.options.Lease - n.getRemainingLease(startTime)
	isHeartbeatDue := leaseAge >= min(heartbeatInterval, n.options.Lease/minHeartbeatsPerLease)
	if isHeartbeatDue {
		if err := n.sendHeartbeat(ctx); err != nil {
			return errors.Join(err, n.Sync(ctx))
		}
	}
	// Sync before renewing: barriers did not wait for this node while it had no membership row.
	if err := n.Sync(ctx); err != nil {
		return err
	}
	if isHeartbeatDue {
		n.renewLease(startTime)
	}
	isReportOutdated := n.lastReport.position < n.Position() && time.Since(n.lastReport.sentAt) > ownEntryReportDelay
	if n.needsAcknowledgement.Swap(false) || isReportOutdated {
		return n.reportPosition(ctx)
	}
	return nil
}
