package clicks

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"terse/internal/clicks/visitor"
	"terse/internal/concurrency"
	"terse/internal/retry"
	"terse/shard"
)

const (
	// flushInterval bounds the clicks that a killed node loses.
	flushInterval = time.Second
	// closeTimeout is how long a shutdown waits for an unavailable store.
	closeTimeout       = 10 * time.Second
	closeRetryInterval = 200 * time.Millisecond
	// warningInterval limits the log output of an outage.
	warningInterval = 30 * time.Second
)

// Options configure a Counter. Only LocateRow is required.
type Options struct {
	// Settings are DefaultSettings if left zero.
	Settings Settings
	// LocateRow returns the address of a link's record, which must never change
	// for a subject. The link's total is stored under a key derived from it, so
	// links that are stored together are rolled up together.
	LocateRow func(subject string) (key, clusteringKey string)
	Now       func() time.Time
	Log       *slog.Logger
	Metrics   prometheus.Registerer
}

// A Counter records one node's clicks and reads those of all nodes. It identifies
// a link by its subject, an opaque string.
type Counter struct {
	store       shard.Store
	locateRow   func(subject string) (key, clusteringKey string)
	now         func() time.Time
	log         *slog.Logger
	metrics     metrics
	rollupAfter time.Duration
	writerID    uint64 // identifies this process in its batches

	agents *visitor.Parser
	geoIP  *visitor.GeoIPDatabase // nil without Settings.GeoIPFile

	buffer         *clickBuffer
	aggregator     aggregator
	outboxes       [bucketCount]outbox
	scheduler      rollupScheduler
	warningLimiter rate.Sometimes
}

// New returns a Counter. It stores nothing until Run, Flush or Close is called.
func New(store shard.Store, options Options) (*Counter, error) {
	settings := cmp.Or(options.Settings, DefaultSettings())
	if err := settings.Validate(); err != nil {
		return nil, err
	}
	c := &Counter{
		store:          store,
		locateRow:      options.LocateRow,
		now:            options.Now,
		log:            cmp.Or(options.Log, slog.New(slog.DiscardHandler)),
		rollupAfter:    time.Duration(settings.RollupAfter),
		writerID:       rand.Uint64(),
		agents:         visitor.NewParser(),
		buffer:         newClickBuffer(),
		scheduler:      rollupScheduler{nextBucket: rand.N[bucket](bucketCount)},
		warningLimiter: rate.Sometimes{Interval: warningInterval},
	}
	if c.now == nil {
		c.now = time.Now
	}
	if settings.GeoIPFile != "" {
		geoIP, err := visitor.OpenGeoIPDatabase(settings.GeoIPFile)
		if err != nil {
			return nil, fmt.Errorf("geoip_file: %w", err)
		}
		c.geoIP = geoIP
	}
	for b := range c.outboxes {
		c.outboxes[b].sendLock = concurrency.NewLimiter(concurrency.Limits{MaxInFlight: 1})
	}
	c.metrics = newMetrics(options.Metrics, c.getBacklogSize)
	return c, nil
}

// Run stores the buffered clicks every flushInterval until ctx ends. Each bucket
// is sent by its own goroutine, so a shard that hangs delays no other.
func (c *Counter) Run(ctx context.Context) {
	var senders sync.WaitGroup
	defer senders.Wait()
	ticker := time.NewTicker(flushInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		c.agents.RefillBudgets()
		c.aggregateBuffer()
		for b := range bucket(bucketCount) {
			box := &c.outboxes[b]
			if box.size() > 0 && box.sendLock.InFlightCount() == 0 {
				senders.Go(func() { c.sendOutboxOrWarn(ctx, b) })
			}
		}
	}
}

// Flush makes one attempt to store every click recorded so far.
func (c *Counter) Flush(ctx context.Context) error {
	c.aggregateBuffer()
	var senders errgroup.Group
	for b := range bucket(bucketCount) {
		if c.outboxes[b].size() > 0 {
			senders.Go(func() error { return c.sendOutbox(ctx, b) })
		}
	}
	return senders.Wait()
}

// Close stores the remaining clicks. It retries for closeTimeout or until ctx ends.
func (c *Counter) Close(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, closeTimeout)
	defer cancel()
	if err := retry.Poll(ctx, closeRetryInterval, func() error { return c.Flush(ctx) }); err != nil {
		return fmt.Errorf("store the last %d bytes of clicks: %w", c.getBacklogSize(), err)
	}
	return nil
}

func (c *Counter) sendOutboxOrWarn(ctx context.Context, b bucket) {
	err := c.sendOutbox(ctx, b)
	if err == nil || ctx.Err() != nil {
		return
	}
	c.warningLimiter.Do(func() {
		c.log.WarnContext(ctx, "clicks cannot be stored; keeping them in memory",
			"error", err, "bytes", c.getBacklogSize())
	})
}

func (c *Counter) getBacklogSize() (size int) {
	for b := range c.outboxes {
		size += c.outboxes[b].size()
	}
	return size
}
