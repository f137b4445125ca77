package redis

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	hits, misses, failedGets prometheus.Counter
	written, dropped         prometheus.Counter
}

func newMetrics(registerer prometheus.Registerer, c *Client) metrics {
	factory := promauto.With(registerer)
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "terse_redis_up",
		Help: "Whether every Redis primary is responding.",
	}, func() float64 {
		if c.IsUp() {
			return 1
		}
		return 0
	})
	gets := factory.NewCounterVec(prometheus.CounterOpts{
		Name: "terse_redis_gets_total",
		Help: "Reads from Redis, by result.",
	}, []string{"result"})
	writes := factory.NewCounterVec(prometheus.CounterOpts{
		Name: "terse_redis_writes_total",
		Help: "Background writes to Redis, by result.",
	}, []string{"result"})
	return metrics{
		hits:       gets.WithLabelValues("hit"),
		misses:     gets.WithLabelValues("miss"),
		failedGets: gets.WithLabelValues("error"),
		written:    writes.WithLabelValues("ok"),
		dropped:    writes.WithLabelValues("dropped"),
	}
}
