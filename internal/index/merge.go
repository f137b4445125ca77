package index

import (
	"cmp"
	"context"
	"maps"
	"math/bits"
	"slices"
	"time"

	"terse/internal/retry"
)

// Compaction is size-tiered. A tier is the runs whose sizes are within a factor of
// fanIn, and fanIn of them merge into one. So each time the index grows fourfold,
// a key is rewritten once, and a reader has one or two more runs to search.
const (
	fanIn         = 4
	firstTierSize = 16 << 10
	// mergeRetryDelay keeps a tier busy after a failure, so that an outage causes no retry loop.
	mergeRetryDelay = 30 * time.Second
)

func (r run) tier() int { return (bits.Len(uint(r.Size/firstTierSize)) + 1) / 2 }

// A mergeClaim reserves input runs for one writer, and names the run that it is writing.
type mergeClaim struct {
	Writer storageID   `json:"writer"`
	Inputs []storageID `json:"inputs"`
	Output storageID   `json:"output"`
}

// selectMergeInputs returns fanIn unclaimed runs of one tier that is not in busyTiers,
// or nil. It prefers the newest, which during an outage are not on the lost shard.
func (m *manifest) selectMergeInputs(busyTiers []int) []run {
	runsByTier := map[int][]run{}
	for _, r := range slices.Backward(m.Runs) {
		tier := r.tier()
		isClaimed := slices.ContainsFunc(m.Merges, func(claim mergeClaim) bool {
			return slices.Contains(claim.Inputs, r.ID)
		})
		if isClaimed || slices.Contains(busyTiers, tier) {
			continue
		}
		runsByTier[tier] = append(runsByTier[tier], r)
		if len(runsByTier[tier]) == fanIn {
			return runsByTier[tier]
		}
	}
	return nil
}

// startMerges starts a merge in each tier that needs one and has none on this
// node, so that small runs do not accumulate during a long merge.
func (x *Index) startMerges(ctx context.Context, m manifest) error {
	for {
		x.mu.Lock()
		busyTiers := slices.Collect(maps.Values(x.mergeTiers))
		x.mu.Unlock()
		if m.selectMergeInputs(busyTiers) == nil {
			return nil
		}
		claim := mergeClaim{Writer: x.currentLease().writer, Output: x.generateID("")}
		var inputs []run
		claimed, err := x.updateManifest(ctx, func(m *manifest) bool {
			inputs = m.selectMergeInputs(busyTiers)
			claim.Inputs = nil
			for _, r := range inputs {
				claim.Inputs = append(claim.Inputs, r.ID)
			}
			m.Merges = append(m.Merges, claim)
			return inputs != nil
		})
		if err != nil || inputs == nil {
			return err
		}
		x.mu.Lock()
		x.mergeTiers[claim.Output] = inputs[0].tier()
		x.mu.Unlock()
		x.workers.Go(func() { x.executeMerge(ctx, claimed, inputs, claim.Output) })
		m = claimed
	}
}

func (x *Index) executeMerge(ctx context.Context, m manifest, inputs []run, output storageID) {
	merged, err := x.writeMergedRun(ctx, m, inputs, output)
	if err == nil {
		_, err = x.updateManifest(ctx, func(m *manifest) bool {
			m.commitMerge(inputs, merged)
			return true
		})
	}
	if err != nil && ctx.Err() == nil {
		x.options.Log.Warn("index merge failed and will be retried", "error", err)
		_ = retry.Sleep(ctx, mergeRetryDelay) // a shutdown only shortens the delay
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	delete(x.mergeTiers, output)
}

func (x *Index) writeMergedRun(ctx context.Context, m manifest, inputs []run, output storageID) (run, error) {
	writer := x.newRunWriter(ctx, output)
	writer.run.OldestFlush = inputs[0].OldestFlush
	var cursors mergeIterator
	for _, r := range inputs {
		cursors = append(cursors, x.newCursor(r, m.RangeTombstones))
		writer.run.OldestFlush = min(writer.run.OldestFlush, r.OldestFlush)
		writer.run.NewestFlush = max(writer.run.NewestFlush, r.NewestFlush)
	}
	// A deletion is kept while its key may be in an older run.
	hasOlderRun := slices.ContainsFunc(m.Runs, func(r run) bool {
		return r.OldestFlush <= writer.run.NewestFlush && !slices.Contains(inputs, r)
	})

	var current mergedKey
	err := cursors.seek(ctx, []byte{0})
	for err == nil && writer.err == nil && len(cursors) > 0 {
		err = cursors.popLowest(ctx, &current)
		if !current.isDeleted || !current.isAdded && hasOlderRun {
			writer.addKey(current.key, current.isDeleted)
		}
	}
	writer.err = cmp.Or(writer.err, err)
	return writer.finishRun()
}

// commitMerge replaces inputs with merged. If the claim was released, merged becomes garbage instead.
func (m *manifest) commitMerge(inputs []run, merged run) {
	if !m.removeClaim(merged.ID) {
		m.addGarbageRun(merged.ID)
		return
	}
	removeMatching(&m.Runs, func(r run) bool { return slices.Contains(inputs, r) })
	for _, r := range inputs {
		m.addGarbageRun(r.ID)
	}
	if merged.Size > 0 {
		m.Runs = append(m.Runs, merged)
	}
	m.pruneRangeTombstones()
}

func (m *manifest) removeClaim(output storageID) (found bool) {
	return removeMatching(&m.Merges, func(claim mergeClaim) bool { return claim.Output == output })
}

func (x *Index) isMerging(output storageID) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	_, isRunning := x.mergeTiers[output]
	return isRunning
}

// releaseClaim frees the inputs of a merge that no node is running.
func (x *Index) releaseClaim(ctx context.Context, claim mergeClaim) error {
	_, err := x.updateManifest(ctx, func(m *manifest) bool {
		m.addGarbageRun(claim.Output)
		return m.removeClaim(claim.Output)
	})
	return err
}
