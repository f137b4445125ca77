package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"terse/bench/chaos/history"
	"terse/bench/chaos/workload"
	"terse/internal/retry"
)

const (
	// requestTimeout is the time after which a request's outcome is recorded as unknown.
	requestTimeout = 10 * time.Second
	// cleanupClockSkew advances the nodes' clocks past the delay of every clean-up task.
	cleanupClockSkew = 15 * time.Minute
)

// A runConfig describes one run.
type runConfig struct {
	seed uint64
	// duration is the period in which faults may start.
	duration     time.Duration
	faultNames   []string
	checkOptions history.CheckOptions
	// getBinary waits for the build, which runs while the stores start.
	getBinary func() (string, error)
	log       io.Writer
}

// A run executes one seed on a cluster of its own.
type run struct {
	runConfig
	cluster
	recorder *workload.Recorder
	workload *workload.Workload

	// redisFaultMu serializes the faults that affect Redis, some of which are in storeGroup.
	redisFaultMu sync.Mutex
	moveCount    int

	// actualDuration is the time until the last fault ended.
	actualDuration time.Duration
	history        *history.History
	violations     []history.Violation
}

// executeRun performs a run in dir. Every error is reported among the run's violations.
func executeRun(ctx context.Context, config runConfig, dir string) *run {
	r := &run{
		runConfig: config,
		cluster:   cluster{dir: dir},
		recorder:  workload.NewRecorder(),
		workload:  workload.New(config.seed),
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	err := r.startCluster(ctx)
	if err == nil {
		err = r.runWorkloadWithFaults(ctx)
	}
	if err == nil {
		err = r.readFinalState(ctx)
	}
	if err := errors.Join(err, r.stop()); err != nil {
		r.addViolation("run", "%v", err)
	}
	r.checkLogs()
	r.history = r.recorder.Snapshot()
	r.violations = append(r.violations, r.history.Check(r.checkOptions)...)
	if err == nil {
		r.violations = append(r.violations, r.history.CheckTraffic(r.actualDuration)...)
		r.violations = append(r.violations, r.history.CheckAvailability()...)
	}
	return r
}

func (r *run) logf(format string, args ...any) {
	fmt.Fprintf(r.log, "seed %d %6.1fs  %s\n", r.seed, r.recorder.Now().Seconds(), fmt.Sprintf(format, args...))
}

func (r *run) addViolation(check, format string, args ...any) {
	r.violations = append(r.violations, history.Violation{Check: check, Detail: fmt.Sprintf(format, args...)})
}

func (r *run) startCluster(ctx context.Context) error {
	r.logf("starting Redis and Cassandra")
	if err := r.startStores(ctx); err != nil {
		return err
	}
	binary, err := r.getBinary()
	if err != nil {
		return err
	}
	r.logf("starting Terse")
	if err := r.startNodes(ctx, binary); err != nil {
		return err
	}
	return errors.Join(r.nodes[0].verifyClockInjection(ctx), r.waitForGauge(ctx, "terse_redis_up", 1))
}

func (r *run) getWorkloadCluster() workload.Cluster {
	target := workload.Cluster{Recorder: r.recorder, RequestTimeout: requestTimeout}
	for i, n := range r.nodes {
		target.Nodes = append(target.Nodes, workload.Node{Name: getNodeName(i), API: n.api})
	}
	return target
}

// runWorkloadWithFaults runs the workload until the last fault has ended.
func (r *run) runWorkloadWithFaults(ctx context.Context) error {
	r.logf("starting the workload and resetting the clock")
	r.recorder = workload.NewRecorder()
	workloadCtx, stopWorkload := context.WithCancel(ctx)
	var clients sync.WaitGroup
	clients.Go(func() { r.workload.Run(workloadCtx, r.getWorkloadCluster()) })
	defer clients.Wait()
	defer stopWorkload()

	schedules, ctx := errgroup.WithContext(ctx)
	for group := range faultGroupCount {
		schedules.Go(func() error { return r.runSchedule(ctx, group) })
	}
	schedules.Go(func() error { return retry.Sleep(ctx, r.duration) })
	err := schedules.Wait()
	r.actualDuration = r.recorder.Now()
	return err
}

// readFinalState records every subject and click total, and scans the stores for leaked text.
func (r *run) readFinalState(ctx context.Context) error {
	r.logf("reading back links and pastes")
	if err := r.waitForGauge(ctx, "terse_redis_up", 1); err != nil {
		return err
	}
	if err := r.workload.ReadBack(ctx, r.getWorkloadCluster()); err != nil {
		return err
	}

	for _, n := range r.nodes {
		n.clock.SetSkew(cleanupClockSkew)
	}
	r.logf("reading click totals")
	// After this wait the last clicks have left the nodes' buffers, so the backlog gauge includes them.
	if err := retry.Sleep(ctx, r.checkOptions.ClickLossWindow); err != nil {
		return err
	}
	if err := r.waitForGauge(ctx, "terse_clicks_backlog_bytes", 0); err != nil {
		return err
	}
	if err := r.workload.ReadClickTotals(ctx, r.getWorkloadCluster()); err != nil {
		return err
	}

	r.logf("scanning for the text of removed pastes")
	if err := pollUntilSuccess(ctx, func() error { return r.checkStoredText(ctx) }); err != nil {
		r.addViolation("leak", "%v", err)
	}
	r.logf("done")
	return nil
}
