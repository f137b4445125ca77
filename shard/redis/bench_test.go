//go:build unix

package redis_test

import (
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"terse/deploy/local/localtest"
	"terse/internal/testutil"
	"terse/shard/redis"
)

// reportCPU reports this process's CPU time per operation, when report is called.
func reportCPU(b *testing.B) (report func()) {
	getCPUTime := func() int64 {
		var usage syscall.Rusage
		testutil.RequireNoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return usage.Utime.Nano() + usage.Stime.Nano()
	}
	before := getCPUTime()
	b.ResetTimer()
	return func() { b.ReportMetric(float64(getCPUTime()-before)/float64(b.N), "cpu-ns/op") }
}

func BenchmarkGet(b *testing.B) {
	c := connectClient(b, localtest.SharedRedis(b), redis.Options{})
	fillKeys(b, c, string(make([]byte, 120)))
	name := getTestKey(0)
	b.SetParallelism(32)
	defer reportCPU(b)()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			if _, found := c.Get(b.Context(), name); !found {
				b.Error("Get missed, expected a hit")
			}
		}
	})
}

// BenchmarkSetAsync writes about 60,000 entries a second.
func BenchmarkSetAsync(b *testing.B) {
	registry := prometheus.NewRegistry()
	c := connectClient(b, localtest.SharedRedis(b), redis.Options{Metrics: registry})
	value := make([]byte, 120)
	ticks := time.Tick(5 * time.Millisecond)
	defer reportCPU(b)()
	for i := range b.N {
		if i%300 == 0 {
			<-ticks
		}
		c.SetAsync(strconv.Itoa(i), value, time.Minute)
	}
	b.ReportMetric(getCounterValue(b, registry, "terse_redis_writes_total", "dropped"), "dropped")
}
