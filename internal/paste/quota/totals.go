package quota

import (
	"cmp"
	"slices"

	"terse/internal/wire"
)

// A total is the number of bytes in the page or group with the given index.
type total struct{ index, byteCount int64 }

// totals is a sparse array: it is sorted by index, and has no zero byteCount.
// Like append, add and set may modify the receiver and return the result.
type totals []total

func (t totals) findPosition(index int64) (position int, found bool) {
	return slices.BinarySearchFunc(t, index, func(element total, index int64) int {
		return cmp.Compare(element.index, index)
	})
}

func (t totals) add(index, byteCount int64) totals {
	if position, found := t.findPosition(index); found {
		t[position].byteCount += byteCount
		return t
	}
	return t.set(index, byteCount)
}

func (t totals) set(index, byteCount int64) totals {
	position, found := t.findPosition(index)
	if found {
		t = slices.Delete(t, position, position+1)
	}
	if byteCount > 0 {
		t = slices.Insert(t, position, total{index, byteCount})
	}
	return t
}

func (t totals) sumBelow(endIndex int64) (byteCount int64) {
	for _, element := range t {
		if element.index < endIndex {
			byteCount += element.byteCount
		}
	}
	return byteCount
}

func (t totals) appendTo(value []byte) []byte {
	var list []byte
	for _, element := range t {
		list = wire.AppendInt(list, element.index)
		list = wire.AppendInt(list, element.byteCount)
	}
	return wire.AppendBytes(value, list)
}

func readTotals(fields *wire.Reader) totals {
	var t totals
	list := wire.NewReader(fields.Bytes())
	for list.HasMore() {
		t = append(t, total{index: list.Int(), byteCount: list.Int()})
	}
	return t
}
