package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"terse/internal/batch"
	"terse/internal/problem"
	"terse/shard"
)

const (
	// writeTimeout bounds the writes that outlive their caller's context.
	writeTimeout = 10 * time.Second
	// maxSequenceBatch is the number of events that share one update of the head.
	maxSequenceBatch = 1 << 16

	// An event's row is inserted twice, and the higher version wins.
	initialVersion = 1
	finalVersion   = 2
)

// A Trail is one sequence of events, shared by all nodes.
//
// It is stored on the control shard, which every change needs anyway. A compare-and-swap
// of the head reserves sequence numbers, and the events are then inserted under them.
// So the order depends on no clock, and partition size does not depend on the event
// rate. A writer that crashes between the two steps leaves a gap.
type Trail struct {
	store     shard.Store
	retention time.Duration
	log       *slog.Logger
	sequencer *batch.Batcher[*entry]
}

// An entry is an event and its position in the trail.
type entry struct {
	Event
	sequence uint64
	expires  time.Time
}

// New returns the Trail in store.
func New(store shard.Store, settings Settings, log *slog.Logger) *Trail {
	t := &Trail{
		store:     store,
		retention: time.Duration(settings.Retention),
		log:       cmp.Or(log, slog.New(slog.DiscardHandler)),
	}
	t.sequencer = batch.New(1, maxSequenceBatch, t.assignSequences)
	return t
}

// Record stores events as Done. A crash just before it loses them, so a caller
// that knows the events before the change uses Begin.
func (t *Trail) Record(ctx context.Context, events ...Event) error {
	_, err := t.appendEvents(ctx, Done, events)
	return err
}

// Begin stores events as Unconfirmed. The caller makes the change only if Begin
// succeeds, and then passes its result to End: no change can lack its event.
func (t *Trail) Begin(ctx context.Context, events ...Event) (Pending, error) {
	entries, err := t.appendEvents(ctx, Unconfirmed, events)
	return Pending{t, entries}, err
}

// Pending is the events of a change in progress. The zero Pending has none.
type Pending struct {
	trail   *Trail
	entries []*entry
}

// End stores the Outcome that follows from result. Call it once. The events stay
// Unconfirmed if result is ambiguous, or if this write fails.
func (p Pending) End(ctx context.Context, result error) {
	outcome := Done
	switch {
	case len(p.entries) == 0:
		return
	case problem.KindOf(result) != 0 || errors.Is(result, shard.ErrConflict):
		outcome = Rejected
	case result != nil:
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
	defer cancel()
	if err := p.trail.insertEntries(ctx, p.entries, outcome, finalVersion); err != nil {
		p.trail.log.Warn("audit events stay unconfirmed", "action", p.entries[0].Action, "outcome", outcome, "error",
			err)
	}
}

func (t *Trail) appendEvents(ctx context.Context, outcome Outcome, events []Event) ([]*entry, error) {
	if len(events) == 0 {
		return nil, nil
	}
	now := time.Now()
	entries := make([]*entry, len(events))
	for i, event := range events {
		event.At = cmp.Or(event.At, now).UTC().Truncate(time.Millisecond)
		entries[i] = &entry{Event: event}
	}
	err := t.sequencer.Submit(entries...)
	if err == nil {
		err = t.insertEntries(ctx, entries, outcome, initialVersion)
	}
	if err != nil {
		return nil, fmt.Errorf("record %d audit events: %w", len(events), err)
	}
	return entries, nil
}

// assignSequences appends entries to the trail with one compare-and-swap.
func (t *Trail) assignSequences(entries []*entry) error {
	ctx, cancel := context.WithTimeout(context.Background(), writeTimeout)
	defer cancel()
	_, err := shard.Update(ctx, t.store, headKey, "", func(row *shard.Row) error {
		now := time.Now()
		h, err := decodeHead(*row, now)
		if err != nil {
			return err
		}
		first, expires := h.reserveSequences(len(entries), now, t.retention)
		for i, e := range entries {
			e.sequence = first + uint64(i)
			e.expires = expires
		}
		row.Value, err = json.Marshal(h)
		return err
	})
	return err
}

func (t *Trail) insertEntries(ctx context.Context, entries []*entry, outcome Outcome, version int64) error {
	for chunk := range slices.Chunk(entries, blockSize) {
		rows := make([]shard.Row, len(chunk))
		for i, e := range chunk {
			e.Outcome = outcome
			value, err := e.encode()
			if err != nil {
				return err
			}
			ttl := time.Until(e.expires).Truncate(time.Second) + time.Second
			rows[i] = shard.Row{
				Key:           getBlockKey(e.sequence),
				ClusteringKey: encodeSequence(e.sequence),
				Value:         value,
				Version:       version,
				TTL:           ttl,
			}
		}
		if err := t.store.Insert(ctx, rows...); err != nil {
			return err
		}
	}
	return nil
}
