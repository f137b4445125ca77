package main

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"terse/bench/chaos/faultinject"
	"terse/deploy/local"
	"terse/internal/client"
)

// A node is a Terse process, an admin client for it, and its injected clock.
type node struct {
	*local.Node
	api   *client.Client
	clock faultinject.Clock
}

// restartUntilReady restarts the node repeatedly, as a process manager would,
// because a node exits if it cannot reach the control shard at start-up.
func (n *node) restartUntilReady(ctx context.Context) error {
	return pollUntilSuccess(ctx, func() error { return n.Restart(ctx) })
}

// waitForGauge waits until every series of a gauge has the expected value.
func (n *node) waitForGauge(ctx context.Context, gauge string, expected float64) error {
	return pollUntilSuccess(ctx, func() error { return n.checkGauge(ctx, gauge, expected) })
}

func (n *node) checkGauge(ctx context.Context, gauge string, expected float64) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request := client.Request{Method: http.MethodGet, Path: "/-/metrics", Header: http.Header{"Accept": {"text/plain"}}}
	response, err := n.api.Send(ctx, request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	if err != nil {
		return err
	}
	if families[gauge] == nil {
		return fmt.Errorf("%s has no metric %s", n.URL, gauge)
	}
	for _, series := range families[gauge].GetMetric() {
		if actual := series.GetGauge().GetValue(); actual != expected {
			return fmt.Errorf("%s has %s%v = %v, expected %v", n.URL, gauge, series.GetLabel(), actual, expected)
		}
	}
	return nil
}

// verifyClockInjection checks that skewing the node's clock changes the timestamps that it writes.
func (n *node) verifyClockInjection(ctx context.Context) error {
	n.clock.SetSkew(-clockSkew)
	defer n.clock.SetSkew(0)
	return pollUntilSuccess(ctx, func() error {
		link, err := n.api.CreateLink(ctx, client.CreateLinkRequest{URL: "https://example.com/clock"})
		if err == nil && time.Since(link.Value.CreatedAt) < clockSkew {
			return fmt.Errorf("with its clock set back by %v, a node wrote %v", clockSkew, link.Value.CreatedAt)
		}
		return err
	})
}
