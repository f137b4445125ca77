// Package workload sends requests to a Terse cluster and records them for package history to check.
// The chaos harness and the end-to-end tests share it.
//
// A Client sends single requests. A Workload runs many clients that contend on a few links and pastes.
package workload

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"terse/bench/chaos/history"
	"terse/internal/retry"
)

const (
	clientsPerNode = 4
	// meanThinkTime is the average delay between a client's requests. It leaves the stores
	// of a small machine enough CPU to recover from faults.
	meanThinkTime = 60 * time.Millisecond
	// failureDelay follows a failed request.
	failureDelay = 5 * meanThinkTime
	pollInterval = 200 * time.Millisecond
	// maxUnknownWriteCount retires a subject, because each write with an unknown outcome
	// doubles the number of orders that the checker may have to try.
	maxUnknownWriteCount = 6
	// firstRandomStream keeps the clients' random streams apart from others derived from the same seed.
	firstRandomStream = 4
)

// A workingSet is a few subjects of one type, on which all clients contend.
type workingSet struct {
	// weight is the set's relative share of the requests.
	weight             int
	requestsPerSubject int
	// obtainSubject sends a request, and returns a subject for a free slot, or nil.
	obtainSubject func(*worker, context.Context) (*subject, history.Op)
	// useSubject sends a request for a subject in a slot. It is nil if requestsPerSubject is 0.
	useSubject func(*worker, context.Context, *subject) history.Op
	slots      []atomic.Pointer[subject]
}

var defaultWorkingSets = []workingSet{
	{weight: 7, requestsPerSubject: 80, obtainSubject: (*worker).createPlainLink, useSubject: (*worker).useLink},
	{weight: 4, requestsPerSubject: 60, obtainSubject: (*worker).chooseAlias, useSubject: (*worker).useAlias},
	{weight: 1, requestsPerSubject: 10, obtainSubject: (*worker).createLimitedLink, useSubject: (*worker).useStrict},
	{weight: 1, requestsPerSubject: 50, obtainSubject: (*worker).createExpiringLink, useSubject: (*worker).access},
	{weight: 2, requestsPerSubject: 6, obtainSubject: (*worker).createPaste, useSubject: (*worker).useStrict},
	{weight: 1, obtainSubject: (*worker).createPlainLink},
	{weight: 1, obtainSubject: (*worker).accessOldSubject},
}

// A Workload is a random mix of every kind of request, and the subjects that it has created.
type Workload struct {
	seed uint64
	// weightedSets holds each working set as many times as its weight.
	weightedSets []*workingSet
	serial       atomic.Int64
	// preloadedLinks are not changed after Preload.
	preloadedLinks []*subject

	mu       sync.Mutex
	subjects []*subject
}

// New returns a Workload whose clients' random choices derive from seed.
func New(seed uint64) *Workload {
	w := &Workload{seed: seed}
	for _, set := range defaultWorkingSets {
		w.addWorkingSet(set)
	}
	return w
}

func (w *Workload) addWorkingSet(set workingSet) {
	set.slots = make([]atomic.Pointer[subject], (set.weight+1)/2)
	for range set.weight {
		w.weightedSets = append(w.weightedSets, &set)
	}
}

func (w *Workload) addSubject(s *subject) *subject {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.subjects = append(w.subjects, s)
	return s
}

// getSubjects returns every subject so far. The caller must not change the slice.
func (w *Workload) getSubjects() []*subject {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clip(w.subjects)
}

// Run sends requests until ctx ends, and returns when none is in flight. It must be called at most once.
func (w *Workload) Run(ctx context.Context, cluster Cluster) {
	var workers sync.WaitGroup
	for id := range clientsPerNode * len(cluster.Nodes) {
		workers.Go(func() { w.newWorker(cluster, id).run(ctx) })
	}
	workers.Wait()
}

// A worker is one client of a Workload. It uses one node, so a hung node blocks only its own workers.
type worker struct {
	*Workload
	client Client
	random *rand.Rand
}

func (w *Workload) newWorker(cluster Cluster, id int) *worker {
	random := rand.New(rand.NewPCG(w.seed, firstRandomStream+uint64(id)))
	return &worker{Workload: w, client: cluster.NewClient(id), random: random}
}

func (w *worker) run(ctx context.Context) {
	// The waits fail only when ctx ends, which also ends the loop.
	for ctx.Err() == nil {
		op := w.sendNextRequest(ctx)
		_ = retry.Sleep(ctx, time.Duration(w.random.Int64N(int64(2*meanThinkTime))))
		if op.IsFailure() {
			_ = retry.Sleep(ctx, failureDelay)
			_ = retry.Poll(ctx, pollInterval, func() error { return w.client.checkReady(ctx) })
		}
	}
}

func (w *worker) sendNextRequest(ctx context.Context) (op history.Op) {
	set := w.weightedSets[w.random.IntN(len(w.weightedSets))]
	slot := &set.slots[w.random.IntN(len(set.slots))]
	s := slot.Load()
	if s != nil && s.remainingRequestCount.Add(-1) >= 0 && s.unknownWriteCount.Load() < maxUnknownWriteCount {
		op = set.useSubject(w, ctx, s)
	} else {
		s, op = set.obtainSubject(w, ctx)
		if s == nil {
			return op
		}
		s.remainingRequestCount.Store(int64(set.requestsPerSubject))
		slot.Store(s)
	}
	if op.IsUnknown() && op.IsWrite() {
		s.unknownWriteCount.Add(1)
	}
	return op
}
