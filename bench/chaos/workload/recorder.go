package workload

import (
	"slices"
	"sync"
	"time"

	"terse/bench/chaos/history"
)

// A Recorder builds a history. It is safe for concurrent use.
type Recorder struct {
	startTime time.Time

	mu      sync.Mutex
	history history.History
}

// NewRecorder returns an empty Recorder whose clock starts now.
func NewRecorder() *Recorder { return &Recorder{startTime: time.Now()} }

// Now returns the time since the Recorder was created.
func (r *Recorder) Now() time.Duration { return time.Since(r.startTime) }

// toOffset converts a wall time to the history's clock. The zero time becomes 0.
func (r *Recorder) toOffset(wallTime time.Time) time.Duration {
	if wallTime.IsZero() {
		return 0
	}
	return wallTime.Sub(r.startTime)
}

// Update calls update with exclusive access to the history.
func (r *Recorder) Update(update func(*history.History)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	update(&r.history)
}

// Snapshot returns a copy of the history so far.
func (r *Recorder) Snapshot() *history.History {
	r.mu.Lock()
	defer r.mu.Unlock()
	return &history.History{
		Faults:  slices.Clone(r.history.Faults),
		Kills:   slices.Clone(r.history.Kills),
		Outages: slices.Clone(r.history.Outages),
		Skews:   slices.Clone(r.history.Skews),
		Ops:     slices.Clone(r.history.Ops),
	}
}

// BeginKill records a kill of node that lasts until end is called.
func (r *Recorder) BeginKill(node int) (end func()) { return r.beginSpan(&r.history.Kills, node) }

// BeginOutage records that node cannot store clicks until end is called.
func (r *Recorder) BeginOutage(node int) (end func()) { return r.beginSpan(&r.history.Outages, node) }

func (r *Recorder) beginSpan(spans *[]history.Span, node int) (end func()) {
	from := r.Now()
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		*spans = append(*spans, history.Span{Node: node, From: from, To: r.Now()})
	}
}

func (r *Recorder) addOps(ops ...history.Op) {
	r.Update(func(h *history.History) { h.Ops = append(h.Ops, ops...) })
}
