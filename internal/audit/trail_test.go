package audit

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"pgregory.net/rapid"

	"terse/internal/problem"
	"terse/internal/testutil"
	"terse/internal/units"
	"terse/shard"
	"terse/shard/storetest"
)

type testCaller bool

func (a testCaller) IsAdmin() bool { return bool(a) }

func newTrail(t testing.TB) (*Trail, *storetest.Faulty) {
	store := storetest.NewFaulty(storetest.NewEmbedded(t))
	return New(store, DefaultSettings(), nil), store
}

// newEditEvents returns events whose targets count from first.
func newEditEvents(first, n int) []Event {
	events := make([]Event, n)
	for i := range events {
		events[i] = Event{Actor: fmt.Sprint("user", (first+i)%3), Action: "link.edit", Target: strconv.Itoa(first + i)}
	}
	return events
}

// listTargets follows query to the end of the trail.
func listTargets(t testing.TB, trail *Trail, query Query) (all []string) {
	for {
		page, err := trail.List(t.Context(), testCaller(true), query)
		testutil.RequireNoError(t, err)
		for _, event := range page.Events {
			all = append(all, event.Target)
		}
		query.Cursor = page.Next
		if page.Next == "" {
			return all
		}
	}
}

func TestListReturnsRecordedEvent(t *testing.T) {
	trail, _ := newTrail(t)
	testutil.RequireNoError(t, trail.Record(t.Context(), Event{
		At:      time.Date(2030, 1, 1, 10, 0, 0, 0, time.FixedZone("", 3*3600)),
		Actor:   "ann",
		TokenID: "id",
		Action:  "link.edit",
		Target:  "caf\xe9",
		Owner:   "bob",
		After:   struct{ Z, A int64 }{1<<63 - 1, 0},
	}))
	page, err := trail.List(t.Context(), testCaller(true), Query{Action: "link"})
	testutil.RequireNoError(t, err)
	actual, err := json.Marshal(page)
	testutil.RequireNoError(t, err)
	expected := `{"events":[{"at":"2030-01-01T07:00:00Z","actor":"ann","tokenId":"id",` +
		`"action":"link.edit","target":"caf` + "\ufffd" +
		`","owner":"bob","after":{"Z":9223372036854775807,"A":0},"outcome":"done"}]}`
	if string(actual) != expected {
		t.Errorf("got  %s\nwant %s", actual, expected)
	}
}

func TestEndStoresOutcome(t *testing.T) {
	trail, _ := newTrail(t)
	getNewestOutcome := func() Outcome {
		page, err := trail.List(t.Context(), testCaller(true), Query{Limit: 1})
		testutil.RequireNoError(t, err)
		return page.Events[0].Outcome
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for result, expected := range map[error]Outcome{
		nil:                                 Done,
		shard.ErrConflict:                   Rejected,
		problem.New(problem.Stale, "stale"): Rejected,
		shard.ErrUnavailable:                Unconfirmed,
	} {
		pending, err := trail.Begin(t.Context(), newEditEvents(0, 1)...)
		testutil.RequireNoError(t, err)
		if actual := getNewestOutcome(); actual != Unconfirmed {
			t.Errorf("a change in progress is %s", actual)
		}
		pending.End(cancelled, result)
		if getNewestOutcome() != expected {
			t.Errorf("after %v: %s, expected %s", result, getNewestOutcome(), expected)
		}
	}
	if all := listTargets(t, trail, Query{}); len(all) != 4 {
		t.Errorf("%d events, expected 4", len(all))
	}
}

func TestListSkipsSequenceGaps(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		trail, store := newTrail(t)
		query := Query{
			Limit: rapid.IntRange(40, 400).Draw(r, "limit"),
			Actor: rapid.SampledFrom([]string{"", "user1"}).Draw(r, "actor"),
		}
		var expected []string
		next := 0
		for _, n := range rapid.SliceOfN(rapid.IntRange(1, 600), 0, 4).Draw(r, "batches") {
			events := newEditEvents(next, n)
			next += n
			fails := rapid.Bool().Draw(r, "fails")
			store.ClearFaults()
			if fails {
				store.Fail(storetest.Match{Op: storetest.Insert})
			}
			if err := trail.Record(t.Context(), events...); (err != nil) != fails {
				r.Fatalf("Record: %v", err)
			}
			for _, event := range events {
				if !fails && (query.Actor == "" || event.Actor == query.Actor) {
					expected = append(expected, event.Target)
				}
			}
		}
		slices.Reverse(expected)
		if actual := listTargets(t, trail, query); !slices.Equal(actual, expected) {
			r.Fatalf("got %v, expected %v", actual, expected)
		}
	})
}

func TestRecordFromSeveralNodes(t *testing.T) {
	store := storetest.NewEmbedded(t)
	var writers sync.WaitGroup
	for node := range 3 {
		trail := New(store, DefaultSettings(), nil)
		for i := range 100 {
			writers.Go(func() {
				if err := trail.Record(t.Context(), newEditEvents(node*1000+i*2, 2)...); err != nil {
					t.Error(err)
				}
			})
		}
	}
	writers.Wait()
	all := listTargets(t, New(store, DefaultSettings(), nil), Query{})
	if distinct := slices.Compact(slices.Sorted(slices.Values(all))); len(all) != 600 || len(distinct) != 600 {
		t.Errorf("%d events, %d distinct; expected 600", len(all), len(distinct))
	}
}

func TestBulkRecordKeepsPartitionsAndPagesBounded(t *testing.T) {
	trail, store := newTrail(t)
	testutil.RequireNoError(t, trail.Record(t.Context(), newEditEvents(0, 20_000)...))
	rows, err := store.Range(t.Context(), getBlockKey(0), shard.Span{})
	testutil.RequireNoError(t, err)
	if len(rows) != blockSize || rows[0].TTL < 365*units.Day || rows[0].TTL > 377*units.Day {
		t.Errorf("a partition of %d rows that last %v", len(rows), rows[0].TTL)
	}
	page, err := trail.List(t.Context(), testCaller(true), Query{Target: "7"})
	testutil.RequireNoError(t, err)
	if len(page.Events) != 0 || page.Next == "" || store.CountCalls(storetest.Range) > 1+maxBlocksPerPage {
		t.Errorf("%+v, after %d reads", page, store.CountCalls(storetest.Range))
	}
	if actual := listTargets(t, trail, Query{Target: "7", Cursor: page.Next}); !slices.Equal(actual, []string{"7"}) {
		t.Errorf("the rest of the search found %v", actual)
	}
}

func TestRetentionSegmentsStayBoundedAndExpire(t *testing.T) {
	const retention = 365 * units.Day
	row, now := shard.Row{}, time.Now()
	for day := range 1000 {
		h, err := decodeHead(row, now)
		testutil.RequireNoError(t, err)
		first, expires := h.reserveSequences(1, now, retention)
		kept := expires.Sub(now)
		oldest := int(h.Segments[0].From)
		if first != uint64(day) || kept < retention || kept > retention+retention/segmentsPerRetention ||
			len(h.Segments) > segmentsPerRetention+2 || oldest > max(0, day-365) || oldest < day-377 {
			t.Fatalf("day %d: kept for %v, head %+v", day, kept, h)
		}
		row.Value, err = json.Marshal(h)
		testutil.RequireNoError(t, err)
		row.Version = 1
		now = now.Add(units.Day)
	}

	h, err := decodeHead(row, now)
	testutil.RequireNoError(t, err)
	if _, expires := h.reserveSequences(1, now, time.Hour); expires.Sub(now) > 2*time.Hour {
		t.Errorf("a shortened retention keeps new events for %v", expires.Sub(now))
	}
	h, err = decodeHead(row, now.Add(400*units.Day))
	testutil.RequireNoError(t, err)
	if from, to := h.findRangeBelow(h.Next); from != to {
		t.Errorf("[%d, %d) would be read after all has expired", from, to)
	}
}

func TestListRejectsInvalidRequests(t *testing.T) {
	trail, _ := newTrail(t)
	if _, err := trail.List(t.Context(), testCaller(false), Query{}); problem.KindOf(err) != problem.Forbidden {
		t.Errorf("no admin: %v", err)
	}
	for _, query := range []Query{{Limit: -1}, {Limit: 1001}, {Cursor: "?"}} {
		if _, err := trail.List(t.Context(), testCaller(true), query); problem.KindOf(err) != problem.Invalid {
			t.Errorf("%+v: %v", query, err)
		}
	}
}

func TestValidateChecksRetention(t *testing.T) {
	if DefaultSettings().Validate() != nil || (Settings{}).Validate() == nil {
		t.Error("the retention is not checked")
	}
}

func BenchmarkBulkChange(b *testing.B) {
	trail, _ := newTrail(b)
	events := newEditEvents(0, 1000)
	for b.Loop() {
		pending, err := trail.Begin(b.Context(), events...)
		testutil.RequireNoError(b, err)
		pending.End(b.Context(), nil)
	}
}
