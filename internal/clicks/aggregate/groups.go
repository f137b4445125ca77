package aggregate

import "slices"

// Groups collects items under dense group IDs. After Sort, each group's items are
// contiguous and in insertion order. The zero value is empty.
type Groups[T any] struct {
	groupIDs []uint32
	items    []T
	sorted   []T
	bounds   []uint32 // group g is sorted[bounds[g]:bounds[g+1]]
}

// Add puts item into a group.
func (g *Groups[T]) Add(group uint32, item T) {
	g.groupIDs = append(g.groupIDs, group)
	g.items = append(g.items, item)
}

// AddAll puts each item into the group at the same index.
func (g *Groups[T]) AddAll(groups []uint32, items []T) {
	g.groupIDs = append(g.groupIDs, groups...)
	g.items = append(g.items, items...)
}

// Len returns the number of items.
func (g *Groups[T]) Len() int { return len(g.items) }

// Sort prepares Get for the group IDs below count, with a counting sort.
func (g *Groups[T]) Sort(count int) {
	g.bounds = append(g.bounds[:0], make([]uint32, count+2)...)
	for _, group := range g.groupIDs {
		g.bounds[group+2]++
	}
	for i := 2; i < len(g.bounds); i++ {
		g.bounds[i] += g.bounds[i-1]
	}
	g.sorted = slices.Grow(g.sorted[:0], len(g.items))[:len(g.items)]
	next := g.bounds[1:] // filling a group moves its start to its end
	for i, group := range g.groupIDs {
		g.sorted[next[group]] = g.items[i]
		next[group]++
	}
}

// Get returns the items of one group.
func (g *Groups[T]) Get(group uint32) []T { return g.sorted[g.bounds[group]:g.bounds[group+1]] }

// Reset empties every group.
func (g *Groups[T]) Reset() {
	g.groupIDs = ReuseBuffer(g.groupIDs)
	g.items = ReuseBuffer(g.items)
	g.sorted = ReuseBuffer(g.sorted)
	g.bounds = ReuseBuffer(g.bounds)
}

// A buffer is released if its capacity exceeds both alwaysRetainedCapacity and
// maxCapacityRatio times its last length. That frees the memory of a burst.
const (
	alwaysRetainedCapacity = 4096
	maxCapacityRatio       = 16
)

// ReuseBuffer returns buffer with length 0, or nil if it should be released.
func ReuseBuffer[T any](buffer []T) []T {
	if cap(buffer) > max(alwaysRetainedCapacity, maxCapacityRatio*len(buffer)) {
		return nil
	}
	return buffer[:0]
}
