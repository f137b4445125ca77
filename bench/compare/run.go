//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"terse/bench"
	"terse/deploy/local"
)

// cacheFillLoad visits every link once. It ends long before its Duration.
var cacheFillLoad = bench.Load{Workload: bench.Cold, Connections: 256, Duration: time.Hour}

// A benchmarkRun is one execution of a scenario.
type benchmarkRun struct {
	scenario
	options   options
	commit    commitBuild
	cores     [2]int // for the servers, and for the load
	dir       string
	servers   map[string]*server // by target
	cassandra *local.Cassandra   // shared by the servers, so that it is warmed up once
	stopFuncs []func() error
	halfRate  float64 // if usesHalfRate
}

func (r *benchmarkRun) execute(ctx context.Context) (_ *result, err error) {
	defer func() { err = errors.Join(err, r.stop()) }()
	if r.measuresFootprint {
		return r.measureFootprints(ctx)
	}
	if err := r.prepareServers(ctx); err != nil {
		return nil, err
	}
	samples := map[string][]sample{}
	for round := range r.roundCount {
		for i := range r.cases {
			c := r.cases[(i+round)%len(r.cases)] // rotated, so that no case always runs first
			s, err := r.runTrial(ctx, c)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", c.getName(), err)
			}
			logf("round %d, %s: %s", round+1, c.getName(), s)
			samples[c.getName()] = append(samples[c.getName()], s)
		}
	}
	return r.summarize(samples), errors.Join(r.writeProfiles(ctx), r.setAffinities(false), r.finishAudits(ctx))
}

func (r *benchmarkRun) stop() (err error) {
	for _, stop := range slices.Backward(r.stopFuncs) {
		err = errors.Join(err, stop())
	}
	return err
}

// prepareServers starts, seeds and warms up every server.
func (r *benchmarkRun) prepareServers(ctx context.Context) error {
	// Read-only scenarios share their links. The others start with empty stores.
	r.dir = filepath.Join(r.options.Work, fmt.Sprintf("links-%d", r.linkCount))
	if r.linkCount == 0 || r.needsFreshLinks {
		if err := r.useScratchDir(); err != nil {
			return err
		}
	}
	if err := r.setAffinities(false); err != nil {
		return err
	}
	r.servers = map[string]*server{}
	for _, c := range r.cases {
		if r.servers[c.target] == nil {
			logf("%s: starting %s", r.name, c.target)
			if err := r.startServer(ctx, c.target); err != nil {
				return fmt.Errorf("%s: %w", c.target, err)
			}
		}
	}
	if err := r.setAffinities(r.isPinned); err != nil || r.measuresStartup {
		return err
	}
	logf("%s: warming up", r.name)
	for _, c := range r.cases {
		if err := r.warmUp(ctx, c); err != nil {
			return fmt.Errorf("%s: %w", c.getName(), err)
		}
	}
	for _, s := range r.servers {
		s.waitUntilIdle(ctx)
	}
	return nil
}

func (r *benchmarkRun) useScratchDir() error {
	r.dir = filepath.Join(r.options.Work, "scratch")
	return os.RemoveAll(r.dir)
}

func (r *benchmarkRun) startServer(ctx context.Context, target string) error {
	s := &server{
		target: target,
		dir:    filepath.Join(r.dir, target),
		corpus: bench.NewCorpus(destinationSize, r.pasteSize),
	}
	r.servers[target] = s
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	if err := targets[target](r, ctx, s); err != nil {
		return err
	}
	if s.seed != nil {
		if err := s.seed(ctx); err != nil {
			return err
		}
	}
	s.initialMB = readMemoryMB(s.pid, residentField)
	if r.fillsCache && s.seed != nil {
		_, err := s.sendLoad(ctx, cacheFillLoad)
		return err
	}
	return nil
}

func (r *benchmarkRun) warmUp(ctx context.Context, c benchmarkCase) error {
	c.load.Duration = r.warmup
	s := r.servers[c.target]
	if _, err := s.sendCaseLoads(ctx, c); err != nil {
		return err
	}
	if r.usesHalfRate && r.halfRate == 0 {
		warm, err := s.sendCaseLoads(ctx, c)
		if err != nil {
			return err
		}
		r.halfRate = warm.Rate / 2
	}
	return nil
}

// setAffinities gives the servers one core and this process the other or, unless separate, both cores to all.
func (r *benchmarkRun) setAffinities(separate bool) error {
	serverCores, loadCores := r.cores[:], r.cores[:]
	if separate {
		serverCores, loadCores = r.cores[:1], r.cores[1:]
	}
	err := setAffinity(os.Getpid(), loadCores)
	for _, s := range r.servers {
		for _, pid := range s.listPIDs() {
			err = errors.Join(err, setAffinity(pid, serverCores))
		}
	}
	return err
}

// prepareTrial seeds fresh links if the scenario needs them, and sets the rate of c's load.
func (r *benchmarkRun) prepareTrial(ctx context.Context, c *benchmarkCase) error {
	c.load.Rate = cmp.Or(c.load.Rate, r.halfRate)
	if !r.needsFreshLinks {
		return nil
	}
	s := r.servers[c.target]
	defer s.waitUntilIdle(ctx)
	// Seeding uses both cores, because one is too slow for Cassandra, Redis and Terse together.
	return errors.Join(r.setAffinities(false), s.replaceCorpus(ctx), r.setAffinities(r.isPinned))
}

// runTrial measures one case once. The CPU time is that of all the target's processes,
// from the first request until they are idle again.
func (r *benchmarkRun) runTrial(ctx context.Context, c benchmarkCase) (sample, error) {
	s := r.servers[c.target]
	if r.measuresStartup {
		return s.measureStartup(ctx)
	}
	if err := r.prepareTrial(ctx, &c); err != nil {
		return nil, err
	}
	if err := s.resetPeakMemory(); err != nil {
		return nil, err
	}
	cpuTimeBefore := s.readCPUTime()
	m, err := s.sendCaseLoads(ctx, c)
	if err != nil {
		return nil, err
	}
	s.waitUntilIdle(ctx)
	cpuTime := s.readCPUTime() - cpuTimeBefore
	itemsPerRequest := 1.0
	if c.load.Workload == bench.Batch {
		itemsPerRequest = bench.MaxBatchSize
	}
	peak := readMemoryMB(s.pid, peakField)
	return sample{
		requestRate:      m.Rate * itemsPerRequest,
		cpuMicros:        float64(cpuTime.Microseconds()) / (float64(m.CorrectCount) * itemsPerRequest),
		p50Millis:        m.Latency.P50,
		p99Millis:        m.Latency.P99,
		failureCount:     float64(m.RejectedCount + m.TransportErrorCount),
		generatorPercent: 100 * m.GeneratorCPUShare,
		residentMB:       readMemoryMB(s.pid, residentField),
		peakMB:           peak,
		addedMB:          peak - s.initialMB,
		totalMB:          s.readTotalMemoryMB(),
	}, ctx.Err()
}

// finishAudits checks the click totals and the creates of each Terse.
func (r *benchmarkRun) finishAudits(ctx context.Context) (err error) {
	for target, s := range r.servers {
		if auditErr := s.finishAudit(ctx); auditErr != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", target, auditErr))
		}
	}
	return err
}

// writeProfiles profiles each case of Terse in a separate trial, because profiling costs CPU.
func (r *benchmarkRun) writeProfiles(ctx context.Context) error {
	for _, c := range r.cases {
		s := r.servers[c.target]
		if r.options.Profile == "" || s.node == nil || r.measuresStartup {
			continue
		}
		if err := r.prepareTrial(ctx, &c); err != nil {
			return err
		}
		path := filepath.Join(r.options.Profile, r.name+"-"+strings.ReplaceAll(c.getName(), "/", "-")+".pprof")
		var profiler errgroup.Group
		profiler.Go(func() error {
			query := url.Values{"seconds": {strconv.Itoa(max(int(c.load.Duration.Seconds()), 1))}}
			profile, err := s.fetchAdminPage(ctx, "/-/pprof/profile", query)
			if err != nil {
				return err
			}
			return os.WriteFile(path, profile, 0o666)
		})
		_, err := s.sendCaseLoads(ctx, c)
		if err := errors.Join(err, profiler.Wait()); err != nil {
			return err
		}
		logf("wrote %s", path)
	}
	return nil
}
