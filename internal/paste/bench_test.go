package paste

import (
	"io"
	"log/slog"
	"math"
	"testing"

	"terse/internal/testutil"
	"terse/internal/units"
	"terse/shard"
	"terse/shard/embedded"
	"terse/shard/storetest"
)

func BenchmarkEmbedded(b *testing.B) {
	store, err := embedded.Open(b.TempDir(), embedded.Options{Log: slog.New(slog.DiscardHandler)})
	testutil.RequireNoError(b, err)
	b.Cleanup(func() { _ = store.Close() })
	runBenchmarks(b, store)
}

func BenchmarkCassandra(b *testing.B) { runBenchmarks(b, storetest.NewCassandra(b)) }

func runBenchmarks(b *testing.B, store shard.Backend) {
	f := newFixture(b, store)
	f.settings.ReadsPerSecond = math.MaxInt64
	s := f.newNode().Service
	for _, size := range []units.Size{100, 10 * units.KiB, 32 * units.MiB} {
		text := makeText(int(size))
		hot, err := s.Create(b.Context(), ada, newRequest(text, Options{}))
		testutil.RequireNoError(f, err)
		run := func(name string, work func() error) {
			b.Run(name+"/"+size.String(), func(b *testing.B) {
				b.SetBytes(int64(size))
				if size < chunkSize {
					b.SetParallelism(32)
				}
				b.RunParallel(func(pb *testing.PB) {
					for pb.Next() {
						if err := work(); err != nil {
							b.Error(err)
							return
						}
					}
				})
			})
		}
		run("read", func() error {
			opened, err := s.Open(b.Context(), anonymous, hot.ID)
			if err == nil {
				_, err = io.Copy(io.Discard, opened.NewReader(b.Context(), 0, hot.Size))
			}
			return err
		})
		run("create", func() error {
			_, err := s.Create(b.Context(), ada, newRequest(text, Options{}))
			return err
		})
	}
}
