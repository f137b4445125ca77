package clicks

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	clicks, flushFailures, lossyCompactions, rollups, rollupFailures prometheus.Counter
}

func newMetrics(registry prometheus.Registerer, getBacklogSize func() int) metrics {
	factory := promauto.With(registry)
	newCounter := func(name, help string) prometheus.Counter {
		return factory.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "terse_clicks_backlog_bytes",
		Help: "Encoded clicks that this node has not yet stored.",
	}, func() float64 { return float64(getBacklogSize()) })
	return metrics{
		clicks:           newCounter("terse_clicks_total", "Clicks counted by this node."),
		flushFailures:    newCounter("terse_clicks_flush_failures_total", "Failed attempts to store a batch."),
		lossyCompactions: newCounter("terse_clicks_sheds_total", "Backlog compactions that dropped breakdowns."),
		rollups:          newCounter("terse_clicks_folds_total", "Generations rolled up into the totals."),
		rollupFailures:   newCounter("terse_clicks_fold_failures_total", "Failed roll-ups, which are retried."),
	}
}
