package index

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"
)

// A sortBuffer collects index keys from journals, and returns them in order.
type sortBuffer struct {
	items   []sortItem
	entries []byte
	scratch []sortItem
}

// A sortItem is an index key whose Entry is sortBuffer.entries[start:end]. It holds
// no pointer for the garbage collector to scan, and enough to decide most comparisons.
type sortItem struct {
	term       Term
	rank       uint64
	start, end uint32
	isDelete   bool
}

func (b *sortBuffer) addChange(term Term, c change) {
	if !bytes.HasSuffix(b.entries, c.entry) { // a posting's terms share one copy
		b.entries = append(b.entries, c.entry...)
	}
	if len(b.items) == cap(b.items) {
		b.items = slices.Grow(b.items, len(b.items)+1) // append grows a large slice in small steps
	}
	end := uint32(len(b.entries))
	b.items = append(b.items, sortItem{
		term:     term,
		rank:     binary.BigEndian.Uint64(c.entry),
		start:    end - uint32(len(c.entry)),
		end:      end,
		isDelete: c.isDelete,
	})
}

func (b *sortBuffer) compareItems(first, second sortItem) int {
	switch {
	case first.term != second.term:
		return cmp.Compare(first.term, second.term)
	case first.rank != second.rank:
		return cmp.Compare(first.rank, second.rank)
	}
	return bytes.Compare(b.entries[first.start:first.end], b.entries[second.start:second.end])
}

// maxBucketBits keeps sortItems' table of offsets at 256 KiB.
const maxBucketBits = 16

// sortItems is a bucket sort on the high bits of the term, which reverses the order
// within each bucket. Terms are hashes and most lists put the newest entry first, so
// a bucket is then small or nearly sorted.
func (b *sortBuffer) sortItems() {
	bucketBits := min(bits.Len(uint(len(b.items))), maxBucketBits)
	getBucket := func(item sortItem) Term { return item.term >> (8*termSize - bucketBits) }
	offsets := make([]int32, 1<<bucketBits+1)
	for _, item := range b.items {
		offsets[getBucket(item)]++
	}
	for bucket := range offsets[1:] {
		offsets[bucket+1] += offsets[bucket]
	}
	sorted := slices.Grow(b.scratch[:0], len(b.items))[:len(b.items)]
	for _, item := range b.items {
		bucket := getBucket(item)
		offsets[bucket]--
		sorted[offsets[bucket]] = item
	}
	for bucket := range offsets[1:] {
		slices.SortFunc(sorted[offsets[bucket]:offsets[bucket+1]], b.compareItems)
	}
	b.items, b.scratch = sorted, b.items
}

// drainKeys calls visit for each key in order, except keys that were both added and
// deleted, and empties the buffer. The key is valid only during the call.
func (b *sortBuffer) drainKeys(visit func(key []byte, isDelete bool)) {
	b.sortItems()
	var key []byte
	for rest := b.items; len(rest) > 0; {
		first := rest[0]
		rest = rest[1:]
		isCancelled := false
		for len(rest) > 0 && b.compareItems(first, rest[0]) == 0 {
			isCancelled = isCancelled || rest[0].isDelete != first.isDelete
			rest = rest[1:]
		}
		if !isCancelled {
			key = binary.BigEndian.AppendUint64(key[:0], uint64(first.term))
			key = append(key, b.entries[first.start:first.end]...)
			visit(key, first.isDelete)
		}
	}
	b.reset()
}

func (b *sortBuffer) reset() {
	b.items = b.items[:0]
	b.entries = b.entries[:0]
}
