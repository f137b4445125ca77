package node

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// gcHeadroomBytes is the target growth of the heap between collections.
	gcHeadroomBytes = 40 << 20
	// minGCPercent keeps a large heap from being collected continuously.
	minGCPercent = 25
	// maxGCPercent bounds the overshoot when a small heap grows suddenly.
	maxGCPercent = 800
)

// PaceGC lets the heap grow by about gcHeadroomBytes between collections, until ctx ends.
//
// Go's default, to let the heap double, suits neither kind of node. The embedded
// store's buffers are large but contain no pointers, so doubling them only wastes
// memory. A cluster node's heap is so small that it would be collected constantly.
// PaceGC affects the whole process, so Open does not call it.
func PaceGC(ctx context.Context) {
	if ctx.Err() != nil {
		return
	}
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(samples)
	liveBytes := max(samples[0].Value.Uint64(), 1)
	debug.SetGCPercent(int(min(max(100*gcHeadroomBytes/liveBytes, minGCPercent), maxGCPercent)))
	runtime.AddCleanup(new(*byte), PaceGC, ctx) // runs after the next collection
}
