// Package redis provides a shared cache, notifications and token buckets on a Redis
// Cluster or a single server. No data in Redis needs to be durable or current.
package redis

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/redis/rueidis"
)

const (
	// defaultTimeout bounds the latency that a failing Redis adds to a request.
	defaultTimeout = 100 * time.Millisecond
	// warningInterval rate-limits the logging of a persistent error.
	warningInterval = time.Minute
)

// ErrUnavailable means that a command was not sent, or that it timed out.
var ErrUnavailable = errors.New("redis is unavailable")

// Options configure a Client. All are optional.
type Options struct {
	// Namespace separates the Terse clusters that share a Redis.
	Namespace string
	// Timeout bounds each blocking call. 0 means defaultTimeout.
	Timeout time.Duration
	Log     *slog.Logger
	Metrics prometheus.Registerer
}

// A Client blocks a caller for at most Options.Timeout, whatever the state of Redis.
//
// rueidis routes commands, but ignores deadlines while it dials or its
// pipeline is full. So each call runs on a goroutine that the caller can abandon.
// Each primary has a circuit breaker: after a failed call it receives no more
// until it responds to a probe. The other primaries are unaffected.
type Client struct {
	timeout time.Duration
	log     *slog.Logger
	metrics metrics

	prefix          atomic.Pointer[string]
	topology        atomic.Pointer[topology] // nil until Redis is first reached
	queue           writeQueue
	publishRequests chan struct{}
	notifications   chan struct{}

	stop    context.CancelFunc
	workers sync.WaitGroup
}

// Open returns immediately and connects in the background. It fails only for invalid settings.
func Open(settings Settings, options Options) (*Client, error) {
	option, err := settings.buildClientOption()
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	c := &Client{
		timeout:         cmp.Or(options.Timeout, defaultTimeout),
		log:             cmp.Or(options.Log, slog.New(slog.DiscardHandler)),
		queue:           writeQueue{nonEmpty: make(chan struct{}, 1)},
		publishRequests: make(chan struct{}, 1),
		notifications:   make(chan struct{}, 1),
		stop:            stop,
	}
	c.metrics = newMetrics(options.Metrics, c)
	c.SetNamespace(options.Namespace)
	c.workers.Go(func() { c.maintainConnections(ctx, option) })
	c.workers.Go(func() { c.runWriter(ctx) })
	c.workers.Go(func() { c.runPublisher(ctx) })
	c.workers.Go(func() { c.runSubscriber(ctx) })
	return c, nil
}

// SetNamespace switches namespace. Keys in the previous one are left to expire.
func (c *Client) SetNamespace(namespace string) { c.prefix.Store(new("terse:" + namespace + ":")) }

// Entries and buckets have different prefixes, so that their keys cannot collide.
func (c *Client) getEntryKey(key string) string  { return *c.prefix.Load() + "e:" + key }
func (c *Client) getBucketKey(key string) string { return *c.prefix.Load() + "b:" + key }

// IsUp reports whether every primary is responding.
func (c *Client) IsUp() bool {
	t := c.topology.Load()
	return t != nil && len(t.primaries) > 0 && len(t.listHealthyPrimaries()) == len(t.primaries)
}

// Close discards queued writes. Later calls behave as if Redis were down.
func (c *Client) Close() {
	c.stop()
	c.workers.Wait()
}

// Get returns the value at key. Any failure is a miss.
func (c *Client) Get(ctx context.Context, key string) (value []byte, found bool) {
	value, err := c.runCommand(ctx, func(b rueidis.Builder) rueidis.Completed {
		return b.Get().Key(c.getEntryKey(key)).Build()
	}).AsBytes()
	switch {
	case err == nil:
		c.metrics.hits.Inc()
	case rueidis.IsRedisNil(err):
		c.metrics.misses.Inc()
	default:
		c.metrics.failedGets.Inc()
	}
	return value, err == nil
}

// runCommand sends one command on the foreground connection and waits for its result.
func (c *Client) runCommand(ctx context.Context, build func(rueidis.Builder) rueidis.Completed) rueidis.RedisResult {
	t := c.topology.Load()
	if t == nil {
		return rueidis.NewErrorResult(ErrUnavailable)
	}
	command := build(t.foreground.B())
	return t.findPrimary(command).runCall(ctx, c.timeout, func() rueidis.RedisResult {
		return t.foreground.Do(context.Background(), command)
	})
}

// waitForSignal receives from signals, and returns false if ctx ends first.
func waitForSignal[T any](ctx context.Context, signals <-chan T) bool {
	select {
	case <-signals:
		return true
	case <-ctx.Done():
		return false
	}
}
