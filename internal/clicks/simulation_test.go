package clicks

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"terse/internal/testutil"
	"terse/shard"
	"terse/shard/storetest"
)

var historyCount = flag.Int("histories", 50, "random histories to run on the embedded store; Cassandra gets a 50th")

// TestClicksCountExactlyOnceUnderFaults interleaves the store calls of writers, roll-ups and
// readers at random, and fails, delays and replays them. Each click has a
// referrer of its own, so any read shows one that is lost or duplicated.
func TestClicksCountExactlyOnceUnderFaults(t *testing.T) {
	storetest.ForEachBackend(t, func(t *testing.T, store shard.Backend) {
		seedCount := *historyCount
		if strings.Contains(t.Name(), "assandra") {
			seedCount /= 50
		}
		for seed := range uint64(seedCount) {
			s := &simulation{t: t, seed: seed, random: rand.New(rand.NewPCG(seed, 0)), store: store, clock: newClock()}
			s.run(300)
		}
	})
}

// A simulation runs one task at a time, from one store call to the next.
type simulation struct {
	t      *testing.T
	seed   uint64
	random *rand.Rand
	store  shard.Store
	clock  *testutil.Clock

	nodes         [3]*node
	tasks         []*task
	clickCount    int
	confirmed     []int          // clicks that a Flush has acknowledged
	delayedWrites []func() error // writes that may take effect at any time
	batchKeys     map[string]bool
	moveCount     int
}

type node struct {
	*Counter
	unconfirmed         []int
	flushing, rollingUp bool
}

type task struct {
	stepProbability float64 // the probability that stepRandomTasks steps it
	outcomes        chan callOutcome
	stopped         chan bool // true when it has ended
}

type callOutcome int

const (
	outcomeSuccess callOutcome = iota
	outcomeFailure
	outcomeLostResponse
	outcomeDelayedWrite
)

var links = []string{"a", "b", "c"}

func (s *simulation) run(steps int) {
	s.batchKeys = map[string]bool{}
	for i := range s.nodes {
		s.nodes[i] = s.newNode()
	}
	for range steps {
		s.runRandomAction()
	}
	for len(s.tasks) > 0 {
		s.stepTask(s.tasks[0], outcomeSuccess)
	}
	for _, n := range s.nodes {
		testutil.RequireNoError(s.t, s.flushNode(s.t.Context(), n))
	}
	s.checkStats(s.t.Context())
	rollUpAll(s.t, s.nodes[0].Counter, s.clock)
	for _, write := range s.delayedWrites {
		s.applyWrite(write)
	}
	s.checkStats(s.t.Context())
	if s.t.Failed() {
		s.t.Fatalf("seed %d", s.seed)
	}
}

func (s *simulation) newNode() *node {
	c := newCounter(s.t, simulatedStore{s}, s.clock, locateInOneBucket)
	return &node{Counter: c}
}

func (s *simulation) runRandomAction() {
	i := s.random.IntN(len(s.nodes))
	n := s.nodes[i]
	switch roll := s.random.IntN(100); {
	case roll < 10 && !n.flushing:
		n.RecordClick([]byte(links[s.clickCount%len(links)]), Visit{
			Referrer: fmt.Appendf(nil, "//click%d", s.clickCount),
		}, epoch)
		n.unconfirmed = append(n.unconfirmed, s.clickCount)
		s.clickCount++
		s.startTask(&n.flushing, func(ctx context.Context) { s.failOnUnexpectedError(s.flushNode(ctx, n)) })
	case roll < 17 && !n.rollingUp:
		s.clock.Advance(n.rollupAfter)
		s.startTask(&n.rollingUp, func(ctx context.Context) {
			s.failOnUnexpectedError(n.rollUpIfDue(ctx, sharedBucket, true))
		})
	case roll < 21:
		s.startTask(new(bool), s.checkStats)
	case roll == 21:
		s.nodes[i] = s.newNode() // its tasks continue, like those of a partitioned node
	case roll == 22:
		s.moveBatches()
	case roll == 23:
		s.sealGeneration()
	case roll < 27 && len(s.delayedWrites) > 0:
		s.applyWrite(s.delayedWrites[s.random.IntN(len(s.delayedWrites))])
	default:
		s.stepRandomTasks()
	}
}

func (s *simulation) stepRandomTasks() {
	for _, task := range slices.Clone(s.tasks) {
		if s.random.Float64() >= task.stepProbability {
			continue
		}
		outcome := outcomeSuccess
		if s.random.IntN(12) == 0 {
			outcome = outcomeFailure + callOutcome(s.random.IntN(3))
		}
		s.stepTask(task, outcome)
	}
}

func (s *simulation) flushNode(ctx context.Context, n *node) error {
	err := n.Flush(ctx)
	if err == nil {
		s.confirmed = append(s.confirmed, n.unconfirmed...)
		n.unconfirmed = nil
	}
	return err
}

func (s *simulation) checkStats(ctx context.Context) {
	confirmed := slices.Clone(s.confirmed)
	link := s.random.IntN(len(links))
	stats, err := s.newNode().GetStats(ctx, links[link], 0)
	s.failOnUnexpectedError(err)
	if err != nil {
		return
	}
	for _, id := range confirmed {
		if id%len(links) == link && stats.Referrers[fmt.Sprint("click", id)] == 0 {
			s.t.Errorf("click %d is missing", id)
		}
	}
	if int64(len(stats.Referrers)) != stats.Clicks {
		s.t.Errorf("a click counts twice: %v", stats.Referrers)
	}
}

var errSimulated = fmt.Errorf("%w: simulated failure", shard.ErrUnavailable)

func (s *simulation) failOnUnexpectedError(err error) {
	if err != nil && !errors.Is(err, errSimulated) && !errors.Is(err, shard.ErrConflict) {
		s.t.Error(err)
	}
}

func (s *simulation) applyWrite(write func() error) { s.failOnUnexpectedError(write()) }

// sealGeneration is what a writer does to a full generation.
func (s *simulation) sealGeneration() {
	head, err := s.nodes[0].readGenerationHead(s.t.Context(), sharedBucket)
	testutil.RequireNoError(s.t, err)
	testutil.RequireNoError(s.t,
		simulatedStore{s}.CompareAndSwap(s.t.Context(), head.sealGeneration(s.clock.Now()).encodeRow(sharedBucket)))
}

// moveBatches copies the batches to new addresses without their tombstones, as
// resharding does, so that a delayed insert resurrects a rolled-up batch.
func (s *simulation) moveBatches() {
	var rows []shard.Row
	for _, key := range slices.Sorted(maps.Keys(s.batchKeys)) {
		found, err := s.store.Range(s.t.Context(), s.mapKey(key), shard.Span{})
		testutil.RequireNoError(s.t, err)
		for _, row := range found {
			row.Key = key
			rows = append(rows, row)
		}
	}
	s.moveCount++
	testutil.RequireNoError(s.t, simulatedStore{s}.Insert(s.t.Context(), rows...))
}

func (s *simulation) mapKey(key string) string {
	if s.batchKeys[key] {
		return fmt.Sprint(s.seed, "/", s.moveCount, "/", key)
	}
	return fmt.Sprint(s.seed, "/", key)
}

type taskKey struct{}

func (s *simulation) startTask(busy *bool, run func(context.Context)) {
	probabilities := []float64{1, 1, 0.5, 0.2, 0.03}
	task := &task{
		stepProbability: probabilities[s.random.IntN(len(probabilities))],
		outcomes:        make(chan callOutcome),
		stopped:         make(chan bool),
	}
	s.tasks = append(s.tasks, task)
	*busy = true
	go func() {
		<-task.outcomes
		run(context.WithValue(s.t.Context(), taskKey{}, task))
		*busy = false
		task.stopped <- true
	}()
	s.stepTask(task, outcomeSuccess)
}

func (s *simulation) stepTask(t *task, outcome callOutcome) {
	t.outcomes <- outcome
	if ended := <-t.stopped; ended {
		s.tasks = slices.DeleteFunc(s.tasks, func(other *task) bool { return other == t })
	}
}

// simulatedStore is the Store of a simulation's nodes. A task's call blocks until it gets an outcome.
type simulatedStore struct{ *simulation }

func (s simulatedStore) runCall(ctx context.Context, call func() error) error {
	task, ok := ctx.Value(taskKey{}).(*task)
	if !ok {
		return call()
	}
	task.stopped <- false
	switch <-task.outcomes {
	case outcomeSuccess:
		return call()
	case outcomeLostResponse:
		s.applyWrite(call)
	case outcomeDelayedWrite:
		s.delayedWrites = append(s.delayedWrites, call)
	case outcomeFailure:
	}
	return errSimulated
}

func (s simulatedStore) Get(ctx context.Context, key, clusteringKey string) (shard.Row, error) {
	row := new(shard.Row)
	err := s.runCall(ctx, func() (err error) {
		*row, err = s.store.Get(s.t.Context(), s.mapKey(key), clusteringKey)
		row.Key = key
		return err
	})
	return *row, err
}

func (s simulatedStore) Range(ctx context.Context, key string, span shard.Span) (rows []shard.Row, err error) {
	err = s.runCall(ctx, func() (err error) {
		rows, err = s.store.Range(s.t.Context(), s.mapKey(key), span)
		return err
	})
	return rows, err
}

// Insert takes a step for each row, because there are no transactions across rows.
func (s simulatedStore) Insert(ctx context.Context, rows ...shard.Row) error {
	for _, row := range rows {
		if strings.HasPrefix(row.Key, batchPrefix) {
			s.batchKeys[row.Key] = true
		}
		insert := func() error {
			mapped := row
			mapped.Key = s.mapKey(row.Key)
			return s.store.Insert(s.t.Context(), mapped)
		}
		if err := s.runCall(ctx, insert); err != nil {
			return err
		}
		if s.random.IntN(8) == 0 {
			s.delayedWrites = append(s.delayedWrites, insert) // a driver's retry, still in flight
		}
	}
	return nil
}

func (s simulatedStore) CompareAndSwap(ctx context.Context, row shard.Row) error {
	row.Key = s.mapKey(row.Key)
	return s.runCall(ctx, func() error { return s.store.CompareAndSwap(s.t.Context(), row) })
}

func (s simulatedStore) Delete(ctx context.Context, key string, clusteringKeys ...string) error {
	for _, clusteringKey := range clusteringKeys {
		if err := s.runCall(ctx, func() error {
			return s.store.Delete(s.t.Context(), s.mapKey(key), clusteringKey)
		}); err != nil {
			return err
		}
	}
	return nil
}
