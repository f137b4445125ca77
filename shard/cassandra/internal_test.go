package cassandra

import (
	"bytes"
	"strconv"
	"testing"
	"testing/synctest"

	"pgregory.net/rapid"

	"terse/shard"
)

func TestPlanBatchesKeepsRowsWithinLimits(t *testing.T) {
	value := make([]byte, shard.MaxValueSize)
	sizes := rapid.SampledFrom([]int{0, 100, 100, 100, 3000, 256 << 10, shard.MaxValueSize})
	rapid.Check(t, func(t *rapid.T) {
		keyCount := rapid.IntRange(1, 400).Draw(t, "keys")
		rows := make([]shard.Row, rapid.IntRange(0, 600).Draw(t, "rows"))
		for i := range rows {
			rows[i] = shard.Row{
				Key:           strconv.Itoa(i % keyCount),
				ClusteringKey: strconv.Itoa(i),
				Value:         value[:sizes.Draw(t, "size")],
			}
		}
		clusteringKeys := map[string]bool{}
		rowCount := 0
		for _, batch := range planBatches(rows) {
			partitions := map[string]bool{}
			for _, row := range batch {
				partitions[row.Key] = true
				clusteringKeys[row.ClusteringKey] = true
			}
			rowCount += len(batch)
			size := estimateSize(batch...)
			isTooLarge := len(batch) > 1 && size > maxBatchBytes || len(partitions) > 1 && size > maxMergedBytes
			if len(batch) == 0 || len(batch) > maxBatchRows || len(partitions) > maxMergedPartitions || isTooLarge {
				t.Fatalf("a batch has %d rows, %d partitions and %d bytes", len(batch), len(partitions), size)
			}
		}
		if rowCount != len(rows) || len(clusteringKeys) != len(rows) {
			t.Fatalf("the batches have %d rows, %d distinct; expected %d", rowCount, len(clusteringKeys), len(rows))
		}
	})
}

func TestPartitionLocksSkipCertainConflicts(t *testing.T) {
	sameRow := func(int) shard.Row { return shard.Row{} }
	for name, test := range map[string]struct {
		result               error
		newRow               func(caller int) shard.Row
		expectedTransactions int
	}{
		// The first transaction started before the other callers arrived, so it decides nothing for them.
		"same condition":  {shard.ErrConflict, sameRow, 2},
		"unknown outcome": {shard.ErrUnavailable, sameRow, 10},
		"other rows":      {nil, func(i int) shard.Row { return shard.Row{ClusteringKey: strconv.Itoa(i)} }, 10},
		"other versions":  {nil, func(i int) shard.Row { return shard.Row{Version: int64(i)} }, 10},
	} {
		synctest.Test(t, func(t *testing.T) {
			locks := newPartitionLocks()
			release := make(chan struct{})
			transactionCount := 0
			for caller := range 10 {
				go func() {
					_ = locks.runTransaction(t.Context(), test.newRow(caller), func() error {
						<-release
						transactionCount++
						return test.result
					})
				}()
				synctest.Wait()
			}
			close(release)
			synctest.Wait()
			if transactionCount != test.expectedTransactions || locks.byKey.Len() > 0 {
				t.Errorf("%s: %d transactions ran and %d locks remain, expected %d and 0",
					name, transactionCount, locks.byKey.Len(), test.expectedTransactions)
			}
		})
	}
}

func FuzzCursor(f *testing.F) {
	f.Add(scanPosition{token: -5, key: "key", clusteringKey: "sub", windowShift: 4}.encode())
	f.Add([]byte("short"))
	f.Fuzz(func(t *testing.T, cursor []byte) {
		position, err := decodePosition(cursor)
		if err != nil || len(cursor) == 0 {
			return
		}
		if !bytes.Equal(position.encode(), cursor) || position.getWindowEnd() < position.token {
			t.Errorf("%x decodes to %+v", cursor, position)
		}
	})
}
