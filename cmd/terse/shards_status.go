package main

import (
	"context"
	"fmt"
	"net/http"

	"terse/internal/client"
	"terse/shard/reshard"
)

var shardsStatusRequest = client.Request{Method: http.MethodGet, Path: "/v1/shards"}

type shardsStatusCommand struct{ requestFlags }

func (c shardsStatusCommand) Run(ctx context.Context, con *console) error {
	return requestAndPrint(ctx, con, c.requestFlags, shardsStatusRequest, formatShardsStatus)
}

func formatShardsStatus(status reshard.Status) [][]string {
	rows := [][]string{{"SHARD", "PARTITIONS", "HEALTH", "LATENCY", "LOCATION"}}
	var warnings [][]string
	for _, s := range status.Shards {
		health := "up"
		latency := fmt.Sprintf("%.1f ms", s.LatencyMs)
		if !s.Up {
			health = "down"
			latency = "-"
			warnings = append(warnings, []string{s.Problem})
		}
		if s.Control {
			s.Name += " (control)"
		}
		partitions := formatPartitionChange(s.Partitions, s.Target)
		rows = append(rows, []string{s.Name, partitions, health, latency, s.Location})
	}
	rows = append(rows, nil, []string{"NODE", "STATE", "LAST SEEN", "LEASE ENDS"})
	for _, node := range status.Nodes {
		state := "up"
		if node.Unresponsive {
			state = "silent"
		}
		rows = append(rows, []string{node.Name, state, formatTime(node.LastSeen), formatTime(node.LeaseExpiresAt)})
	}
	summary := "No move is under way."
	if status.Move != nil {
		summary = fmt.Sprintf("Moving since %s. %s",
			formatTime(status.Move.Started), formatMoveProgress(*status.Move))
	}
	if status.Problem != "" {
		warning := "This is the node's cached state, since it cannot read the control shard: " + status.Problem
		warnings = append(warnings, []string{warning})
	}
	rows = append(rows, nil, []string{summary})
	return append(rows, warnings...)
}
