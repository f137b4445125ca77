//go:build linux

package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
)

var columnOrder = []metric{
	readyMillis, requestRate, cpuMicros, p50Millis, p99Millis, failureCount, residentMB, peakMB, addedMB, totalMB,
	generatorPercent, diskBytes, redisBytes, oneClickBytes, tenClickBytes,
}

func (r result) print(out io.Writer) error {
	placement := "servers and load on the same two cores"
	if r.IsPinned {
		placement = "servers on one core, load on another"
	}
	fmt.Fprintf(out, "\n%s: %s\n%s links; %s; median (range) of %d rounds\n\n",
		r.Scenario, r.Description, humanize.Comma(int64(r.LinkCount)), placement, r.RoundCount)

	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	printCases(table, "", r.Cases, caseResult.formatMetrics)
	comparedCases := slices.DeleteFunc(slices.Clone(r.Cases), func(c caseResult) bool {
		return len(c.CommitRatios) == 0
	})
	printCases(table, "working tree ÷ "+r.Commit, comparedCases, caseResult.formatCommitRatios)
	for _, o := range r.Objectives {
		switch {
		case o.Measured == nil:
			fmt.Fprintf(table, "not run\t%s\t\n", o.Description)
		case o.IsMet:
			fmt.Fprintf(table, "met\t%s\t%s\n", o.Description, o.Measured)
		default:
			fmt.Fprintf(table, "MISSED\t%s\t%s\n", o.Description, o.Measured)
		}
	}
	return table.Flush()
}

// printCases prints a header and a row for each case, or nothing if there are no cases.
func printCases(table io.Writer, title string, cases []caseResult, format func(caseResult) (headers, cells []string)) {
	if len(cases) == 0 {
		return
	}
	headers, _ := format(cases[0])
	fmt.Fprintln(table, title+"\t"+strings.Join(headers, "\t"))
	for _, c := range cases {
		_, cells := format(c)
		fmt.Fprintln(table, c.Name+"\t"+strings.Join(cells, "\t"))
	}
	fmt.Fprintln(table)
}

func (c caseResult) formatMetrics() (headers, cells []string) {
	addColumn := func(header metric, cell string) {
		headers = append(headers, string(header))
		cells = append(cells, cell)
	}
	for _, m := range columnOrder {
		value, isMeasured := c.Metrics[m]
		switch {
		case !isMeasured:
		case m == cpuMicros:
			addColumn(m, value.String())
			addColumn("× first", formatNumber(c.CPURatio))
		case m == requestRate || m == readyMillis:
			addColumn(m, value.String())
		case m.isWorstCase():
			addColumn(m, humanize.Comma(int64(value.Max)))
		default:
			addColumn(m, formatNumber(value.Median))
		}
	}
	return headers, cells
}

func (c caseResult) formatCommitRatios() (headers, cells []string) {
	for _, m := range keyMetrics {
		if ratio, exists := c.CommitRatios[m]; exists {
			headers = append(headers, string(m))
			cells = append(cells, ratio.String())
		}
	}
	return headers, cells
}
