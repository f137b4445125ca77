package shard_test

import (
	"slices"
	"testing"

	"terse/internal/testutil"
	"terse/shard"
	"terse/shard/storetest"
)

func TestIterateRowsPagesInBothDirections(t *testing.T) {
	store := storetest.NewEmbedded(t)
	expected := []string{"", "\x00", "a", "a\x00", "b", "\xff"}
	for _, clusteringKey := range expected {
		testutil.RequireNoError(t, store.Insert(t.Context(), shard.Row{Key: "k", ClusteringKey: clusteringKey}))
	}
	for _, reverse := range []bool{false, true} {
		for limit := range len(expected) + 2 {
			span := shard.Span{Limit: limit, Reverse: reverse}
			var actual []string
			for row, err := range shard.IterateRows(t.Context(), store, "k", span) {
				if err != nil || len(actual) > len(expected) {
					t.Fatalf("span %+v: error %v after %q", span, err, actual)
				}
				actual = append(actual, row.ClusteringKey)
			}
			if !slices.Equal(actual, expected) {
				t.Errorf("span %+v: got %q, expected %q", span, actual, expected)
			}
		}
		slices.Reverse(expected)
	}
}
