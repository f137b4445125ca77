package redis

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/redis/rueidis"

	"terse/internal/concurrency"
	"terse/internal/retry"
)

const (
	// SetAsync drops a value over maxValueSize bytes, because reading it would delay the reads behind it.
	maxValueSize = 128 << 10
	// maxQueueSize bounds the bytes queued while Redis is slow. Further writes are dropped.
	maxQueueSize = 8 << 20
	// writeOverhead is the size of a queued write apart from its key and value.
	writeOverhead = 96
	// maxPipelineLength stays below the 1,024 commands that fill a rueidis pipeline.
	maxPipelineLength = 512
	// batchDelay lets writes accumulate, so that they share a pipeline.
	batchDelay = 5 * time.Millisecond
	// writeTimeout is longer than a read's, because no request waits for a pipeline.
	writeTimeout = time.Second
)

type queuedWrite struct {
	key   string
	value []byte
	ttl   time.Duration
}

func (w queuedWrite) buildCommand(b rueidis.Builder) rueidis.Completed {
	return b.Set().Key(w.key).Value(rueidis.BinaryString(w.value)).Px(w.ttl).Build()
}

// A writeQueue holds writes in order, up to maxQueueSize bytes.
type writeQueue struct {
	nonEmpty chan struct{}

	mu        sync.Mutex
	writes    []queuedWrite
	byteCount int
}

func (q *writeQueue) add(w queuedWrite) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	size := len(w.key) + len(w.value) + writeOverhead
	if q.byteCount+size > maxQueueSize {
		return false
	}
	q.writes = append(q.writes, w)
	q.byteCount += size
	if len(q.writes) == 1 {
		concurrency.TrySignal(q.nonEmpty)
	}
	return true
}

// takeAll empties the queue and returns its writes. The queue reuses spare as its buffer.
func (q *writeQueue) takeAll(spare []queuedWrite) []queuedWrite {
	q.mu.Lock()
	defer q.mu.Unlock()
	writes := q.writes
	q.writes = spare[:0]
	q.byteCount = 0
	return writes
}

// SetAsync stores value in the background, on a best-effort basis. ttl starts when
// Redis receives the write. The caller must not modify value afterwards.
func (c *Client) SetAsync(key string, value []byte, ttl time.Duration) {
	isValid := ttl >= time.Millisecond && len(value) <= maxValueSize
	if !isValid || !c.queue.add(queuedWrite{c.getEntryKey(key), value, ttl}) {
		c.metrics.dropped.Inc()
	}
}

func (c *Client) runWriter(ctx context.Context) {
	var writes []queuedWrite
	for waitForSignal(ctx, c.queue.nonEmpty) && retry.Sleep(ctx, batchDelay) == nil {
		writes = c.queue.takeAll(writes)
		c.flushWrites(ctx, writes)
		clear(writes)
	}
}

// flushWrites sends separate pipelines to each primary, so that a failure marks only that primary as down.
func (c *Client) flushWrites(ctx context.Context, writes []queuedWrite) {
	t := c.topology.Load()
	if t == nil {
		c.metrics.dropped.Add(float64(len(writes)))
		return
	}
	commandsByPrimary := map[*primary][]rueidis.Completed{}
	for _, w := range writes {
		command := w.buildCommand(t.background.B())
		p := t.findPrimary(command)
		commandsByPrimary[p] = append(commandsByPrimary[p], command)
	}
	var senders sync.WaitGroup
	for p, primaryCommands := range commandsByPrimary {
		senders.Go(func() {
			for commands := range slices.Chunk(primaryCommands, maxPipelineLength) {
				send := func() rueidis.RedisResult { return sendPipeline(t.background, commands) }
				counter := c.metrics.written
				if p.runCall(ctx, writeTimeout, send).Error() != nil {
					counter = c.metrics.dropped
				}
				counter.Add(float64(len(commands)))
			}
		})
	}
	senders.Wait()
}

// sendPipeline sends commands together and returns the first failure, if any.
func sendPipeline(client rueidis.Client, commands []rueidis.Completed) (result rueidis.RedisResult) {
	for _, result = range client.DoMulti(context.Background(), commands...) {
		if result.Error() != nil {
			break
		}
	}
	return result
}
