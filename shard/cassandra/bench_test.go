package cassandra_test

import (
	"strconv"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"terse/deploy/local"
	"terse/deploy/local/localtest"
	"terse/internal/testutil"
	"terse/shard"
)

// BenchmarkStore reports rows per second on one synced node. Run it with -count 2 or
// more, because the first round warms up the JVM.
func BenchmarkStore(b *testing.B) {
	ctx := b.Context()
	store := openStore(b, localtest.StartCassandra(b, local.CassandraOptions{Tuned: true}).NewSpec("bench"))
	value := make([]byte, 100)
	var keys atomic.Int64
	newInsertCall := func(partitions, rowsEach int) func() error {
		return func() error {
			rows := make([]shard.Row, 0, partitions*rowsEach)
			for range partitions {
				key := strconv.FormatInt(keys.Add(1), 10)
				for i := range rowsEach {
					rows = append(rows, shard.Row{Key: key, ClusteringKey: strconv.Itoa(i), Value: value})
				}
			}
			return store.Insert(ctx, rows...)
		}
	}
	var reads atomic.Int64
	for _, benchmark := range []struct {
		name          string
		callers, rows int
		call          func() error
	}{
		{"Insert/rows=1x1", 64, 1, newInsertCall(1, 1)},
		{"Insert/rows=1x32", 2, 32, newInsertCall(1, 32)},
		{"Insert/rows=16x64", 4, 1024, newInsertCall(16, 64)},
		{"Insert/rows=1000x1", 4, 1000, newInsertCall(1000, 1)},
		{"CompareAndSwap", 64, 1, func() error {
			key := strconv.FormatInt(keys.Add(1), 10)
			return store.CompareAndSwap(ctx, shard.Row{Key: key, ClusteringKey: "0", Value: value})
		}},
		{"Get", 64, 1, func() error {
			_, err := store.Get(ctx, strconv.FormatInt(1+reads.Add(1)%max(keys.Load(), 1), 10), "0")
			return err
		}},
	} {
		b.Run(benchmark.name, func(b *testing.B) {
			b.ReportAllocs()
			var calls atomic.Int64
			var callers errgroup.Group
			for range benchmark.callers {
				callers.Go(func() (err error) {
					for err == nil && calls.Add(1) <= int64(b.N) {
						err = benchmark.call()
					}
					return err
				})
			}
			testutil.RequireNoError(b, callers.Wait())
			b.ReportMetric(float64(b.N*benchmark.rows)/b.Elapsed().Seconds(), "rows/s")
		})
	}
}
