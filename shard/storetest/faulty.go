package storetest

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"terse/shard"
)

// An Op names a method of shard.Backend.
type Op string

// The methods that can be counted and made to fail.
const (
	Get            Op = "Get"
	Range          Op = "Range"
	Insert         Op = "Insert"
	CompareAndSwap Op = "Swap"
	Delete         Op = "Delete"
	Scan           Op = "Scan"
)

// ErrInjected is the error of an injected fault.
var ErrInjected = fmt.Errorf("%w: injected fault", shard.ErrUnavailable)

// A Match selects calls. Its zero value selects them all.
type Match struct {
	Op Op
	// Prefix must be a prefix of the call's key or, for Insert, of any row's key.
	Prefix string
	// Skip is the number of matching calls that pass before the fault starts.
	Skip int
	// Times is the number of calls that the fault affects. 0 means unlimited.
	Times int
}

// A Fault intercepts a call. It may call apply to run the call on the wrapped store.
type Fault func(ctx context.Context, apply func() error) error

type rule struct {
	Match
	fault      Fault
	matchCount int
}

// Faulty is a store whose calls a test can count, fail and pause.
type Faulty struct {
	inner shard.Store

	mu         sync.Mutex
	rules      []*rule
	callCounts map[Op]int
}

var _ shard.Backend = (*Faulty)(nil)

// NewFaulty wraps store. Scan and Close need it to be a shard.Backend.
func NewFaulty(store shard.Store) *Faulty {
	return &Faulty{inner: store, callCounts: map[Op]int{}}
}

// Inject passes matching calls to fault, until the faults are cleared. The earliest rule that applies wins.
func (f *Faulty) Inject(match Match, fault Fault) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.rules = append(f.rules, &rule{Match: match, fault: fault})
}

// Fail makes matching calls fail without effect.
func (f *Faulty) Fail(match Match) {
	f.Inject(match, func(context.Context, func() error) error { return ErrInjected })
}

// DropResponse makes matching calls take effect and then fail.
func (f *Faulty) DropResponse(match Match) {
	f.Inject(match, func(_ context.Context, apply func() error) error {
		_ = apply() // this result is dropped
		return ErrInjected
	})
}

// Pause blocks matching calls, before they take effect, until resume is called or
// their context ends. reached is closed when the first one arrives.
func (f *Faulty) Pause(match Match) (reached <-chan struct{}, resume func()) {
	arrived := make(chan struct{})
	resumed := make(chan struct{})
	signalArrival := sync.OnceFunc(func() { close(arrived) })
	f.Inject(match, func(ctx context.Context, apply func() error) error {
		signalArrival()
		select {
		case <-resumed:
			return apply()
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", ErrInjected, ctx.Err())
		}
	})
	return arrived, sync.OnceFunc(func() { close(resumed) })
}

// ClearFaults removes every fault. Paused calls stay paused.
func (f *Faulty) ClearFaults() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.rules = nil
}

// CountCalls returns the number of calls of ops so far, or of all calls if ops is empty.
func (f *Faulty) CountCalls(ops ...Op) (total int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for op, count := range f.callCounts {
		if len(ops) == 0 || slices.Contains(ops, op) {
			total += count
		}
	}
	return total
}

// selectFault counts a call, and returns the fault of the first rule that applies, or a pass-through.
func (f *Faulty) selectFault(op Op, keys []string) Fault {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.callCounts[op]++
	for _, r := range f.rules {
		hasPrefix := func(key string) bool { return strings.HasPrefix(key, r.Prefix) }
		if r.Op != "" && r.Op != op || !slices.ContainsFunc(keys, hasPrefix) {
			continue
		}
		r.matchCount++
		if r.matchCount > r.Skip && (r.Times == 0 || r.matchCount <= r.Skip+r.Times) {
			return r.fault
		}
	}
	return func(_ context.Context, apply func() error) error { return apply() }
}

// Get implements shard.Store.
func (f *Faulty) Get(ctx context.Context, key, clusteringKey string) (row shard.Row, err error) {
	err = f.selectFault(Get, []string{key})(ctx, func() (err error) {
		row, err = f.inner.Get(ctx, key, clusteringKey)
		return err
	})
	if err != nil {
		return shard.Row{}, err
	}
	return row, nil
}

// Range implements shard.Store.
func (f *Faulty) Range(ctx context.Context, key string, span shard.Span) (rows []shard.Row, err error) {
	err = f.selectFault(Range, []string{key})(ctx, func() (err error) {
		rows, err = f.inner.Range(ctx, key, span)
		return err
	})
	if err != nil {
		return nil, err
	}
	return rows, nil
}

// Insert implements shard.Store.
func (f *Faulty) Insert(ctx context.Context, rows ...shard.Row) error {
	keys := make([]string, len(rows))
	for i, row := range rows {
		keys[i] = row.Key
	}
	return f.selectFault(Insert, keys)(ctx, func() error { return f.inner.Insert(ctx, rows...) })
}

// CompareAndSwap implements shard.Store.
func (f *Faulty) CompareAndSwap(ctx context.Context, row shard.Row) error {
	return f.selectFault(CompareAndSwap, []string{row.Key})(ctx, func() error {
		return f.inner.CompareAndSwap(ctx, row)
	})
}

// Delete implements shard.Store.
func (f *Faulty) Delete(ctx context.Context, key string, clusteringKeys ...string) error {
	return f.selectFault(Delete, []string{key})(ctx, func() error {
		return f.inner.Delete(ctx, key, clusteringKeys...)
	})
}

// Scan implements shard.Backend.
func (f *Faulty) Scan(ctx context.Context, cursor []byte, limit int) (rows []shard.Row, next []byte, err error) {
	err = f.selectFault(Scan, []string{""})(ctx, func() (err error) {
		rows, next, err = f.inner.(shard.Backend).Scan(ctx, cursor, limit)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	return rows, next, nil
}

// Close implements shard.Backend.
func (f *Faulty) Close() error { return f.inner.(shard.Backend).Close() }
