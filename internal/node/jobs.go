package node

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"terse/internal/retry"
)

const (
	// maxInitialDelay lets a node that restarts often still run its infrequent jobs.
	maxInitialDelay = time.Minute
	// pausedPollInterval is how soon a job resumes after a backup or a restore.
	pausedPollInterval = time.Second
)

// A maintenanceStep does a bounded amount of work, and reports whether more is pending.
type maintenanceStep func(ctx context.Context) (hasMore bool, err error)

// asSingleStep adapts a function that does all its work in one call.
func asSingleStep(run func(context.Context) error) maintenanceStep {
	return func(ctx context.Context) (bool, error) { return false, run(ctx) }
}

// A periodicJob runs a step at an interval, and again immediately while it has more work.
type periodicJob struct {
	name     string // the value of the metric label and log key "doing"
	interval time.Duration
	step     maintenanceStep
	log      *slog.Logger
	// tryBeginStep returns false while a backup or a restore pauses maintenance.
	// If it returns true, endStep must follow.
	tryBeginStep func() bool
	endStep      func()

	dueAt atomic.Pointer[time.Time] // one interval after the last success
}

// addJob registers a function that runs from the end of Open until Close cancels its context.
func (n *Node) addJob(run func(context.Context)) { n.jobs = append(n.jobs, run) }

// addPeriodicJob registers a periodicJob and its metric. n.Backups must be set.
func (n *Node) addPeriodicJob(name string, interval time.Duration, step maintenanceStep) {
	job := &periodicJob{
		name:         name,
		interval:     interval,
		step:         step,
		log:          n.Log,
		tryBeginStep: n.Backups.BeginMaintenanceJob,
		endStep:      n.Backups.EndMaintenanceJob,
	}
	job.resetDueTime()
	promauto.With(n.Metrics).NewGaugeFunc(prometheus.GaugeOpts{
		Name:        "terse_upkeep_overdue_seconds",
		Help:        "How long a periodic job has been due without succeeding.",
		ConstLabels: prometheus.Labels{"doing": name},
	}, job.getOverdueSeconds)
	n.addJob(job.run)
}

// startJobs starts the registered jobs. They outlive ctx, which covers only Open.
func (n *Node) startJobs(ctx context.Context) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var runningJobs sync.WaitGroup
	for _, job := range n.jobs {
		runningJobs.Go(func() { job(ctx) })
	}
	n.addCleanup(func() {
		cancel()
		runningJobs.Wait()
	})
}

// run logs only the first of consecutive failures.
func (j *periodicJob) run(ctx context.Context) {
	delay := min(j.interval, maxInitialDelay)
	wasFailing := false
	for retry.Sleep(ctx, delay) == nil {
		if !j.tryBeginStep() {
			delay = min(j.interval, pausedPollInterval)
			continue
		}
		hasMore, err := j.step(ctx)
		j.endStep()
		if err == nil {
			j.resetDueTime()
		} else if !wasFailing && ctx.Err() == nil {
			j.log.Warn("upkeep failed, and will be retried", "doing", j.name, "error", err)
		}
		wasFailing = err != nil
		delay = j.interval
		if hasMore && err == nil {
			delay = 0
		}
	}
}

func (j *periodicJob) resetDueTime() { j.dueAt.Store(new(time.Now().Add(j.interval))) }

func (j *periodicJob) getOverdueSeconds() float64 {
	return max(0, time.Since(*j.dueAt.Load()).Seconds())
}
