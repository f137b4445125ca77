package reshard_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"terse/internal/testutil"
	"terse/shard"
)

const (
	workerCount          = 4
	keysPerWorker        = 24
	counterCount         = 8
	warmUpOperationCount = 100
	operationInterval    = 4 * time.Millisecond
	retryInterval        = 5 * time.Millisecond
	retryTimeout         = time.Minute
	// minCallCount fails a test whose move overlapped too few calls to show anything.
	minCallCount = 50
)

// A workload makes calls on random nodes and checks every result. Each worker has
// its own keys and a model of their rows. All workers contend on the counters.
type workload struct {
	t     testing.TB
	nodes []*testNode
	stop  func()

	callCount, failureCount                  atomic.Int64
	confirmedIncrements, ambiguousIncrements atomic.Int64
	maxReadLatency, maxWriteLatency          atomic.Int64
}

func startWorkload(t testing.TB, nodes ...*testNode) *workload {
	load := &workload{t: t, nodes: nodes}
	var isStopped atomic.Bool
	var warmUp, running sync.WaitGroup
	for id := range workerCount {
		w := &loadWorker{
			workload: load,
			id:       id,
			random:   rand.New(rand.NewPCG(1, uint64(id))),
			model:    map[string]map[string]string{},
		}
		warmUp.Add(1)
		running.Go(func() {
			for range warmUpOperationCount {
				w.runRandomOperation()
			}
			warmUp.Done()
			for !isStopped.Load() && !t.Failed() {
				w.runRandomOperation()
				time.Sleep(operationInterval)
			}
			for key := range w.model {
				w.checkRange(key, shard.Span{})
			}
		})
	}
	load.stop = sync.OnceFunc(func() {
		isStopped.Store(true)
		running.Wait()
	})
	t.Cleanup(load.stop)
	warmUp.Wait()
	load.callCount.Store(0)
	return load
}

// stopAndVerify stops the workers, checks the counters, and returns the number of failed calls.
func (l *workload) stopAndVerify() (failureCount int64) {
	l.t.Helper()
	callCount := l.callCount.Load()
	l.stop()
	var total int64
	for i := range counterCount {
		row, err := l.nodes[0].Get(l.t.Context(), fmt.Sprint("counter", i), "")
		testutil.RequireNoError(l.t, err)
		count, _ := strconv.ParseInt(string(row.Value), 10, 64)
		total += count
	}
	minTotal := l.confirmedIncrements.Load()
	maxTotal := minTotal + l.ambiguousIncrements.Load()
	if total < minTotal || total > maxTotal {
		l.t.Errorf("the counters sum to %d, expected %d to %d", total, minTotal, maxTotal)
	}
	if callCount < minCallCount {
		l.t.Errorf("the workload made %d calls, expected at least %d", callCount, minCallCount)
	}
	l.t.Logf("%d calls, %d failed; slowest read %v, slowest write %v", callCount, l.failureCount.Load(),
		time.Duration(l.maxReadLatency.Load()), time.Duration(l.maxWriteLatency.Load()))
	return l.failureCount.Load()
}

func (l *workload) stopAndExpectNoFailures() {
	l.t.Helper()
	if failureCount := l.stopAndVerify(); failureCount > 0 {
		l.t.Errorf("%d calls failed, expected 0", failureCount)
	}
}

type loadWorker struct {
	*workload
	id       int
	random   *rand.Rand
	model    map[string]map[string]string // key -> clustering key -> value
	sequence int
}

// callWithRetry repeats call on random nodes while it fails with shard.ErrUnavailable.
func (w *loadWorker) callWithRetry(maxLatency *atomic.Int64, call func(context.Context, shard.Store) error) {
	deadline := time.Now().Add(retryTimeout)
	for {
		startTime := time.Now()
		err := call(context.Background(), w.nodes[w.random.IntN(len(w.nodes))])
		maxLatency.Store(max(maxLatency.Load(), int64(time.Since(startTime))))
		w.callCount.Add(1)
		if err == nil {
			return
		}
		w.failureCount.Add(1)
		if !errors.Is(err, shard.ErrUnavailable) || time.Now().After(deadline) || w.t.Failed() {
			w.t.Errorf("a call failed permanently: %v", err)
			return
		}
		time.Sleep(retryInterval)
	}
}

func (w *loadWorker) runRandomOperation() {
	// registerKey is the clustering key of a row that only Inserts of increasing versions write.
	const registerKey = "register"
	key := fmt.Sprintf("w%d-%d", w.id, w.random.IntN(keysPerWorker))
	if w.model[key] == nil {
		w.model[key] = map[string]string{}
	}
	w.sequence++
	rows := w.model[key]
	value := fmt.Sprint("v", w.sequence)
	newKey := fmt.Sprintf("%03d-%d", w.random.IntN(1000), w.sequence)
	candidates := slices.DeleteFunc(slices.Sorted(maps.Keys(rows)), func(k string) bool { return k == registerKey })
	existingKey := newKey
	if len(candidates) > 0 {
		existingKey = candidates[w.random.IntN(len(candidates))]
	}
	switch w.random.IntN(8) {
	case 0, 1:
		w.insertRow(shard.Row{Key: key, ClusteringKey: newKey, Value: []byte(value)})
	case 2:
		w.insertRow(shard.Row{
			Key:           key,
			ClusteringKey: registerKey,
			Value:         []byte(value),
			Version:       int64(w.sequence),
			TTL:           time.Duration(w.random.IntN(2)) * time.Hour,
		})
	case 3:
		w.updateRow(key, existingKey, value)
	case 4:
		w.callWithRetry(&w.maxWriteLatency, func(ctx context.Context, store shard.Store) error {
			return store.Delete(ctx, key, existingKey)
		})
		delete(rows, existingKey)
	case 5:
		w.incrementCounter(fmt.Sprint("counter", w.random.IntN(counterCount)))
	case 6:
		w.checkRange(key, shard.Span{
			From:    fmt.Sprintf("%03d", w.random.IntN(500)),
			Limit:   1 + w.random.IntN(4),
			Reverse: w.random.IntN(2) == 0,
		})
	default:
		w.checkRange(key, shard.Span{})
	}
}

func (w *loadWorker) insertRow(row shard.Row) {
	w.callWithRetry(&w.maxWriteLatency, func(ctx context.Context, store shard.Store) error {
		return store.Insert(ctx, row)
	})
	w.model[row.Key][row.ClusteringKey] = string(row.Value)
}

func (w *loadWorker) updateRow(key, clusteringKey, value string) {
	w.callWithRetry(&w.maxWriteLatency, func(ctx context.Context, store shard.Store) error {
		_, err := shard.Update(ctx, store, key, clusteringKey, func(row *shard.Row) error {
			// An earlier attempt that failed may have stored value.
			actual := string(row.Value)
			if expected := w.model[key][clusteringKey]; actual != expected && actual != value {
				w.t.Errorf("%s/%s is %q, expected %q", key, clusteringKey, actual, expected)
			}
			row.Value = []byte(value)
			return nil
		})
		return err
	})
	w.model[key][clusteringKey] = value
}

func (w *loadWorker) incrementCounter(key string) {
	w.callWithRetry(&w.maxWriteLatency, func(ctx context.Context, store shard.Store) error {
		_, err := shard.Update(ctx, store, key, "", func(row *shard.Row) error {
			count, _ := strconv.Atoi(string(row.Value))
			row.Value = strconv.AppendInt(nil, int64(count+1), 10)
			return nil
		})
		if err != nil {
			w.ambiguousIncrements.Add(1)
		}
		return err
	})
	w.confirmedIncrements.Add(1)
}

func (w *loadWorker) checkRange(key string, span shard.Span) {
	var expected []string
	for _, clusteringKey := range slices.Sorted(maps.Keys(w.model[key])) {
		if clusteringKey >= span.From {
			expected = append(expected, clusteringKey+"="+w.model[key][clusteringKey])
		}
	}
	if span.Reverse {
		slices.Reverse(expected)
	}
	if span.Limit > 0 {
		expected = expected[:min(len(expected), span.Limit)]
	}
	w.callWithRetry(&w.maxReadLatency, func(ctx context.Context, store shard.Store) error {
		rows, err := store.Range(ctx, key, span)
		var actual []string
		for _, row := range rows {
			actual = append(actual, row.ClusteringKey+"="+string(row.Value))
		}
		if err == nil && !slices.Equal(actual, expected) {
			w.t.Errorf("Range(%q, %+v) = %v, expected %v", key, span, actual, expected)
		}
		return err
	})
}
