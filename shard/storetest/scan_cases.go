package storetest

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"terse/internal/testutil"
	"terse/shard"
)

// scanLimit is the limit passed to Scan.
const scanLimit = 50

// A rowAddress is a row's key and clustering key.
type rowAddress [2]string

// scanFixtureRows scans backend and returns the rows under f.key. It calls
// betweenPages after each page that had such a row.
func scanFixtureRows(f fixture, backend shard.Backend, betweenPages func()) map[rowAddress]shard.Row {
	f.Helper()
	found := map[rowAddress]shard.Row{}
	var cursor []byte
	for {
		rows, next, err := backend.Scan(f.Context(), cursor, scanLimit)
		testutil.RequireNoError(f, err)
		if len(rows) > 2*scanLimit {
			f.Fatalf("a page has %d rows, expected about %d", len(rows), scanLimit)
		}
		previousCount := len(found)
		for _, row := range rows {
			if strings.HasPrefix(row.Key, f.key) {
				found[rowAddress{row.Key, row.ClusteringKey}] = row
			}
		}
		cursor = slices.Clone(next)
		if len(cursor) == 0 {
			return found
		}
		if len(found) > previousCount {
			betweenPages()
		}
	}
}

// insertScanRows inserts one key that spans several pages, and many keys with one row each.
func insertScanRows(f fixture) map[rowAddress]shard.Row {
	var rows []shard.Row
	for i := range 3 * scanLimit {
		n := strconv.Itoa(i)
		rows = append(rows, f.newRow(n, n, int64(i+1)))
		rows = append(rows, shard.Row{Key: f.key + "\xff" + n, Value: []byte(n), Version: 1})
	}
	f.insert(rows...)
	expected := map[rowAddress]shard.Row{}
	for _, row := range rows {
		expected[rowAddress{row.Key, row.ClusteringKey}] = row
	}
	return expected
}

func testScanReturnsLiveRows(f fixture, backend shard.Backend) {
	expected := insertScanRows(f)
	f.delete("7")
	delete(expected, rowAddress{f.key, "7"})
	f.compareAndSwap(withTTL(f.newRow("0", "edit", 1), time.Hour))
	edited := rowAddress{f.key, "0"}

	actual := scanFixtureRows(f, backend, func() {})
	ttl := actual[edited].TTL
	if ttl > time.Hour || ttl < 50*time.Minute {
		f.Errorf("TTL is %v, expected just under an hour", ttl)
	}
	expected[edited] = withTTL(f.newRow("0", "edit", 2), ttl)
	f.expectEqual(expected, actual)
}

func testScanDuringWrites(f fixture, backend shard.Backend) {
	expected := insertScanRows(f)
	pageCount := 0
	actual := scanFixtureRows(f, backend, func() {
		pageCount++
		if pageCount > 10 {
			return
		}
		deletedKey := strconv.Itoa(pageCount * 13)
		f.delete(deletedKey)
		delete(expected, rowAddress{f.key, deletedKey})
		f.insert(f.newRow(deletedKey+" new", "", 1), shard.Row{Key: f.key + deletedKey})
	})
	for address, row := range expected {
		f.expectEqual(row, actual[address])
	}
}
