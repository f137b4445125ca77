package node

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"terse/shard/control"
)

// membershipReadTimeout keeps an outage of the control shard from failing a scrape.
const membershipReadTimeout = time.Second

// registerMetrics exports the state of the process, and the cluster states that can block this node.
func (n *Node) registerMetrics() {
	factory := promauto.With(n.Metrics)
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "terse_upkeep_held",
		Help: "Whether a backup or a restore has paused maintenance jobs and moves.",
	}, func() float64 { return toGaugeValue(n.Backups.IsMaintenancePaused()) })
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "terse_restoring",
		Help: "Whether requests are rejected because of a restore.",
	}, func() float64 { return toGaugeValue(n.Backups.CheckNotRestoring() != nil) })
	n.Metrics.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		membershipCollector{
			control: n.Control,
			description: prometheus.NewDesc("terse_roster_silent",
				"Whether a cluster member has missed heartbeats.", []string{"node"}, nil),
		})
}

// A membershipCollector reads the membership table at each scrape, and exports nothing if that fails.
type membershipCollector struct {
	control     *control.Node
	description *prometheus.Desc
}

func (c membershipCollector) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- c.description
}

func (c membershipCollector) Collect(samples chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), membershipReadTimeout)
	defer cancel()
	members, _ := c.control.ListMembers(ctx)
	unresponsiveByName := map[string]bool{} // a restarting node has two rows
	for _, member := range members {
		unresponsiveByName[member.Name] = unresponsiveByName[member.Name] || member.Unresponsive
	}
	for name, isUnresponsive := range unresponsiveByName {
		value := toGaugeValue(isUnresponsive)
		sample, err := prometheus.NewConstMetric(c.description, prometheus.GaugeValue, value, name)
		if err == nil {
			samples <- sample
		}
	}
}

func toGaugeValue(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
