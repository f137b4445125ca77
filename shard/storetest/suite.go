package storetest

import (
	"crypto/rand"
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"terse/internal/testutil"
	"terse/shard"
)

// Run checks a store against the contract of shard.Store. It calls open once,
// and uses random keys, so the store need not be empty.
func Run(t *testing.T, open func(*testing.T) shard.Store) {
	t.Helper()
	runCases(t, open(t), storeCases)
}

// RunBackend is Run, and checks Scan too.
func RunBackend(t *testing.T, open func(*testing.T) shard.Backend) {
	t.Helper()
	backend := open(t)
	runCases(t, backend, append([]testCase{
		{"Scan", func(f fixture) { testScanReturnsLiveRows(f, backend) }},
		{"ScanDuringWrites", func(f fixture) { testScanDuringWrites(f, backend) }},
	}, storeCases...))
}

type testCase struct {
	name string
	run  func(fixture)
}

var storeCases = []testCase{
	{"AbsentRow", testAbsentRow},
	{"BinaryKeys", testBinaryKeys},
	{"ValueSizes", testValueSizes},
	{"ValuesAreCopied", testValuesAreCopied},
	{"Spans", testSpans},
	{"LargeBatch", testLargeBatch},
	{"InsertVersions", testInsertVersions},
	{"LateInserts", testLateInserts},
	{"CompareAndSwapVersions", testCompareAndSwapVersions},
	{"ConcurrentCompareAndSwap", testConcurrentCompareAndSwap},
	{"DeleteDuringCompareAndSwap", testDeleteDuringCompareAndSwap},
	{"RemainingTTL", testRemainingTTL},
	{"Expiry", testExpiry},
	{"CancelledContext", testCancelledContext},
	{"Model", testAgainstModel},
}

func runCases(t *testing.T, store shard.Store, cases []testCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) { c.run(fixture{T: t, store: store, key: newKey()}) })
	}
}

func newKey() string { return "test/" + rand.Text() }

// A fixture is a store under test, with a key that is not a prefix of any other test's.
// Its methods fail the test on any unexpected result.
type fixture struct {
	*testing.T
	store shard.Store
	key   string
}

func (f fixture) newRow(clusteringKey, value string, version int64) shard.Row {
	return shard.Row{Key: f.key, ClusteringKey: clusteringKey, Value: []byte(value), Version: version}
}

func (f fixture) insert(rows ...shard.Row) {
	f.Helper()
	testutil.RequireNoError(f, f.store.Insert(f.Context(), rows...))
}

func (f fixture) compareAndSwap(row shard.Row) {
	f.Helper()
	testutil.RequireNoError(f, f.store.CompareAndSwap(f.Context(), row))
}

func (f fixture) expectConflict(row shard.Row) {
	f.Helper()
	if err := f.store.CompareAndSwap(f.Context(), row); !errors.Is(err, shard.ErrConflict) {
		f.Fatalf("CompareAndSwap of %q at version %d returned %v, expected ErrConflict",
			row.ClusteringKey, row.Version, err)
	}
}

func (f fixture) delete(clusteringKeys ...string) {
	f.Helper()
	testutil.RequireNoError(f, f.store.Delete(f.Context(), f.key, clusteringKeys...))
}

func (f fixture) get(key, clusteringKey string) shard.Row {
	f.Helper()
	row, err := f.store.Get(f.Context(), key, clusteringKey)
	testutil.RequireNoError(f, err)
	return row
}

func (f fixture) expectRow(expected shard.Row) {
	f.Helper()
	f.expectEqual(expected, f.get(expected.Key, expected.ClusteringKey))
}

func (f fixture) expectAbsent(clusteringKey string) {
	f.Helper()
	f.expectRow(f.newRow(clusteringKey, "", 0))
}

func (f fixture) expectRange(key string, span shard.Span, expected ...shard.Row) {
	f.Helper()
	rows, err := f.store.Range(f.Context(), key, span)
	testutil.RequireNoError(f, err)
	if diff := diffRows(expected, rows); diff != "" {
		f.Fatalf("Range(%q, %#v) (-expected +actual):\n%s", key, span, diff)
	}
}

func (f fixture) expectEqual(expected, actual any) {
	f.Helper()
	if diff := diffRows(expected, actual); diff != "" {
		f.Fatalf("(-expected +actual):\n%s", diff)
	}
}

func diffRows(expected, actual any) string {
	sameRow := func(a, b shard.Row) bool {
		return a.Key == b.Key && a.ClusteringKey == b.ClusteringKey &&
			string(a.Value) == string(b.Value) && a.Version == b.Version && a.TTL == b.TTL
	}
	return cmp.Diff(expected, actual, cmpopts.EquateEmpty(), cmp.Comparer(sameRow))
}
