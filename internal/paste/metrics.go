package paste

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"terse/internal/paste/cleanup"
)

type metrics struct {
	authorizeSeconds, readSeconds prometheus.Histogram
	expiredReads, orphanBytes     prometheus.Counter
}

func newMetrics(registerer prometheus.Registerer, limiter *readLimiter, queue *cleanup.Queue) *metrics {
	factory := promauto.With(registerer)
	latencyBuckets := prometheus.ExponentialBuckets(10e-6, 4, 10) // 10 µs to 2.6 s
	registerer.MustRegister(limiter)
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "terse_paste_cleanup_age_seconds",
		Help: "Time since the oldest unswept slot of the paste cleanup queue became due.",
	}, func() float64 { return queue.GetLag().Seconds() })
	return &metrics{
		authorizeSeconds: factory.NewHistogram(prometheus.HistogramOpts{
			Name:    "terse_paste_authorize_seconds",
			Help:    "Time taken to load the record that authorizes a read.",
			Buckets: latencyBuckets,
		}),
		readSeconds: factory.NewHistogram(prometheus.HistogramOpts{
			Name:    "terse_paste_read_seconds",
			Help:    "Time from the start of a read to its first bytes.",
			Buckets: latencyBuckets,
		}),
		expiredReads: factory.NewCounter(prometheus.CounterOpts{
			Name: "terse_paste_expired_reads_total",
			Help: "Reads rejected because the paste had expired.",
		}),
		orphanBytes: factory.NewCounter(prometheus.CounterOpts{
			Name: "terse_paste_orphan_bytes_total",
			Help: "Bytes that the sweeper found in uploads that were never published.",
		}),
	}
}
