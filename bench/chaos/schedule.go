package main

import (
	"context"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"time"

	"terse/bench/chaos/history"
	"terse/internal/retry"
)

// The faults of one faultGroup run sequentially, and those of different groups overlap.
// As a result only kill-everything makes more than one replica of a row unavailable.
type faultGroup int

const (
	storeGroup faultGroup = iota // nodes, Cassandra and the network between them
	redisGroup
	clockGroup
	reshardGroup
	faultGroupCount
)

// A faultEvent is one scheduled occurrence of a fault.
type faultEvent struct {
	fault
	// startDelay is the time since the group's previous event, and duration is how long the fault persists.
	startDelay, duration time.Duration
	// target is the index of a Redis server. Modulo nodeCount, it selects a Terse node or a Cassandra host.
	target int
	// latency is the one-way delay of a slow network.
	latency time.Duration
}

func (e faultEvent) getNodeIndex() int { return e.target % nodeCount }

// generateSchedule yields an endless sequence of the group's faults that are in names, each once
// per round. The sequence depends only on the arguments.
func generateSchedule(seed uint64, group faultGroup, names []string) iter.Seq[faultEvent] {
	return func(yield func(faultEvent) bool) {
		random := rand.New(rand.NewPCG(seed, uint64(group)))
		sampleDuration := func(low, high time.Duration) time.Duration {
			return (low + time.Duration(random.Int64N(int64(high-low)))).Round(time.Millisecond)
		}
		candidates := slices.DeleteFunc(slices.Clone(faults), func(f fault) bool {
			return f.group != group || !slices.Contains(names, f.name)
		})
		for len(candidates) > 0 {
			for _, i := range random.Perm(len(candidates)) {
				event := faultEvent{
					fault:      candidates[i],
					startDelay: sampleDuration(2*time.Second, 6*time.Second),
					duration:   sampleDuration(time.Second, 8*time.Second),
					target:     random.IntN(redisServerCount),
					latency:    sampleDuration(30*time.Millisecond, 400*time.Millisecond),
				}
				if !yield(event) {
					return
				}
			}
		}
	}
}

// runSchedule injects a group's faults until the run's duration has passed.
func (r *run) runSchedule(ctx context.Context, group faultGroup) error {
	end := r.duration
	if group == reshardGroup { // start late and stop early, so that every move overlaps other faults
		end = r.duration * 3 / 4
		if err := retry.Sleep(ctx, r.duration/6); err != nil {
			return err
		}
	}
	for event := range generateSchedule(r.seed, group, r.faultNames) {
		if r.recorder.Now()+event.startDelay >= end {
			break
		}
		if err := retry.Sleep(ctx, event.startDelay); err != nil {
			return err
		}
		if err := r.runEvent(ctx, event); err != nil {
			return fmt.Errorf("%s: %w", event.name, err)
		}
	}
	return nil
}

// runEvent injects a fault, and returns when the cluster has recovered from it.
func (r *run) runEvent(ctx context.Context, event faultEvent) error {
	if event.group == redisGroup {
		r.redisFaultMu.Lock()
		defer r.redisFaultMu.Unlock()
	}
	defer r.recordFault(event, r.recorder.Now())
	if err := event.inject(r, ctx, event); err != nil {
		return err
	}
	switch event.group {
	case storeGroup:
		return r.waitForGauge(ctx, "terse_shard_up", 1)
	case redisGroup:
		return r.redis.WaitUntilReady(ctx)
	}
	return nil
}

func (r *run) recordFault(event faultEvent, startTime time.Duration) {
	span := history.Span{Node: event.getNodeIndex(), From: startTime, To: r.recorder.Now()}
	r.recorder.Update(func(h *history.History) {
		h.Faults = append(h.Faults, history.Fault{Name: event.name, Span: span, IsDisruptive: event.isDisruptive})
	})
	r.logf("%s (target %d) ended after %.1fs", event.name, event.target, (span.To - span.From).Seconds())
}
