package link

import (
	"context"
	"time"

	"terse/internal/batch"
	"terse/internal/concurrency"
	"terse/internal/link/internal/record"
	"terse/internal/retrytoken"
	"terse/shard"
)

const (
	// maxUseFlushesPerLink is 1 because concurrent swaps of one row would only conflict.
	maxUseFlushesPerLink = 1
	// maxUseBatchSize is large because a batch of any size costs one swap.
	maxUseBatchSize = 1 << 16
)

// A useBatcher lets the concurrent visits of a strict link share one compare-and-swap of its use count.
type useBatcher struct {
	store             shard.Store
	batchersBySubject *concurrency.Keyed[*batch.Batcher[*useRequest]]
}

// A useRequest is one visit's request for a use.
type useRequest struct {
	limit      int64 // 0 for none
	retryToken retrytoken.Digest
	now        time.Time
	outcome    record.UseOutcome // set by flushRequests
}

func newUseBatcher(store shard.Store) *useBatcher {
	b := &useBatcher{store: store}
	b.batchersBySubject = concurrency.NewKeyed(func(subject string) *batch.Batcher[*useRequest] {
		return batch.New(maxUseFlushesPerLink, maxUseBatchSize, func(requests []*useRequest) error {
			return b.flushRequests(subject, requests)
		})
	})
	return b
}

// consumeUse decides request and stores the use. If the result of the swap is unknown,
// the whole batch is denied, so a link never admits more visits than its limit.
func (b *useBatcher) consumeUse(subject string, request *useRequest) (record.UseOutcome, error) {
	batcher := b.batchersBySubject.Retain(subject)
	defer b.batchersBySubject.Release(subject)
	if err := batcher.Submit(request); err != nil {
		return record.UseDenied, err
	}
	return request.outcome, nil
}

func (b *useBatcher) flushRequests(subject string, requests []*useRequest) error {
	ctx, cancel := context.WithTimeout(context.Background(), operationTimeout)
	defer cancel()
	_, err := shard.Update(ctx, b.store, record.FormatUsesKey(subject), "", func(row *shard.Row) error {
		uses, err := record.DecodeUses(*row, requests[0].now)
		if err != nil {
			return err
		}
		isChanged := false
		for _, request := range requests {
			request.outcome = uses.DecideUse(request.limit, request.retryToken)
			if request.outcome == record.UseGranted {
				uses.AddUse(request.limit, request.retryToken, request.now)
				isChanged = true
			}
		}
		if !isChanged {
			return shard.ErrUnchanged
		}
		row.Value = uses.Encode()
		return nil
	})
	return err
}
