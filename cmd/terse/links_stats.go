package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
)

type linksStatsCommand struct {
	linkArgument
	outputFlags
}

func (c linksStatsCommand) Run(ctx context.Context, con *console) error {
	api, ref, err := c.locateLink(ctx, con)
	if err != nil {
		return err
	}
	response, err := api.GetLinkStats(ctx, ref)
	if err != nil {
		return err
	}
	stats := response.Value
	return c.printResponse(con, response.RawResponse, slices.Concat(
		[][]string{{"Clicks", fmt.Sprint(stats.Clicks)}, {"Bots", fmt.Sprint(stats.Bots)}},
		formatBreakdown("Days", stats.Days, slices.Sorted(maps.Keys(stats.Days))),
		formatRanking("Countries", stats.Countries),
		formatRanking("Referrers", stats.Referrers),
		formatRanking("Browsers", stats.Browsers),
		formatRanking("Systems", stats.Systems),
		formatRanking("Devices", stats.Devices),
	))
}

func formatRanking(heading string, counts map[string]int64) [][]string {
	return formatBreakdown(heading, counts, slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
	}))
}

func formatBreakdown(heading string, counts map[string]int64, labels []string) [][]string {
	if len(labels) == 0 {
		return nil
	}
	rows := [][]string{{}, {heading}}
	for _, label := range labels {
		rows = append(rows, []string{"  " + label, fmt.Sprint(counts[label])})
	}
	return rows
}
