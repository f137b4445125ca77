//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"terse/bench"
	"terse/deploy/local"
	"terse/internal/retry"
	"terse/shard/embedded"
)

// Footprints are in bytes per link, on one replica.
const (
	diskBytes     metric = "disk B"      // including the link's index entries
	oneClickBytes metric = "+1 click B"  // its total, with breakdowns
	tenClickBytes metric = "+10 click B" // the same with varied user agents and referrers, within one hour
	redisBytes    metric = "Redis B"
)

// destinationSizes is keyed by the variants of the footprint scenario.
var destinationSizes = map[string]int{"100B": 100, "100B-singly": 100, "5KB": 5000}

const (
	// indexCleanupDelay exceeds the grace period for which the index keeps the runs that it has merged.
	indexCleanupDelay = 45 * time.Second
	// rollupDelay exceeds the sum of the click flush interval, the roll-up age and the delay between roll-ups.
	rollupDelay = 7 * time.Second
)

// measureFootprints measures the storage that links use. Nothing is timed, so the cases run concurrently.
func (r *benchmarkRun) measureFootprints(ctx context.Context) (*result, error) {
	if err := r.useScratchDir(); err != nil {
		return nil, err
	}
	samples := map[string][]sample{}
	group, ctx := errgroup.WithContext(ctx)
	for _, c := range r.cases {
		footprint := sample{}
		samples[c.getName()] = []sample{footprint}
		caseRun := &benchmarkRun{scenario: r.scenario, options: r.options, dir: filepath.Join(r.dir, c.getName())}
		caseRun.needsFreshLinks = true
		caseRun.cases = []benchmarkCase{c}
		caseRun.options.Env = append(slices.Clone(r.options.Env), "TERSE_STATS_FOLD_AFTER=1s")
		group.Go(func() error {
			if err := errors.Join(caseRun.measureFootprint(ctx, c, footprint), caseRun.stop()); err != nil {
				return fmt.Errorf("%s: %w", c.getName(), err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	r.roundCount = 1
	return r.summarize(samples), nil
}

// measureFootprint fills in footprint.
func (r *benchmarkRun) measureFootprint(ctx context.Context, c benchmarkCase, footprint sample) (err error) {
	s := &server{target: c.target, dir: r.dir, corpus: bench.NewCorpus(destinationSizes[c.variant], 0)}
	if c.target == "clustered" {
		r.cassandra, err = local.StartCassandra(ctx, local.CassandraOptions{Dir: r.dir, EnableJMX: true})
		if err != nil {
			return err
		}
		r.stopFuncs = append(r.stopFuncs, r.cassandra.Kill)
	}
	if err := targets[c.target](r, ctx, s); err != nil {
		return err
	}
	if err := r.createLinks(ctx, s, c); err != nil {
		return err
	}
	s.waitUntilIdle(ctx)
	if err := retry.Sleep(ctx, indexCleanupDelay); err != nil {
		return err
	}
	footprint[diskBytes], err = r.measureDiskPerLink(ctx, s)
	if err != nil {
		return err
	}
	footprint[redisBytes], err = measureMemoryPerKey(ctx, s.redis)
	if err != nil {
		return err
	}
	logf("%s: %s bytes on disk, %s in Redis",
		c.getName(), formatNumber(footprint[diskBytes]), formatNumber(footprint[redisBytes]))
	if c.variant != "100B" {
		return nil // the size of a click total does not depend on the destination
	}
	for _, step := range []struct {
		metric           metric
		additionalVisits int // per link
	}{{oneClickBytes, 1}, {tenClickBytes, 9}} {
		if err := s.visitAndRollUp(ctx, step.additionalVisits); err != nil {
			return err
		}
		size, err := r.measureDiskPerLink(ctx, s)
		if err != nil {
			return err
		}
		footprint[step.metric] = size - footprint[diskBytes]
		logf("%s: %s %s", c.getName(), step.metric, formatNumber(footprint[step.metric]))
	}
	return nil
}

// createLinks uses batches or single creates, as c's workload says. The links of
// a batch share a timestamp, which the index stores only once.
func (r *benchmarkRun) createLinks(ctx context.Context, s *server, c benchmarkCase) error {
	if err := s.seed(ctx); err != nil || c.load.Workload != bench.Create {
		return err
	}
	createdCount := 0
	for createdCount < r.linkCount {
		m, err := s.sendLoad(ctx, c.load)
		if err != nil {
			return err
		}
		createdCount += int(m.CorrectCount)
	}
	r.linkCount = createdCount
	return nil
}

// visitAndRollUp visits every link visitCount times, and waits until no more roll-ups happen.
func (s *server) visitAndRollUp(ctx context.Context, visitCount int) error {
	for range visitCount {
		s.corpus.Rewind()
		if _, err := s.sendLoad(ctx, bench.Load{Workload: bench.Cold, Varied: true, Duration: time.Hour}); err != nil {
			return err
		}
	}
	previousCount := -1.0
	for {
		metrics, err := s.fetchAdminPage(ctx, "/-/metrics", nil)
		if err != nil {
			return err
		}
		rollupCount, err := parseNumberAfter(string(metrics), "\nterse_clicks_folds_total ")
		if err != nil || rollupCount == previousCount {
			return err
		}
		previousCount = rollupCount
		if err := retry.Sleep(ctx, rollupDelay); err != nil {
			return err
		}
	}
}

func parseNumberAfter(text, label string) (number float64, err error) {
	_, rest, _ := strings.Cut(text, label)
	if _, err := fmt.Sscanf(rest, "%g", &number); err != nil {
		return 0, fmt.Errorf("no number after %q: %w", label, err)
	}
	return number, nil
}

func (r *benchmarkRun) measureDiskPerLink(ctx context.Context, s *server) (float64, error) {
	size, err := r.measureCompactedSize(ctx, s)
	return float64(size) / float64(r.linkCount), err
}

// measureCompactedSize compacts the store, and returns the size of its tables without its logs.
func (r *benchmarkRun) measureCompactedSize(ctx context.Context, s *server) (int64, error) {
	if r.cassandra != nil {
		if err := r.cassandra.Compact(ctx); err != nil {
			return 0, err
		}
		return sumFileSizes(r.dir, func(path string) bool { return strings.Contains(path, "/data/terse_") })
	}
	if err := s.node.Stop(); err != nil {
		return 0, err
	}
	store, err := embedded.Open(filepath.Join(s.node.DataDir, "local"), embedded.Options{})
	if err != nil {
		return 0, err
	}
	if err := errors.Join(store.Compact(ctx), store.Close()); err != nil {
		return 0, err
	}
	size, err := sumFileSizes(s.node.DataDir, func(path string) bool {
		return filepath.Ext(path) == ".sst" || filepath.Ext(path) == ".blob"
	})
	return size, errors.Join(err, s.node.Restart(ctx))
}

func sumFileSizes(dir string, isIncluded func(path string) bool) (size int64, err error) {
	err = filepath.WalkDir(dir, func(path string, file fs.DirEntry, err error) error {
		if err != nil || file.IsDir() || !isIncluded(path) {
			return err
		}
		info, err := file.Info()
		if err == nil {
			size += info.Size()
		}
		return err
	})
	return size, err
}

// measureMemoryPerKey flushes the primaries of a Redis Cluster, and divides the freed memory by the key count.
func measureMemoryPerKey(ctx context.Context, redis *local.Redis) (float64, error) {
	if redis == nil {
		return 0, nil
	}
	var freedBytes, totalKeyCount float64
	for _, primary := range redis.Nodes[:len(redis.Nodes)/2] {
		infoBefore, beforeErr := redis.Do(ctx, primary, "INFO", "memory", "keyspace")
		_, flushErr := redis.Do(ctx, primary, "FLUSHALL", "SYNC")
		infoAfter, afterErr := redis.Do(ctx, primary, "INFO", "memory")
		keyCount, keyCountErr := parseNumberAfter(infoBefore, "db0:keys=")
		fullSize, fullErr := parseNumberAfter(infoBefore, "used_memory:")
		emptySize, emptyErr := parseNumberAfter(infoAfter, "used_memory:")
		if err := errors.Join(beforeErr, flushErr, afterErr, keyCountErr, fullErr, emptyErr); err != nil {
			return 0, err
		}
		freedBytes += fullSize - emptySize
		totalKeyCount += keyCount
	}
	return freedBytes / totalKeyCount, nil
}
