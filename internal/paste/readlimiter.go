package paste

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/maypok86/otter/v2"
	"github.com/prometheus/client_golang/prometheus"

	"terse/internal/batch"
	"terse/internal/localcache"
	"terse/internal/problem"
)

const (
	// bytesPerReadUnit makes a large paste count as several reads, so the limit also bounds bandwidth.
	bytesPerReadUnit = 64 << 10
	// maxReadCounters bounds memory. The cache evicts the counters of rarely read pastes.
	maxReadCounters = 4096
	// maxConcurrentLoads of one record lets a batch start while a slow load is in flight.
	maxConcurrentLoads = 2
	// maxLoadBatchSize readers share one load. Further readers wait for the next.
	maxLoadBatchSize = 1024
	// reportedPasteCount bounds the series of the hottest-pastes metric.
	reportedPasteCount = 10
	// reportedIDLength truncates IDs in that metric, because a whole ID opens a public paste.
	reportedIDLength = 5
)

// A readLimiter limits and reports the read rate of each paste on this node. Only
// authorized reads count, so other users can neither exhaust a private paste's limit
// nor detect the paste through it. Owners and non-owners have separate counters.
type readLimiter struct {
	readsPerSecond  int64
	now             func() time.Time
	loadRecordBatch func([]*record) error
	counters        localcache.Cache[limiterKey, *readCounter]
	errThrottled    *problem.Error
	hottestMetric   *prometheus.Desc
}

type limiterKey struct {
	pasteID string
	isOwner bool
}

func newReadLimiter(readsPerSecond int64, now func() time.Time, loadRecordBatch func([]*record) error) *readLimiter {
	errThrottled := problem.New(problem.Throttled,
		"a paste is limited to %d reads a second (pastes.reads_per_second)", readsPerSecond)
	errThrottled.RetryAfter = time.Second
	return &readLimiter{
		readsPerSecond:  readsPerSecond,
		now:             now,
		loadRecordBatch: loadRecordBatch,
		counters:        otter.Must(&otter.Options[limiterKey, *readCounter]{MaximumSize: maxReadCounters}),
		errThrottled:    errThrottled,
		hottestMetric: prometheus.NewDesc("terse_paste_hottest_reads_per_second",
			"Reads of the most read pastes in the last whole second, by ID prefix.", []string{"rank", "paste"}, nil),
	}
}

// getNonOwnerCounter returns nil if no non-owner has read the paste recently.
func (l *readLimiter) getNonOwnerCounter(pasteID string) *readCounter {
	counter, _ := l.counters.GetIfPresent(limiterKey{pasteID: pasteID})
	return counter
}

// admitRead counts a read of r, unless the limit of this second has been reached.
// nonOwnerCounter is the result of getNonOwnerCounter, and saves a second lookup.
func (l *readLimiter) admitRead(nonOwnerCounter *readCounter, r *record, isOwner bool, now time.Time) bool {
	counter := nonOwnerCounter
	if counter == nil || isOwner {
		key := limiterKey{strings.Clone(r.id), isOwner}
		counter, _ = l.counters.ComputeIfAbsent(key, func() (*readCounter, bool) {
			loads := batch.New(maxConcurrentLoads, maxLoadBatchSize, l.loadRecordBatch)
			return &readCounter{limit: l.readsPerSecond, recordLoads: loads}, false
		})
	}
	return counter.tryAdd(now, 1+r.size/bytesPerReadUnit)
}

// Describe implements prometheus.Collector.
func (l *readLimiter) Describe(descriptions chan<- *prometheus.Desc) { descriptions <- l.hottestMetric }

// Collect implements prometheus.Collector.
func (l *readLimiter) Collect(metrics chan<- prometheus.Metric) {
	now := l.now()
	readCounts := map[string]int64{}
	for key, counter := range l.counters.All() {
		if count := counter.getPreviousCount(now); count > 0 {
			readCounts[key.pasteID] += count
		}
	}
	ids := slices.SortedFunc(maps.Keys(readCounts), func(a, b string) int {
		return cmp.Compare(readCounts[b], readCounts[a])
	})
	for index, id := range ids[:min(len(ids), reportedPasteCount)] {
		metrics <- prometheus.MustNewConstMetric(l.hottestMetric, prometheus.GaugeValue,
			float64(readCounts[id]), strconv.Itoa(index+1), id[:reportedIDLength])
	}
}

// A readCounter counts reads in fixed windows of one second.
type readCounter struct {
	limit int64
	// recordLoads batches the loads of the paste's record. See Service.loadRecordForRead.
	recordLoads *batch.Batcher[*record]

	mu                   sync.Mutex
	second               int64 // the Unix time of the current window
	count, previousCount int64
}

func (c *readCounter) isExhausted(now time.Time) bool { return c != nil && !c.tryAdd(now, 0) }

func (c *readCounter) tryAdd(now time.Time, readCount int64) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.advanceWindow(now)
	if c.count >= c.limit {
		return false
	}
	c.count += readCount
	return true
}

func (c *readCounter) getPreviousCount(now time.Time) int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.advanceWindow(now)
	return c.previousCount
}

func (c *readCounter) advanceWindow(now time.Time) {
	second := now.Unix()
	switch second - c.second {
	case 0, -1: // -1 if the caller read the clock just before another advanced the window
		return
	case 1:
		c.previousCount = c.count
	default:
		c.previousCount = 0
	}
	c.second = second
	c.count = 0
}
