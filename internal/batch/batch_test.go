package batch_test

import (
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"terse/internal/batch"
)

func TestSubmitSharesBatchAndResult(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var batches [][]int
		release := make(chan struct{})
		failure := errors.New("failed")
		batcher := batch.New(1, 3, func(items []int) error {
			batches = append(batches, items)
			<-release
			if slices.Contains(items, 2) {
				return failure
			}
			return nil
		})
		calls := [][]int{{1}, {2}, {3, 4}, {5}, {6, 7, 8, 9}}
		results := make([]error, len(calls))
		for i, items := range calls {
			go func() { results[i] = batcher.Submit(items...) }()
			synctest.Wait()
		}
		if len(batches) != 1 {
			t.Errorf("%d flushes are running, expected 1", len(batches))
		}
		close(release)
		synctest.Wait()

		slices.SortFunc(batches, slices.Compare)
		expected := [][]int{{1}, {2, 3, 4}, {5}, {6, 7, 8, 9}}
		if !slices.EqualFunc(batches, expected, slices.Equal) {
			t.Errorf("batches = %v, expected %v", batches, expected)
		}
		if expected := []error{nil, failure, failure, nil, nil}; !slices.Equal(results, expected) {
			t.Errorf("results = %v, expected %v", results, expected)
		}
	})
}

func TestSubmitFlushesEachItemOnce(t *testing.T) {
	flushes := make([]int, 2000)
	batcher := batch.New(4, 16, func(items []int) error {
		for _, item := range items {
			flushes[item]++
		}
		return nil
	})
	var callers sync.WaitGroup
	for item := range flushes {
		callers.Go(func() {
			if err := batcher.Submit(item); err != nil || flushes[item] != 1 {
				t.Errorf("item %d: %d flushes, %v", item, flushes[item], err)
			}
		})
	}
	callers.Wait()
}

func TestFlushPanicFailsBatchAndReleasesSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		batcher := batch.New(1, 10, func(items []int) error {
			<-release
			if len(items) > 1 {
				panic("flush")
			}
			return nil
		})
		results := make([]error, 3)
		for i := range results {
			go func() {
				defer func() { _ = recover() }()
				results[i] = batcher.Submit(i)
			}()
			synctest.Wait()
		}
		close(release)
		synctest.Wait()
		if results[2] == nil {
			t.Error("Submit returned nil although its batch's flush panicked")
		}
		if err := batcher.Submit(3); err != nil {
			t.Error(err)
		}
	})
}
