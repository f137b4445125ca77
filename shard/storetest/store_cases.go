package storetest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"terse/internal/testutil"
	"terse/shard"
)

// edgeCaseStrings are sorted strings that an incorrect key encoding would confuse or reorder.
var edgeCaseStrings = []string{
	"", "\x00", "\x00\x00", "\x00\xff", "\x01", "a", "a\x00", "ab", "\x7f", "\x80", "\xff", "\xff\xff",
}

func testAbsentRow(f fixture) {
	f.expectAbsent("")
	f.expectRange(f.key, shard.Span{})
	f.insert()
	f.delete()
	f.delete("never written")
	f.compareAndSwap(f.get(f.key, "sub"))
	f.expectRow(f.newRow("sub", "", 1))
}

func testBinaryKeys(f fixture) {
	rows := map[string][]shard.Row{}
	for _, suffix := range append(edgeCaseStrings, strings.Repeat("k", 1000)) {
		key := f.key + suffix
		for _, clusteringKey := range edgeCaseStrings {
			value := fmt.Appendf(nil, "%q %q", suffix, clusteringKey)
			rows[key] = append(rows[key], shard.Row{Key: key, ClusteringKey: clusteringKey, Value: value, Version: 1})
		}
		f.insert(rows[key]...)
	}
	for key, expected := range rows {
		f.expectRange(key, shard.Span{}, expected...)
		f.expectRange(key, shard.Span{Reverse: true, Limit: 1}, expected[len(expected)-1])
		for _, row := range expected {
			f.expectRow(row)
		}
	}
}

func testValueSizes(f fixture) {
	largest := make([]byte, shard.MaxValueSize)
	_, _ = rand.Read(largest) // never fails
	for i, value := range [][]byte{nil, {}, {0}, largest} {
		row := shard.Row{Key: f.key + strconv.Itoa(i), Value: value, Version: 1}
		f.insert(row)
		f.expectRow(row)
		f.compareAndSwap(row)
		row.Version++
		f.expectRange(row.Key, shard.Span{}, row)
		testutil.RequireNoError(f, f.store.Delete(f.Context(), row.Key, ""))
	}
}

func testValuesAreCopied(f fixture) {
	row := f.newRow("", "value", 1)
	f.insert(row)
	clear(row.Value)
	clear(f.get(f.key, "").Value)
	f.expectRow(f.newRow("", "value", 1))
}

func testSpans(f fixture) {
	empty := f.newRow("", "0", 1)
	rowB := f.newRow("b", "1", 1)
	rowD := f.newRow("d", "2", 1)
	rowF := f.newRow("f", "3", 1)
	f.insert(rowF, empty, f.newRow("c", "deleted", 1), rowD, rowB)
	f.delete("c")
	for span, expected := range map[shard.Span][]shard.Row{
		{}:                                  {empty, rowB, rowD, rowF},
		{Reverse: true}:                     {rowF, rowD, rowB, empty},
		{From: "b", To: "f"}:                {rowB, rowD},
		{From: "b", To: "f", Reverse: true}: {rowD, rowB},
		{From: shard.GetSuccessorKey("b")}:  {rowD, rowF},
		{To: shard.GetSuccessorKey("")}:     {empty},
		{Limit: 3}:                          {empty, rowB, rowD},
		{Limit: 9, From: "e"}:               {rowF},
		{Limit: 2, To: "e", Reverse: true}:  {rowD, rowB},
		{From: "d", To: "d"}:                nil,
		{From: "f", To: "b"}:                nil,
		{From: "f", To: "b", Reverse: true}: nil,
		{From: "g"}:                         nil,
	} {
		f.expectRange(f.key, span, expected...)
	}
}

func testLargeBatch(f fixture) {
	var samePartition, ownPartitions []shard.Row
	var clusteringKeys []string
	for i := range 6000 { // more than a driver's page
		clusteringKeys = append(clusteringKeys, fmt.Sprintf("%04d", i))
		samePartition = append(samePartition, f.newRow(clusteringKeys[i], "value", 1))
	}
	for i := range 100 {
		key := f.key + clusteringKeys[i]
		ownPartitions = append(ownPartitions, shard.Row{Key: key, Value: make([]byte, 3000), Version: 1})
	}
	f.insert(append(ownPartitions, samePartition...)...)
	f.expectRange(f.key, shard.Span{}, samePartition...)
	for _, row := range ownPartitions {
		f.expectRow(row)
	}
	f.delete(clusteringKeys[:200]...)
	f.expectRange(f.key, shard.Span{Limit: 5500}, samePartition[200:5700]...)
}

func testInsertVersions(f fixture) {
	f.insert(f.newRow("", "one", 0))
	f.insert(f.newRow("", "one", 1))
	f.expectRow(f.newRow("", "one", 1))
	f.insert(f.newRow("", "a high one", 1<<32))
	f.insert(f.newRow("", "two", 2), f.newRow("", "one", 0))
	f.expectRow(f.newRow("", "a high one", 1<<32))

	f.insert(f.newRow("batch", "two", 2), f.newRow("batch", "three", 3), f.newRow("batch", "z", 1))
	f.expectRow(f.newRow("batch", "three", 3))
}

func testLateInserts(f fixture) {
	f.insert(f.newRow("edited", "late", 1), f.newRow("deleted", "late", 1))
	f.compareAndSwap(f.newRow("edited", "edit", 1))
	f.compareAndSwap(f.newRow("swapped first", "edit", 0))
	f.delete("deleted", "deleted first")
	for _, version := range []int64{1, 2, 1000} {
		for _, clusteringKey := range []string{"edited", "swapped first", "deleted", "deleted first"} {
			f.insert(f.newRow(clusteringKey, "late", version))
		}
		f.expectRange(f.key, shard.Span{}, f.newRow("edited", "edit", 2), f.newRow("swapped first", "edit", 1))
	}
	f.expectAbsent("deleted")
}

func testCompareAndSwapVersions(f fixture) {
	f.expectConflict(f.newRow("", "too new", 1))
	f.expectAbsent("")
	f.compareAndSwap(f.newRow("", "one", 0))
	f.compareAndSwap(f.newRow("", "two", 1))
	for _, version := range []int64{0, 1, 3} {
		f.expectConflict(f.newRow("", "wrong", version))
	}
	f.expectRow(f.newRow("", "two", 2))
	f.delete("")
	f.expectConflict(f.newRow("", "revived", 2))
	f.expectAbsent("")

	f.insert(f.newRow("copied", "seven", 7))
	f.expectConflict(f.newRow("copied", "wrong", 0))
	f.compareAndSwap(f.newRow("copied", "eight", 7))
	f.expectRow(f.newRow("copied", "eight", 8))
}

// testConcurrentCompareAndSwap allows a contended call to have an unknown outcome, but only one to succeed.
func testConcurrentCompareAndSwap(f fixture) {
	for version := range int64(10) {
		results := make([]error, 8)
		var writers sync.WaitGroup
		for i := range results {
			row := f.newRow("", strconv.Itoa(i), version)
			writers.Go(func() { results[i] = f.store.CompareAndSwap(f.Context(), row) })
		}
		writers.Wait()
		stored := f.get(f.key, "")
		f.expectEqual(version+1, stored.Version)
		for i, err := range results {
			if errors.Is(err, shard.ErrUnavailable) {
				continue
			}
			won := string(stored.Value) == strconv.Itoa(i)
			if won && err != nil || !won && !errors.Is(err, shard.ErrConflict) {
				f.Fatalf("writer %d received %v, and writer %s's value is stored", i, err, stored.Value)
			}
		}
	}
}

func testDeleteDuringCompareAndSwap(f fixture) {
	for i := range 20 {
		row := f.newRow(strconv.Itoa(i), "value", 1)
		f.insert(row)
		swapped := make(chan error, 1)
		go func() { swapped <- f.store.CompareAndSwap(f.Context(), row) }()
		f.delete(row.ClusteringKey)
		if err := <-swapped; !errors.Is(err, shard.ErrConflict) {
			testutil.RequireNoError(f, err)
		}
		f.expectAbsent(row.ClusteringKey)
	}
}

func withTTL(row shard.Row, ttl time.Duration) shard.Row {
	row.TTL = ttl
	return row
}

func testRemainingTTL(f fixture) {
	expectTTL := func(expected time.Duration) {
		f.Helper()
		rows, err := f.store.Range(f.Context(), f.key, shard.Span{})
		testutil.RequireNoError(f, err)
		f.expectEqual(1, len(rows))
		for _, actual := range []time.Duration{rows[0].TTL, f.get(f.key, "").TTL} {
			if actual > expected || actual < expected-time.Minute || actual%time.Second != 0 {
				f.Fatalf("TTL is %v, expected whole seconds just under %v", actual, expected)
			}
		}
	}
	f.insert(withTTL(f.newRow("", "value", 1), time.Hour))
	expectTTL(time.Hour)
	f.compareAndSwap(withTTL(f.newRow("", "value", 1), 400*24*time.Hour-time.Millisecond))
	expectTTL(400 * 24 * time.Hour)
	f.compareAndSwap(f.newRow("", "value", 2))
	expectTTL(0)
}

// testExpiry uses real time, because a server's clock cannot be injected.
func testExpiry(f fixture) {
	const ttl = 3 * time.Second
	// The row "kept" must lose its TTL before it expires. If the machine is too slow, use a new key.
	for {
		start := time.Now()
		f.insert(withTTL(f.newRow("kept", "value", 1), ttl))
		err := f.store.CompareAndSwap(f.Context(), f.newRow("kept", "permanent", 1))
		if !errors.Is(err, shard.ErrConflict) || time.Since(start) < ttl {
			testutil.RequireNoError(f, err)
			break
		}
		f.key = newKey()
	}
	f.insert(withTTL(f.newRow("inserted", "two", 2), time.Second), f.newRow("freed", "value", 1))
	f.compareAndSwap(withTTL(f.newRow("freed", "expiring", 1), time.Millisecond)) // must round up: 0 means no TTL
	f.insert(withTTL(f.newRow("last", "value", 1), ttl))
	const maxExpiryDelay = 7 * time.Second
	deadline := time.Now().Add(ttl + maxExpiryDelay)
	testutil.WaitUntil(f, "the last row has expired", func() bool {
		isOverdue := time.Now().After(deadline) // before the read, so that a slow read cannot fail the test
		exists := f.get(f.key, "last").Exists()
		if exists && isOverdue {
			f.Fatalf("a row still exists %v after its TTL of %v ended", maxExpiryDelay, ttl)
		}
		return !exists
	})
	f.insert(f.newRow("inserted", "one", 1), f.newRow("inserted", "two", 2), f.newRow("freed", "value", 1))
	f.expectAbsent("inserted")
	f.expectRange(f.key, shard.Span{Limit: 1}, f.newRow("kept", "permanent", 2))

	f.insert(f.newRow("inserted", "three", 3))
	f.expectRow(f.newRow("inserted", "three", 3))
	f.expectConflict(f.newRow("freed", "stale", 2))
	f.compareAndSwap(f.newRow("freed", "reused", 0))
	f.expectRow(f.newRow("freed", "reused", 1))
}

func testCancelledContext(f fixture) {
	ctx, cancel := context.WithCancel(f.Context())
	cancel()
	_, getErr := f.store.Get(ctx, f.key, "")
	_, rangeErr := f.store.Range(ctx, f.key, shard.Span{})
	for op, err := range map[Op]error{
		Get:            getErr,
		Range:          rangeErr,
		Insert:         f.store.Insert(ctx, f.newRow("a", "", 1)),
		CompareAndSwap: f.store.CompareAndSwap(ctx, f.newRow("b", "", 0)),
		Delete:         f.store.Delete(ctx, f.key, "c"),
	} {
		if !errors.Is(err, shard.ErrUnavailable) {
			f.Errorf("%s returned %v, expected ErrUnavailable", op, err)
		}
	}
}
