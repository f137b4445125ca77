package shard

import (
	"context"
	"iter"
)

// GroupByKey yields each run of consecutive rows that have the same Key.
func GroupByKey(rows []Row) iter.Seq[[]Row] {
	return func(yield func([]Row) bool) {
		start := 0
		for end := 1; end <= len(rows); end++ {
			if end < len(rows) && rows[end].Key == rows[start].Key {
				continue
			}
			if !yield(rows[start:end:end]) {
				return
			}
			start = end
		}
	}
}

// IterateRows yields all of key's rows within span, using span.Limit as the page
// size. It stops after yielding an error.
func IterateRows(ctx context.Context, store Store, key string, span Span) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		for {
			page, err := store.Range(ctx, key, span)
			if err != nil {
				yield(Row{}, err)
				return
			}
			for _, row := range page {
				if !yield(row, nil) {
					return
				}
			}
			if span.Limit == 0 || len(page) < span.Limit {
				return
			}
			lastKey := page[len(page)-1].ClusteringKey
			switch {
			case !span.Reverse:
				span.From = GetSuccessorKey(lastKey)
			case lastKey == "":
				return // nothing sorts before it, and an empty span.To would be unbounded
			default:
				span.To = lastKey
			}
		}
	}
}

// GetSuccessorKey returns the smallest key that sorts after clusteringKey.
func GetSuccessorKey(clusteringKey string) string { return clusteringKey + "\x00" }
