package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"terse/bench/chaos/history"
)

// maxPrintedPerCheck bounds the violations that are printed. violations.txt has all of them.
const maxPrintedPerCheck = 3

// reportViolations removes the directory of a run that passed. For a run that failed it
// prints the first violations of each check, and writes the history beside the logs.
func (r *run) reportViolations(out io.Writer) (err error) {
	if len(r.violations) == 0 {
		return os.RemoveAll(r.dir)
	}
	fmt.Fprintf(out, "\nSeed %d FAILED. Its history and logs are in %s\n", r.seed, r.dir)
	var fullList bytes.Buffer
	countsByCheck := map[string]int{}
	for _, violation := range r.violations {
		fmt.Fprintln(&fullList, violation)
		countsByCheck[violation.Check]++
		if countsByCheck[violation.Check] > maxPrintedPerCheck {
			continue
		}
		fmt.Fprintln(out, " ", violation)
		if violation.WriteTimeline != nil {
			var page bytes.Buffer
			path := filepath.Join(r.dir, violation.Subject+".html")
			err = errors.Join(err, violation.WriteTimeline(&page), os.WriteFile(path, page.Bytes(), 0o600))
		}
	}
	return errors.Join(err,
		os.WriteFile(filepath.Join(r.dir, "violations.txt"), fullList.Bytes(), 0o600),
		writeJSON(filepath.Join(r.dir, "history.json"), r.history))
}

// writeJSON writes durations as seconds.
func writeJSON(path string, value any) error {
	marshalSeconds := json.MarshalFunc(func(d time.Duration) ([]byte, error) { return json.Marshal(d.Seconds()) })
	data, err := json.Marshal(value, jsontext.Multiline(true), json.WithMarshalers(marshalSeconds))
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}

// printSummary prints three Markdown tables. Only the table of operations includes
// abandoned uploads, whose outcome is unknown by design.
func printSummary(out io.Writer, runs []*run) {
	printSeedTable(out, runs)
	printOperationTable(out, runs)
	printFaultTable(out, runs)
}

func printSeedTable(out io.Writer, runs []*run) {
	printHeader(out, "Seed", "Time under faults", "Operations", "Unknown", "202", "Faults",
		"Redirects", "Counted", "Losable", "Violations")
	for _, r := range runs {
		all := r.history.CountOutcomes(func(op history.Op) bool { return op.Kind != history.Abandon })
		unconfirmed := r.history.CountOutcomes(history.Op.IsUnconfirmed)
		clicks := r.history.SummarizeClicks(r.checkOptions)
		printRow(out, r.seed, r.actualDuration.Round(time.Second), all.Total(), all.Unknown, unconfirmed.Total(),
			len(r.history.Faults), clicks.Redirects, clicks.Counted, clicks.Losable, len(r.violations))
	}
}

func printOperationTable(out io.Writer, runs []*run) {
	printHeader(out, "Operation", "Succeeded", "Rejected", "Unknown")
	for _, kind := range history.Kinds {
		counts := sumOutcomes(runs, func(_ *run, op history.Op) bool { return op.Kind == kind })
		printRow(out, kind, counts.Succeeded, counts.Rejected, counts.Unknown)
	}
}

func printFaultTable(out io.Writer, runs []*run) {
	printHeader(out, "Fault", "Times", "Concurrent operations", "Unknown")
	for _, f := range faults {
		eventsByRun := map[*run][]history.Fault{}
		eventCount := 0
		for _, r := range runs {
			for _, event := range r.history.Faults {
				if event.Name == f.name {
					eventsByRun[r] = append(eventsByRun[r], event)
					eventCount++
				}
			}
		}
		counts := sumOutcomes(runs, func(r *run, op history.Op) bool {
			containsCall := func(event history.Fault) bool { return event.Overlaps(op.Call, op.Call) }
			return op.Kind != history.Abandon && slices.ContainsFunc(eventsByRun[r], containsCall)
		})
		printRow(out, f.name, eventCount, counts.Total(), counts.Unknown)
	}
}

func sumOutcomes(runs []*run, matches func(*run, history.Op) bool) (sum history.OutcomeCounts) {
	for _, r := range runs {
		counts := r.history.CountOutcomes(func(op history.Op) bool { return matches(r, op) })
		sum.Succeeded += counts.Succeeded
		sum.Rejected += counts.Rejected
		sum.Unknown += counts.Unknown
	}
	return sum
}

func printHeader(out io.Writer, titles ...any) {
	fmt.Fprintln(out)
	printRow(out, titles...)
	fmt.Fprintln(out, "|---"+strings.Repeat("|--:", len(titles)-1)+"|")
}

func printRow(out io.Writer, cells ...any) {
	fmt.Fprintf(out, strings.Repeat("| %v ", len(cells))+"|\n", cells...)
}
