// Command chaos runs clients against a real cluster on loopback while it kills, pauses,
// partitions and reshards the cluster's processes, and then checks the recorded history
// against Terse's guarantees. docs/testing.md is its manual.
//
// run.go outlines a run. Package workload drives the clients, schedule.go injects the
// faults, and package history checks the result.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"terse/bench/chaos/history"
)

const (
	// maxRandomSeed keeps a seed short enough to retype.
	maxRandomSeed = 1_000_000
	// checkTimeout bounds the check of one subject, which is then reported as undecided.
	checkTimeout = time.Minute
)

type options struct {
	Seeds     []uint64      `placeholder:"N" help:"The seeds to run, each on a new cluster (default: a random one)."`
	Time      time.Duration `default:"4m" help:"The time under faults, which the seeds share."`
	Faults    []string      `enum:"${faults}" placeholder:"NAME" help:"Only these faults, of: ${enum}."`
	Mutation  string        `name:"sabotage" enum:"none,floors,lease" default:"none" help:"${mutationHelp}"`
	ClickLoss time.Duration `default:"2s" help:"The period before a kill whose clicks the node may lose."`
	Dir       string        `type:"existingdir" help:"The parent of the working directory (default: the temporary one)."`
}

func main() {
	var o options
	command := kong.Parse(&o,
		kong.Name("chaos"),
		kong.Description("Check Terse's guarantees on a real cluster under faults."),
		kong.Vars{
			"faults":       strings.Join(listFaultNames(), ","),
			"mutationHelp": "Break cache invalidation (floors) or key leasing (lease), and expect a check to fail.",
		})
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := o.runSeeds(ctx, os.Stdout, os.Stderr)
	stop()
	command.FatalIfErrorf(err)
}

func (o options) runSeeds(ctx context.Context, out, log io.Writer) error {
	if o.Time <= 0 || o.ClickLoss <= 0 {
		return fmt.Errorf("--time (%v) and --click-loss (%v) must be positive", o.Time, o.ClickLoss)
	}
	// This comes first, so that an edit which no longer applies fails before any server starts.
	overlay, err := buildOverlay(ctx, mutations[o.Mutation])
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp(o.Dir, "terse-chaos-")
	if err != nil {
		return err
	}
	defer os.Remove(dir) // has no effect if dir holds the files of a failed run
	buildDir := filepath.Join(dir, "build")
	defer os.RemoveAll(buildDir)

	config := runConfig{
		faultNames:   o.selectFaultNames(),
		checkOptions: history.CheckOptions{ClickLossWindow: o.ClickLoss, CheckTimeout: checkTimeout},
		getBinary:    sync.OnceValues(func() (string, error) { return overlay.buildTerse(ctx, buildDir) }),
		log:          log,
	}
	go config.getBinary() //nolint:errcheck // each run calls it again and receives the error
	if len(o.Seeds) == 0 {
		o.Seeds = []uint64{rand.Uint64N(maxRandomSeed)}
	}

	var runs []*run
	remainingTime := o.Time
	minDuration := o.Time / time.Duration(len(o.Seeds)) / 2
	for i, seed := range o.Seeds {
		if ctx.Err() != nil {
			break
		}
		config.seed = seed
		// The last fault of a run overruns its duration, so later runs are shortened.
		config.duration = max(remainingTime/time.Duration(len(o.Seeds)-i), minDuration)
		r := executeRun(ctx, config, filepath.Join(dir, fmt.Sprintf("%d-seed-%d", i+1, seed)))
		if err := r.reportViolations(out); err != nil {
			fmt.Fprintln(log, err)
		}
		runs = append(runs, r)
		remainingTime -= max(r.actualDuration, config.duration)
	}
	printSummary(out, runs)
	return errors.Join(ctx.Err(), evaluateRuns(out, runs, mutations[o.Mutation].expectedCheck))
}

func (o options) selectFaultNames() []string {
	if o.Faults != nil {
		return o.Faults
	}
	if m, exists := mutations[o.Mutation]; exists {
		return m.faultNames
	}
	return listFaultNames()
}

// evaluateRuns fails if any run has a violation or, if expectedCheck is set, lacks a violation of that check.
func evaluateRuns(out io.Writer, runs []*run, expectedCheck string) error {
	var failedSeeds []uint64
	for _, r := range runs {
		hasPassed := len(r.violations) == 0
		if expectedCheck != "" {
			hasPassed = slices.ContainsFunc(r.violations, func(v history.Violation) bool {
				return v.Check == expectedCheck
			})
		}
		if !hasPassed {
			failedSeeds = append(failedSeeds, r.seed)
		}
	}
	switch {
	case failedSeeds != nil && expectedCheck != "":
		return fmt.Errorf("check %q did not detect the mutation with seeds %v", expectedCheck, failedSeeds)
	case failedSeeds != nil:
		return fmt.Errorf("seeds %v failed", failedSeeds)
	case expectedCheck != "":
		fmt.Fprintf(out, "\nCheck %q detected the mutation, as expected.\n", expectedCheck)
	}
	return nil
}
