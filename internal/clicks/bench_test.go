package clicks

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"
	"time"

	"terse/internal/testutil"
	"terse/shard/embedded"
	"terse/shard/storetest"
)

const (
	benchLinks = 1_000_000
	benchRate  = 250_000 // clicks in each simulated second
)

// locateInBlock keeps 64 consecutive subjects under one key, as generated links are.
func locateInBlock(subject string) (key, clusteringKey string) { return subject[:7], subject[7:] }

func appendSubject(out []byte, link uint32) []byte {
	return binary.BigEndian.AppendUint64(out[:0], uint64(link/64)<<8|uint64(link%64))
}

// drawZipfRank draws a rank below n with a probability of about 1/rank.
func drawZipfRank(random *rand.Rand, n int) int {
	return int(math.Pow(float64(n+1), random.Float64())) - 1
}

// generateVisits returns n different visits, as likely as one another.
func generateVisits(n int) []Visit {
	random := rand.New(rand.NewPCG(1, 1))
	all := make([]Visit, n)
	for i := range all {
		agent := drawZipfRank(random, min(n, 500))
		all[i] = Visit{
			UserAgent: fmt.Appendf(nil, "%s (%d)", []string{chromeOnWindows, safariOnPhone, googlebot}[agent%3], agent),
			Referrer:  fmt.Appendf(nil, "https://site%d.example.com/page/%d", drawZipfRank(random, min(n, 1000)), i),
			Country:   []byte{'A' + byte(drawZipfRank(random, 8)), 'A' + byte(drawZipfRank(random, 8))},
		}
	}
	return all
}

func readCPUTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	testutil.RequireNoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkPipeline measures the process's CPU for each click, from RecordClick to the
// totals on disk, and how long GetStats takes meanwhile. One iteration is a second
// of traffic; -benchtime 600x spans two rounds of roll-ups.
func BenchmarkPipeline(b *testing.B) {
	same, varied := generateVisits(1), generateVisits(4096)
	distinct := Visit{
		UserAgent: []byte("12345678 " + chromeOnWindows),
		Referrer:  []byte("https://12345678.example.com/"),
	}
	b.Run("same", func(b *testing.B) { runPipelineBenchmark(b, func(int) Visit { return same[0] }) })
	b.Run("varied", func(b *testing.B) { runPipelineBenchmark(b, func(i int) Visit { return varied[i%len(varied)] }) })
	b.Run("distinct", func(b *testing.B) {
		runPipelineBenchmark(b, func(i int) Visit {
			for digit := range 8 {
				letter := 'a' + byte(i>>(4*digit)&15)
				distinct.UserAgent[digit], distinct.Referrer[len("https://")+digit] = letter, letter
			}
			return distinct
		})
	})
}

func runPipelineBenchmark(b *testing.B, visit func(i int) Visit) {
	store, err := embedded.Open(b.TempDir(), embedded.Options{})
	testutil.RequireNoError(b, err)
	defer func() { testutil.RequireNoError(b, store.Close()) }()
	clock := newClock()
	c := newCounter(b, store, clock, locateInBlock)
	random := rand.New(rand.NewPCG(2, 2))
	shuffled := random.Perm(benchLinks)
	traffic := make([]uint32, 32*benchRate)
	for i := range traffic {
		traffic[i] = uint32(shuffled[drawZipfRank(random, benchLinks)])
	}

	var subject []byte
	var clicks int
	var reads []time.Duration
	var recording, rollingUp, reading time.Duration
	measureCPU := func(spent *time.Duration, do func()) {
		start := readCPUTime(b)
		do()
		*spent += readCPUTime(b) - start
	}
	start := readCPUTime(b)
	for second := 1; b.Loop(); second++ {
		measureCPU(&recording, func() {
			for now := clock.Now(); clicks < second*benchRate; clicks++ {
				subject = appendSubject(subject, traffic[clicks%len(traffic)])
				c.RecordClick(subject, visit(clicks), now)
			}
		})
		c.agents.RefillBudgets()
		testutil.RequireNoError(b, c.Flush(b.Context()))
		clock.Advance(time.Second)
		measureCPU(&rollingUp, func() { testutil.RequireNoError(b, c.RollUpBatches(b.Context())) })
		if second%20 == 1 {
			measureCPU(&reading, func() {
				readStart := time.Now()
				requireStats(b, c, string(subject))
				reads = append(reads, time.Since(readStart))
			})
		}
	}
	measureCPU(&rollingUp, func() { rollUpAll(b, c, clock) })
	perClick := func(spent time.Duration) float64 { return float64(spent) / float64(clicks) }
	b.ReportMetric(perClick(readCPUTime(b)-start-reading), "cpu-ns/click")
	b.ReportMetric(perClick(recording), "record-ns/click")
	b.ReportMetric(perClick(rollingUp), "rollup-ns/click")
	b.ReportMetric(slices.Max(reads).Seconds()*1000, "slowest-stats-ms")
	readStart := time.Now()
	requireStats(b, c, string(subject))
	b.ReportMetric(time.Since(readStart).Seconds()*1000, "idle-stats-ms")
}

// BenchmarkRecordClick clicks one link from every core; try it with -cpu 1,2.
func BenchmarkRecordClick(b *testing.B) {
	c := newCounter(b, storetest.NewEmbedded(b), newClock(), locateInBlock)
	subject, visit := appendSubject(nil, 7), generateVisits(1)[0]
	b.ReportAllocs()
	b.RunParallel(func(pb *testing.PB) {
		for i := 1; pb.Next(); i++ {
			c.RecordClick(subject, visit, epoch)
			if i%benchRate == 0 {
				discardBuffer(c)
			}
		}
	})
}

func discardBuffer(c *Counter) {
	for i := range c.buffer.stripes {
		s := &c.buffer.stripes[i]
		s.mu.Lock()
		s.encoded = s.encoded[:0]
		s.mu.Unlock()
	}
}
