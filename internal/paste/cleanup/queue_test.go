package cleanup

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"terse/internal/testutil"
	"terse/shard/storetest"
)

func newTestQueue(t *testing.T) (*Queue, *testutil.Clock) {
	clock := new(testutil.Clock)
	clock.Set(time.Date(2030, 1, 1, 0, 0, 30, 0, time.UTC))
	return NewQueue(storetest.NewEmbedded(t), func(string) bool { return true }, clock.Now), clock
}

func expectSweepRuns(t *testing.T, queue *Queue, expected ...string) {
	t.Helper()
	var payloads []string
	_, err := queue.Sweep(t.Context(), func(_ context.Context, payload []byte) (int, error) {
		payloads = append(payloads, string(payload))
		return 0, nil
	})
	testutil.RequireNoError(t, err)
	if !slices.Equal(payloads, expected) {
		t.Fatalf("Sweep ran %q, expected %q", payloads, expected)
	}
}

func TestSweepRunsTaskOnceAfterDueTime(t *testing.T) {
	queue, clock := newTestQueue(t)
	_, err := queue.Enqueue(t.Context(), Task{Payload: []byte("a"), Due: clock.Now().Add(time.Hour)})
	testutil.RequireNoError(t, err)
	clock.Advance(time.Hour)
	expectSweepRuns(t, queue)
	clock.Advance(SlotDuration)
	expectSweepRuns(t, queue, "a")
	clock.Advance(SlotDuration)
	expectSweepRuns(t, queue)
}

func TestSweepRetriesFailedTask(t *testing.T) {
	queue, clock := newTestQueue(t)
	_, err := queue.Enqueue(t.Context(), Task{Payload: []byte("a"), Due: clock.Now()})
	testutil.RequireNoError(t, err)
	clock.Advance(SlotDuration)
	errHandler := errors.New("handler failed")
	_, err = queue.Sweep(t.Context(), func(context.Context, []byte) (int, error) { return 0, errHandler })
	if !errors.Is(err, errHandler) {
		t.Fatalf("Sweep returned %v, expected %v", err, errHandler)
	}
	expectSweepRuns(t, queue, "a")
}

func TestEnqueueSkipsSealedSlot(t *testing.T) {
	queue, clock := newTestQueue(t)
	due := clock.Now()
	expectSweepRuns(t, queue) // creates the cursors
	clock.Advance(time.Hour)
	expectSweepRuns(t, queue)
	_, err := queue.Enqueue(t.Context(), Task{Payload: []byte("late"), Due: due})
	testutil.RequireNoError(t, err)
	clock.Advance(2 * SlotDuration)
	expectSweepRuns(t, queue, "late")
}

func FuzzDecodeCursor(f *testing.F) {
	f.Add(cursor{firstUnsealedSlot: 2, nextSlot: 1, nextTaskID: "a"}.encode())
	f.Fuzz(func(_ *testing.T, value []byte) { _, _ = decodeCursor(value) })
}
