package cassandra_test

import (
	"context"
	"encoding/binary"
	"errors"
	"math/bits"
	"strconv"
	"strings"
	"testing"
	"time"

	"terse/internal/testutil"
	"terse/shard"
	"terse/shard/cassandra"
	"terse/shard/storetest"
)

// requireError checks that err wraps expected and that its message contains each of fragments.
func requireError(t *testing.T, err, expected error, fragments ...string) {
	t.Helper()
	if !errors.Is(err, expected) {
		t.Fatalf("the error is %v, expected %q", err, expected)
	}
	for _, fragment := range fragments {
		if !strings.Contains(err.Error(), fragment) {
			t.Errorf("the error %q does not contain %q", err, fragment)
		}
	}
}

func openStore(t testing.TB, spec shard.Cassandra) *cassandra.Store {
	t.Helper()
	store, err := cassandra.Open(t.Context(), spec, cassandra.Options{Create: true})
	testutil.RequireNoError(t, err)
	t.Cleanup(func() { testutil.RequireNoError(t, store.Close()) })
	return store
}

// scanAll returns each page of a scan.
func scanAll(ctx context.Context, t *testing.T, store shard.Backend, limit int) (pages [][]shard.Row, rowCount int) {
	t.Helper()
	var cursor []byte
	for {
		rows, next, err := store.Scan(ctx, cursor, limit)
		testutil.RequireNoError(t, err)
		pages = append(pages, rows)
		rowCount += len(rows)
		if len(next) == 0 {
			return pages, rowCount
		}
		cursor = next
	}
}

func TestConformance(t *testing.T) {
	t.Parallel()
	storetest.RunBackend(t, func(t *testing.T) shard.Backend { return storetest.NewCassandra(t) })
}

func TestTTLBeyond2038(t *testing.T) {
	t.Parallel()
	const ttl = 30 * 365 * 24 * time.Hour
	ctx := t.Context()
	store := openStore(t, storetest.NewCassandraSpec(t))
	row := shard.Row{Key: "key", Value: []byte("value"), TTL: ttl}
	testutil.RequireNoError(t, store.CompareAndSwap(ctx, row))
	testutil.RequireNoError(t, store.Insert(ctx, shard.Row{Key: "key", ClusteringKey: "inserted", TTL: ttl}))
	rows, err := store.Range(ctx, "key", shard.Span{})
	if err != nil || len(rows) != 2 || rows[0].TTL > ttl || rows[1].TTL < ttl-time.Minute {
		t.Fatalf("Range = %v, %v; expected 2 rows with a TTL of about %v", rows, err, ttl)
	}
	requireError(t, store.CompareAndSwap(ctx, row), shard.ErrConflict)

	store.SetClock(func() time.Time { return time.Now().Add(ttl + 2*time.Second) })
	if _, rowCount := scanAll(ctx, t, store, 10); rowCount != 0 {
		t.Errorf("Scan returned %d expired rows", rowCount)
	}
	testutil.RequireNoError(t, store.CompareAndSwap(ctx, shard.Row{Key: "key", Value: []byte("again")}))
	actual, err := store.Get(ctx, "key", "")
	if err != nil || string(actual.Value) != "again" || actual.Version != 1 || actual.TTL != 0 {
		t.Errorf("Get = %v, %v; expected the new value at version 1 without a TTL", actual, err)
	}
}

func TestScanLimitsPageBytes(t *testing.T) {
	t.Parallel()
	store := storetest.NewCassandra(t)
	rows := make([]shard.Row, 60)
	for i := range rows {
		rows[i] = shard.Row{Key: strconv.Itoa(i % 3), ClusteringKey: strconv.Itoa(i), Value: make([]byte, 256<<10)}
	}
	testutil.RequireNoError(t, store.Insert(t.Context(), rows...))
	pages, rowCount := scanAll(t.Context(), t, store, 1000)
	if rowCount != len(rows) {
		t.Errorf("Scan returned %d rows, expected %d", rowCount, len(rows))
	}
	for _, page := range pages {
		if len(page) > 16 {
			t.Errorf("a page has %d KiB, expected at most 4096", len(page)*256)
		}
	}
}

// newKeyWithHash returns the 16-byte key whose 128-bit MurmurHash3 is (h1, h2), by
// inverting the hash. h1 is Cassandra's token.
func newKeyWithHash(h1, h2 uint64) string {
	inverse := func(odd uint64) uint64 {
		x := odd
		for range 5 {
			x *= 2 - odd*x
		}
		return x
	}
	unmix := func(k uint64) uint64 {
		k = (k ^ k>>33) * inverse(0xc4ceb9fe1a85ec53)
		k = (k ^ k>>33) * inverse(0xff51afd7ed558ccd)
		return k ^ k>>33
	}
	const c1, c2 = 0x87c37b91114253d5, 0x4cf5ad432745937f
	h2 -= h1
	h1, h2 = unmix(h1-h2), unmix(h2)
	h2 -= h1
	h1, h2 = (h1-h2)^16, h2^16
	k1 := bits.RotateLeft64((h1-0x52dce729)*inverse(5), -27)
	k2 := bits.RotateLeft64((h2-0x38495ab5)*inverse(5)-h1, -31)
	k1 = bits.RotateLeft64(k1*inverse(c2), -31) * inverse(c1)
	k2 = bits.RotateLeft64(k2*inverse(c1), -33) * inverse(c2)
	return string(binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, k1), k2))
}

func TestScanResumesWithinTokenCollision(t *testing.T) {
	t.Parallel()
	spec := storetest.NewCassandraSpec(t)
	stores := []*cassandra.Store{openStore(t, spec), openStore(t, spec)}
	var rows []shard.Row
	for _, token := range []uint64{42, 1<<63 - 1} {
		for i := range uint64(5) {
			key := newKeyWithHash(token, i)
			rows = append(rows, shard.Row{Key: key}, shard.Row{Key: key, ClusteringKey: "second"})
		}
	}
	testutil.RequireNoError(t, stores[0].Insert(t.Context(), rows...))

	seen := map[string]bool{}
	tokens := map[string]bool{}
	var cursor []byte
	for pageIndex := 0; ; pageIndex++ {
		page, next, err := stores[pageIndex%2].Scan(t.Context(), cursor, 1)
		testutil.RequireNoError(t, err)
		if len(next) == 0 {
			break
		}
		cursor = next
		seen[page[0].Key+page[0].ClusteringKey] = true
		tokens[string(cursor[:8])] = true
	}
	if len(seen) != len(rows) || len(tokens) != 2 {
		t.Errorf("Scan returned %d rows at %d tokens, expected %d at 2", len(seen), len(tokens), len(rows))
	}
}
