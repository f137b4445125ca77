package embedded

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"terse/internal/testutil"
	"terse/shard"
)

// newLinkRow returns a row like that of the nth generated link: 130 bytes, 64 rows per key.
func newLinkRow(n int) shard.Row {
	const urlFormat = "https://example.com/articles/%x/%x?utm_source=newsletter&utm_medium=email&utm_campaign=%x"
	value := fmt.Appendf(make([]byte, 0, 130), urlFormat, rand.Uint64(), rand.Uint64(), n)
	key := binary.BigEndian.AppendUint64([]byte("l"), uint64(n/64))
	return shard.Row{Key: string(key), ClusteringKey: string(rune(n % 64)), Value: value}
}

func insertLinks(b *testing.B, s *Store, count int) {
	b.Helper()
	rows := make([]shard.Row, 0, 1000)
	for n := range count {
		rows = append(rows, newLinkRow(n))
		if len(rows) == cap(rows) || n == count-1 {
			testutil.RequireNoError(b, s.Insert(b.Context(), rows...))
			rows = rows[:0]
		}
	}
}

// BenchmarkInsertLinks also reports how long the store then takes to open.
func BenchmarkInsertLinks(b *testing.B) {
	dir := b.TempDir()
	s := openStore(b, dir, Options{})
	b.ResetTimer()
	insertLinks(b, s, b.N)
	b.StopTimer()
	testutil.RequireNoError(b, s.Close())
	start := time.Now()
	openStore(b, dir, Options{})
	b.ReportMetric(float64(time.Since(start).Milliseconds()), "ms/open")
}

func BenchmarkGet(b *testing.B) {
	const count = 1_000_000
	s := openStore(b, b.TempDir(), Options{})
	insertLinks(b, s, count)
	for b.Loop() {
		if row := newLinkRow(rand.N(count)); !getRow(b, s, row.Key, row.ClusteringKey).Exists() {
			b.Fatal("a link is missing")
		}
	}
}

// BenchmarkWrite writes single rows under scattered keys, from 64 goroutines per core.
func BenchmarkWrite(b *testing.B) {
	for _, benchmark := range []struct {
		name              string
		size              int
		useCompareAndSwap bool
	}{
		{"CompareAndSwap130B", 130, true},
		{"Insert130B", 130, false},
		{"Insert10KB", 10 << 10, false},
		{"Insert256KB", 256 << 10, false},
	} {
		b.Run(benchmark.name, func(b *testing.B) {
			s := openStore(b, b.TempDir(), Options{})
			pool := newRandomBytes(0, 1<<20)
			var counter atomic.Uint64
			b.SetBytes(int64(benchmark.size))
			b.SetParallelism(64)
			b.ResetTimer()
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					row := shard.Row{
						Key:   fmt.Sprintf("%016x", counter.Add(0x9e3779b97f4a7c15)),
						Value: pool[rand.N(1<<19):][:benchmark.size],
					}
					var err error
					if benchmark.useCompareAndSwap {
						err = s.CompareAndSwap(b.Context(), row)
					} else {
						err = s.Insert(b.Context(), row)
					}
					if err != nil {
						b.Error(err)
					}
				}
			})
		})
	}
}
