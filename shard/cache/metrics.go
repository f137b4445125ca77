package cache

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	memoryMisses, redisHits, redisMisses, storeHits, storeMisses prometheus.Counter
}

func newMetrics(registerer prometheus.Registerer, c *Cache) *metrics {
	factory := promauto.With(registerer)
	newLookupOpts := func(tier, result string) prometheus.CounterOpts {
		return prometheus.CounterOpts{
			Name:        "terse_cache_lookups_total",
			Help:        "Lookups of links in each tier. A miss in the store is an unknown key.",
			ConstLabels: prometheus.Labels{"tier": tier, "result": result},
		}
	}
	// The memory tier counts hits on a CPU cache line that it locks anyway, which is cheaper than a Counter.
	factory.NewCounterFunc(newLookupOpts("memory", "hit"), func() float64 {
		hits, _ := c.local.getStats()
		return float64(hits)
	})
	factory.NewGaugeFunc(prometheus.GaugeOpts{Name: "terse_cache_bytes", Help: "Bytes held by the in-process cache."},
		func() float64 {
			_, size := c.local.getStats()
			return float64(size)
		})
	return &metrics{
		memoryMisses: factory.NewCounter(newLookupOpts("memory", "miss")),
		redisHits:    factory.NewCounter(newLookupOpts("redis", "hit")),
		redisMisses:  factory.NewCounter(newLookupOpts("redis", "miss")),
		storeHits:    factory.NewCounter(newLookupOpts("store", "hit")),
		storeMisses:  factory.NewCounter(newLookupOpts("store", "miss")),
	}
}
