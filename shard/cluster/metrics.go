package cluster

import "github.com/prometheus/client_golang/prometheus"

type operation int

const (
	opGet operation = iota
	opRange
	opScan
	opInsert
	opCompareAndSwap
	opDelete
)

var operationLabels = [...]string{"get", "range", "scan", "insert", "swap", "delete"}

type operationMetrics struct {
	seconds prometheus.Observer
	errors  prometheus.Counter
}

// metrics computes its gauges from the current ring at each scrape, so that they follow moves.
type metrics struct {
	store                 *Store
	seconds               *prometheus.HistogramVec
	errors                *prometheus.CounterVec
	partitions, up, epoch *prometheus.Desc
}

func newMetrics(store *Store) *metrics {
	shardLabel := []string{"shard"}
	return &metrics{
		store: store,
		seconds: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "terse_shard_call_seconds",
			Help:    "Duration of calls to a shard.",
			Buckets: prometheus.ExponentialBuckets(0.00025, 3, 10), // from 250 µs to about callTimeout
		}, []string{"shard", "op"}),
		errors: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "terse_shard_errors_total",
			Help: "Calls to a shard that failed or were rejected.",
		}, []string{"shard", "op"}),
		partitions: prometheus.NewDesc("terse_shard_partitions", "Partitions assigned to a shard.", shardLabel, nil),
		up:         prometheus.NewDesc("terse_shard_up", "Whether this node can reach a shard.", shardLabel, nil),
		epoch:      prometheus.NewDesc("terse_ring_epoch", "Epoch of the ring that this node routes by.", nil, nil),
	}
}

func (m *metrics) getOperationMetrics(shardName string) (byOperation [len(operationLabels)]operationMetrics) {
	for op, label := range operationLabels {
		byOperation[op] = operationMetrics{
			seconds: m.seconds.WithLabelValues(shardName, label),
			errors:  m.errors.WithLabelValues(shardName, label),
		}
	}
	return byOperation
}

func (m *metrics) Describe(descs chan<- *prometheus.Desc) { prometheus.DescribeByCollect(m, descs) }

func (m *metrics) Collect(samples chan<- prometheus.Metric) {
	m.seconds.Collect(samples)
	m.errors.Collect(samples)
	v := m.store.view.Load()
	samples <- prometheus.MustNewConstMetric(m.epoch, prometheus.GaugeValue, float64(v.ring.Epoch))
	counts := v.ring.Table.CountPartitions()
	for name, c := range v.conns {
		up := 0.0
		if c.getHealthError() == nil {
			up = 1
		}
		samples <- prometheus.MustNewConstMetric(m.up, prometheus.GaugeValue, up, name)
		samples <- prometheus.MustNewConstMetric(m.partitions, prometheus.GaugeValue, float64(counts[name]), name)
	}
}
