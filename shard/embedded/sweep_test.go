package embedded

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"terse/internal/testutil"
	"terse/shard"
)

// expectStoredCounts counts what Pebble holds, including entries that the Store hides.
func expectStoredCounts(t *testing.T, s *Store, records, values, expiryEntries int) {
	t.Helper()
	synctest.Wait()
	var actual [3]int
	testutil.RequireNoError(t, s.iterateEntries([]byte{0}, []byte{0xff}, false, func(key, value []byte) (bool, error) {
		if key[0] == expiryPrefix {
			actual[2]++
			return true, nil
		}
		r, err := decodeRecord(value)
		actual[0]++
		actual[1] += min(len(r.value), 1)
		return true, err
	}))
	if expected := [3]int{records, values, expiryEntries}; actual != expected {
		t.Fatalf("records, values and expiry entries are %v, expected %v", actual, expected)
	}
}

func newTestRow(clusteringKey string, version int64, ttl time.Duration) shard.Row {
	return shard.Row{Key: "k", ClusteringKey: clusteringKey, Value: []byte("v"), Version: version, TTL: ttl}
}

func TestSweepRemovesValuesThenTombstones(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const rowCount = 3 * sweepBatchSize
		options := Options{FS: vfs.NewMem()}
		s := openStore(t, "/shard", options)
		for i := range rowCount {
			testutil.RequireNoError(t, s.Insert(t.Context(), newTestRow(strconv.Itoa(i), 0, time.Minute)))
		}
		testutil.RequireNoError(t, s.CompareAndSwap(t.Context(), newTestRow("0", 1, 0)))
		testutil.RequireNoError(t, s.Insert(t.Context(), newTestRow("0", 0, time.Second)))
		testutil.RequireNoError(t, s.Delete(t.Context(), "k", "1"))

		time.Sleep(time.Minute - time.Millisecond)
		expectStoredCounts(t, s, rowCount, rowCount-1, rowCount-1)
		if ttl := getRow(t, s, "k", "2").TTL; ttl != time.Second {
			t.Errorf("TTL = %v in the last millisecond, expected 1s", ttl)
		}
		time.Sleep(2 * sweepInterval)
		expectStoredCounts(t, s, rowCount, 1, rowCount-1)

		testutil.RequireNoError(t, s.Insert(t.Context(), newTestRow("2", 0, 0)))
		if getRow(t, s, "k", "2").Exists() {
			t.Error("a delayed Insert recreated an expired row")
		}
		testutil.RequireNoError(t, s.CompareAndSwap(t.Context(), newTestRow("3", 0, 0)))

		testutil.RequireNoError(t, s.Close())
		options.Now = func() time.Time { return time.Now().Add(tombstoneRetention) }
		s = openStore(t, "/shard", options)
		time.Sleep(2 * sweepInterval)
		expectStoredCounts(t, s, 2, 2, 0)
	})
}

func TestRenewedRowKeepsOneExpiryEntry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := openStore(t, "/shard", Options{FS: vfs.NewMem()})
		for version := range int64(20) {
			testutil.RequireNoError(t, s.CompareAndSwap(t.Context(), newTestRow("", version, 3*time.Second)))
			time.Sleep(time.Duration(version%3) * time.Second)
			expectStoredCounts(t, s, 1, 1, 1)
		}
	})
}
