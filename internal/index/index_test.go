package index

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"pgregory.net/rapid"

	"terse/internal/testutil"
	"terse/shard"
	"terse/shard/embedded"
	"terse/shard/storetest"
)

var ctx = context.Background()

// A fixture is a store of two shards, "0" and "1", by one bit of a key.
type fixture struct {
	*storetest.Faulty
	downShard string
}

func newFixture(t testing.TB) *fixture {
	return &fixture{Faulty: storetest.NewFaulty(storetest.NewEmbeddedWith(t, embedded.Options{FS: vfs.NewMem()}))}
}

func getShard(key string) string { return fmt.Sprint(key[len(dataPrefix)] & 1) }

// openIndex returns an Index that has tiny sizes, and whose maintenance the test runs.
func (f *fixture) openIndex(t testutil.T, node string) *Index {
	x, err := Open(ctx, f, Options{
		Node:      node,
		GetShard:  getShard,
		IsHealthy: func(key string) bool { return getShard(key) != f.downShard },
	})
	testutil.RequireNoError(t, err)
	x.tuning = tuning{
		pageSize:           48,
		partSize:           200,
		flushSize:          1,
		flushRowCount:      1,
		tombstoneThreshold: 3,
		gracePeriod:        time.Hour,
	}
	return x
}

func maintainIndex(t testutil.T, x *Index) {
	t.Helper()
	testutil.RequireNoError(t, x.runMaintenance(ctx))
	x.workers.Wait()
}

// collectGarbage deletes all garbage, as if its grace period had passed.
func collectGarbage(t testutil.T, x *Index) {
	grace := x.tuning.gracePeriod
	x.tuning.gracePeriod = 0
	maintainIndex(t, x)
	x.tuning.gracePeriod = grace
}

func collectEntries(x *Index, after SortKey, terms ...Term) (entries []Entry, err error) {
	for entry, err := range x.Walk(ctx, after, terms...) {
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

func newPostings(from, to int, terms ...Term) (postings []Posting) {
	for i := from; i < to; i++ {
		postings = append(postings, Posting{Entry{SortKey{uint64(i), "name"}, 1}, terms})
	}
	return postings
}

func expectEntryCount(t *testing.T, x *Index, term Term, expected int) {
	t.Helper()
	if entries, err := collectEntries(x, SortKey{}, term); err != nil || len(entries) != expected {
		t.Fatalf("%d entries, expected %d: %v", len(entries), expected, err)
	}
}

func compareSortKeys(a, b SortKey) int {
	return cmp.Or(cmp.Compare(a.Rank, b.Rank), cmp.Compare(len(a.Name), len(b.Name)), cmp.Compare(a.Name, b.Name))
}

func TestWalkMatchesModel(t *testing.T) {
	f := newFixture(t)
	sortKeys := rapid.Custom(func(t *rapid.T) SortKey {
		return SortKey{rapid.Uint64Range(1, 12).Draw(t, "rank"), rapid.StringMatching(`[ab]{1,2}`).Draw(t, "name")}
	})
	var last Term // each case has terms of its own, among those of the cases before
	rapid.Check(t, func(t *rapid.T) {
		terms := []Term{NewTerm(fmt.Sprint(last)), NewTerm(fmt.Sprint(last + 1)), NewTerm(fmt.Sprint(last + 2))}
		last += 3
		someTerms := rapid.SliceOfNDistinct(rapid.SampledFrom(terms), 1, 3, rapid.ID)
		nodes := []*Index{f.openIndex(t, "a"), f.openIndex(t, "b")}
		pick := rapid.IntRange(0, 1)
		model := map[Entry][]Term{}
		var version int64
		ordered := func() []Entry {
			return slices.SortedFunc(maps.Keys(model), func(a, b Entry) int {
				return cmp.Or(compareSortKeys(a.SortKey, b.SortKey), cmp.Compare(a.RecordVersion, b.RecordVersion))
			})
		}
		t.Repeat(map[string]func(*rapid.T){
			"add": func(t *rapid.T) {
				var postings []Posting
				version++
				for _, sortKey := range rapid.SliceOfNDistinct(sortKeys, 1, 20, rapid.ID).Draw(t, "sortKeys") {
					posting := Posting{Entry{sortKey, version}, someTerms.Draw(t, "terms")}
					postings = append(postings, posting)
					model[posting.Entry] = posting.Terms
				}
				testutil.RequireNoError(t, nodes[pick.Draw(t, "node")].Add(postings...))
			},
			"delete": func(t *rapid.T) {
				// A deletion is certain once its entry, and then the deletion, have been flushed.
				x, from := nodes[pick.Draw(t, "node")], sortKeys.Draw(t, "from")
				maintainIndex(t, nodes[0])
				maintainIndex(t, nodes[1])
				for _, entry := range ordered() {
					if entry.Rank >= from.Rank && entry.Rank < from.Rank+4 {
						x.DeleteAsync(Posting{entry, model[entry]})
						delete(model, entry)
					}
				}
				maintainIndex(t, x)
			},
			"maintain": func(t *rapid.T) { collectGarbage(t, nodes[pick.Draw(t, "node")]) },
			"restart":  func(t *rapid.T) { nodes[0] = f.openIndex(t, "a") },
			"": func(t *rapid.T) {
				queried, after := someTerms.Draw(t, "queried"), sortKeys.Draw(t, "after")
				after.Rank--
				listed := map[SortKey][]Term{}
				for entry, terms := range model {
					listed[entry.SortKey] = append(listed[entry.SortKey], terms...)
				}
				expected := slices.DeleteFunc(ordered(), func(e Entry) bool {
					missing := func(term Term) bool { return !slices.Contains(listed[e.SortKey], term) }
					return compareSortKeys(e.SortKey, after) <= 0 ||
						!slices.Contains(model[e], queried[0]) ||
						slices.ContainsFunc(queried, missing)
				})
				actual, err := collectEntries(nodes[pick.Draw(t, "reader")], after, queried...)
				if err != nil || !slices.Equal(actual, expected) {
					t.Fatalf("got %v, %v\nwant %v", actual, err, expected)
				}
			},
		})
	})
}

func TestWalkSeesEveryAddDuringMaintenance(t *testing.T) {
	f := newFixture(t)
	nodes := []*Index{f.openIndex(t, "a"), f.openIndex(t, "b")}
	var writers, maintainers sync.WaitGroup
	running, stop := context.WithCancel(ctx)
	for i, x := range nodes {
		maintainers.Go(func() {
			for running.Err() == nil {
				if err := x.runMaintenance(ctx); err != nil {
					t.Error(err)
				}
			}
			x.workers.Wait()
		})
		for writerIndex := range 2 {
			writers.Go(func() {
				term := Term(i*2 + writerIndex)
				for n := 1; n <= 60; n++ {
					err := x.Add(newPostings(n, n+1, term)...)
					entries, walkErr := collectEntries(nodes[1-i], SortKey{}, term)
					if len(entries) != n {
						t.Errorf("%d entries after %d were added: %v", len(entries), n, errors.Join(err, walkErr))
						return
					}
				}
			})
		}
	}
	writers.Wait()
	stop()
	maintainers.Wait()
}

func TestRangeTombstoneSkipsDeletedEntries(t *testing.T) {
	f := newFixture(t)
	x := f.openIndex(t, "a")
	testutil.RequireNoError(t, x.Add(newPostings(1, 3001, 7)...))
	maintainIndex(t, x)
	x.DeleteAsync(newPostings(1, 2991, 7)...)
	maintainIndex(t, x)
	var reads [2]int
	for i := range reads {
		before := f.CountCalls()
		expectEntryCount(t, x, 7, 10)
		reads[i] = f.CountCalls() - before
	}
	if reads[0] < 100 || reads[1] > 20 {
		t.Errorf("the walks made %v calls", reads)
	}
}

func TestMergesBoundRunCountAndCollectGarbage(t *testing.T) {
	f := newFixture(t)
	x := f.openIndex(t, "a")
	x.tuning.pageSize, x.tuning.partSize = 1024, 8192
	for i := range 100 {
		testutil.RequireNoError(t, x.Add(newPostings(1+i*200, 1+(i+1)*200, 7)...))
		maintainIndex(t, x)
	}
	expectEntryCount(t, x, 7, 20_000)
	collectGarbage(t, x)
	collectGarbage(t, x)
	m, err := x.readManifest(ctx)
	testutil.RequireNoError(t, err)
	if len(m.Runs) > 9 || len(m.Garbage) > 0 || len(m.Journals) != openJournalCount {
		t.Errorf("the manifest is %+v", m)
	}
	stored, named := 0, 0
	for _, run := range m.Runs {
		named += run.Size
	}
	for cursor := []byte(nil); ; {
		var rows []shard.Row
		rows, cursor, err = f.Scan(ctx, cursor, 1000)
		testutil.RequireNoError(t, err)
		for _, row := range rows {
			if strings.HasPrefix(row.Key, dataPrefix) && len(row.Value) > 10 { // longer than a directory's
				stored += len(row.Value)
			}
		}
		if len(cursor) == 0 {
			break
		}
	}
	if stored != named {
		t.Errorf("the store holds %d bytes, and the runs %d", stored, named)
	}
}

func TestAddSurvivesLossOfEitherShard(t *testing.T) {
	for _, lost := range []string{"0", "1"} {
		f := newFixture(t)
		x := f.openIndex(t, "a")
		f.downShard = lost // and it is the control shard
		f.Fail(storetest.Match{Prefix: shard.ControlPrefix})
		for b := range 256 {
			if prefix := dataPrefix + string([]byte{byte(b)}); getShard(prefix) == lost {
				f.Fail(storetest.Match{Prefix: prefix})
			}
		}
		testutil.RequireNoError(t, x.Add(newPostings(1, 4, 7)...))
		_, err := collectEntries(x, SortKey{}, 7)
		if !errors.Is(err, shard.ErrUnavailable) || x.runMaintenance(ctx) == nil {
			t.Errorf("a walk without shard %s: %v", lost, err)
		}
		testutil.RequireNoError(t, x.Add(newPostings(4, 6, 7)...))
		f.downShard = ""
		f.ClearFaults()
		maintainIndex(t, x)
		expectEntryCount(t, x, 7, 5)
	}
}

func TestAddFailsAfterLeaseExpiry(t *testing.T) {
	f := newFixture(t)
	paused, other := f.openIndex(t, "a"), f.openIndex(t, "b")
	testutil.RequireNoError(t, paused.Add(newPostings(1, 2, 7)...))
	paused.lease.renewedAt = time.Now().Add(-leaseLifetime)
	expireLease(t, f, "a")
	maintainIndex(t, other) // flushes its journals

	if err := paused.Add(newPostings(2, 3, 7)...); !errors.Is(err, shard.ErrUnavailable) {
		t.Fatalf("adding to a flushed journal: %v", err)
	}
	maintainIndex(t, paused)
	testutil.RequireNoError(t, paused.Add(newPostings(3, 4, 7)...))
	expectEntryCount(t, other, 7, 2)
}

func FuzzDecoders(f *testing.F) {
	f.Add(encodeChanges(nil, newPostings(1, 3, 7, 8), false))
	f.Fuzz(func(_ *testing.T, value []byte) {
		var keys sortBuffer
		_ = forEachChange(value, keys.addChange)
		keys.drainKeys(func(key []byte, _ bool) { _, _ = decodeEntry(key) })
		c := cursor{pages: []shard.Row{{ClusteringKey: "\xff", Value: value}}}
		for err := c.seek(ctx, []byte{0}); err == nil && !c.isExhausted; {
			err = c.next(ctx)
		}
	})
}
