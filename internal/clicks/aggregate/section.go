package aggregate

import (
	"encoding/binary"

	"terse/internal/wire"
)

// maxSectionSize is the size at which a Writer starts another section.
const maxSectionSize = 256 << 10

// A Writer encodes the sums of many links as sections. A batch is the
// concatenation of any number of sections:
//
//	section = bytes(bytes(label)...) bytes(entry...)
//	entry   = bytes(subject) bytes(clicks share...)
//	share   = 2*index            all the clicks have the section's label at index
//	        | 2*index+1 count    only count of them do
//
// Every Add between two calls of Take must be given the same Sum. The zero
// value is ready to use.
type Writer struct {
	sections        [][]byte
	labels          []byte
	entries         []byte
	body            []byte
	sectionLabelIDs []uint32 // the Sum's IDs of the labels in this section
	indexByLabelID  []uint32 // the label's index in this section plus one, or 0
}

// Add appends an entry for one link.
func (w *Writer) Add(subject []byte, sum *Sum) {
	if missing := len(sum.counts) - len(w.indexByLabelID); missing > 0 {
		w.indexByLabelID = append(w.indexByLabelID, make([]uint32, missing)...)
	}
	body := wire.AppendInt(w.body[:0], sum.Clicks)
	for _, id := range sum.usedIDs {
		if w.indexByLabelID[id] == 0 {
			w.labels = wire.AppendBytes(w.labels, sum.getLabel(id))
			w.sectionLabelIDs = append(w.sectionLabelIDs, id)
			w.indexByLabelID[id] = uint32(len(w.sectionLabelIDs))
		}
		share := 2 * uint64(w.indexByLabelID[id]-1)
		if count := sum.counts[id]; count == sum.Clicks {
			body = wire.AppendInt(body, share)
		} else {
			body = wire.AppendInt(wire.AppendInt(body, share+1), count)
		}
	}
	w.body = body
	w.entries = wire.AppendBytes(wire.AppendBytes(w.entries, subject), body)
	if len(w.labels)+len(w.entries) >= maxSectionSize {
		w.endSection()
	}
}

// Take returns the sections written since it was last called.
func (w *Writer) Take() [][]byte {
	if len(w.entries) > 0 {
		w.endSection()
	}
	sections := w.sections
	w.sections = nil
	return sections
}

func (w *Writer) endSection() {
	section := make([]byte, 0, len(w.labels)+len(w.entries)+2*binary.MaxVarintLen32)
	w.sections = append(w.sections, wire.AppendBytes(wire.AppendBytes(section, w.labels), w.entries))
	for _, id := range w.sectionLabelIDs {
		w.indexByLabelID[id] = 0
	}
	w.labels = w.labels[:0]
	w.entries = w.entries[:0]
	w.sectionLabelIDs = w.sectionLabelIDs[:0]
}
