package main

import (
	"testing"
	"time"

	"terse/bench/chaos/history"
	"terse/internal/testutil"
)

func TestShortRunHasNoViolations(t *testing.T) {
	testutil.RequireSlowSuite(t)
	shortRun := options{
		Seeds: []uint64{1},
		Time:  25 * time.Second,
		// Other tests share the machine, so a node may take longer than usual to store its clicks.
		ClickLoss: 6 * time.Second,
		// None of these faults restarts a JVM.
		Faults: []string{
			"kill-node", "cut-cassandra", "pause-cassandra", "failover-redis", "kill-redis", "fast-clock", "reshard",
		},
	}
	testutil.RequireNoError(t, shortRun.runSeeds(t.Context(), t.Output(), t.Output()))
}

func TestEvaluateRuns(t *testing.T) {
	clean := new(run)
	stale := &run{violations: []history.Violation{{Check: "order"}}}
	for name, c := range map[string]struct {
		runs       []*run
		mutation   string
		shouldPass bool
	}{
		"no violation":            {[]*run{clean, clean}, "none", true},
		"violation":               {[]*run{stale, clean}, "none", false},
		"mutation detected":       {[]*run{stale}, "floors", true},
		"mutation undetected":     {[]*run{clean}, "floors", false},
		"other check's violation": {[]*run{stale}, "lease", false},
	} {
		err := evaluateRuns(t.Output(), c.runs, mutations[c.mutation].expectedCheck)
		if (err == nil) != c.shouldPass {
			t.Errorf("%s: evaluateRuns returned %v", name, err)
		}
	}
}
