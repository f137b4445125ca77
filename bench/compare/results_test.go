//go:build linux

package main

import (
	"slices"
	"strings"
	"testing"

	"terse/internal/testutil"
)

func TestObjectiveIsEvaluatedPerRound(t *testing.T) {
	samples := map[string][]sample{
		"a": {{cpuMicros: 2, peakMB: 1}, {cpuMicros: 20, peakMB: 9}, {cpuMicros: 3, peakMB: 1}},
		"b": {{cpuMicros: 1}, {cpuMicros: 10}, {cpuMicros: 30}},
	}
	for objective, expected := range map[objective]bool{
		atMost("a", cpuMicros, 1.9, "b"):     false, // although the ratio of the medians is 0.3
		atMost("a", cpuMicros, 2, "b"):       true,
		atLeast("a", cpuMicros, 1.9, "b"):    true,
		atLeast("a", cpuMicros, 4, ""):       false,
		atMost("a", peakMB, 5, ""):           false, // the worst round counts
		atMost("a", cpuMicros, 99, "absent"): false,
	} {
		if actual := objective.evaluate(samples); actual.IsMet != expected {
			t.Errorf("result = %+v, expected IsMet = %t", actual, expected)
		}
	}
}

func TestResultHasRatiosToCommit(t *testing.T) {
	run := benchmarkRun{commit: commitBuild{shortHash: "abc1234"}}
	run.cases = newCases("lone", loneCreateLoad, "embedded", "embedded-commit")
	r := run.summarize(map[string][]sample{
		"embedded/lone":        {{requestRate: 300, cpuMicros: 1}},
		"embedded-commit/lone": {{requestRate: 200, cpuMicros: 4}},
	})
	if ratios := r.Cases[0].CommitRatios; ratios[requestRate].Median != 1.5 || ratios[cpuMicros].Median != 0.25 {
		t.Errorf("ratios = %v, expected 1.5 for the rate and 0.25 for the CPU", ratios)
	}
	var output strings.Builder
	testutil.RequireNoError(t, r.print(&output))
	if _, table, _ := strings.Cut(output.String(), "abc1234"); !strings.Contains(table, "1.50") {
		t.Errorf("the report has no ratio to the commit:\n%s", &output)
	}
}

func TestScenariosReferToExistingNames(t *testing.T) {
	for _, s := range scenarios {
		names := []string{""}
		for _, c := range s.cases {
			if targets[c.target] == nil || slices.Contains(names, c.getName()) {
				t.Errorf("%s: case %s has an unknown target or is a duplicate", s.name, c.getName())
			}
			names = append(names, c.getName())
		}
		for _, objective := range s.objectives {
			if !slices.Contains(names, objective.caseName) || !slices.Contains(names, objective.referenceCase) {
				t.Errorf("%s: objective %+v refers to an unknown case", s.name, objective)
			}
		}
	}
}
