package aggregate

import (
	"bytes"
	"cmp"
	"iter"
	"slices"

	"terse/internal/wire"
)

// The number of labels of each unbounded kind that LimitLabels keeps.
const (
	MaxHours     = 48
	MaxReferrers = 100
)

// A Sum accumulates the clicks of one link at a time. It interns labels, and
// their IDs stay valid across Reset, so that Add is an array increment. The same
// additions in the same order encode to the same bytes. The zero value is empty.
type Sum struct {
	Clicks uint64

	labels  Interner
	counts  []uint64 // by label ID
	usedIDs []uint32 // the labels with a count, in order of first use
	ranked  []uint32 // scratch for selectOverflow
}

// InternLabel returns the ID of label.
func (s *Sum) InternLabel(label Label) uint32 {
	id := s.labels.Add(label)
	if int(id) == len(s.counts) {
		s.counts = append(s.counts, 0)
	}
	return id
}

// Add adds n, which must be positive, to the count of the label with the given ID.
func (s *Sum) Add(id uint32, n uint64) {
	if s.counts[id] == 0 {
		s.usedIDs = append(s.usedIDs, id)
	}
	s.counts[id] += n
}

// Reset clears the counts for the next link.
func (s *Sum) Reset() {
	for _, id := range s.usedIDs {
		s.counts[id] = 0
	}
	s.Clicks = 0
	s.usedIDs = s.usedIDs[:0]
}

// Labels yields each label with its count.
func (s *Sum) Labels() iter.Seq2[Label, uint64] {
	return func(yield func(Label, uint64) bool) {
		for _, id := range s.usedIDs {
			if !yield(s.getLabel(id), s.counts[id]) {
				return
			}
		}
	}
}

// KeepKinds drops the labels of all other kinds.
func (s *Sum) KeepKinds(kinds ...Kind) {
	for _, id := range s.usedIDs {
		if !slices.Contains(kinds, s.getLabel(id).Kind()) {
			s.counts[id] = 0
		}
	}
	s.removeZeroCounts()
}

// LimitLabels merges all but the latest hours into their days, and all but the most
// frequent referrers into Other.
func (s *Sum) LimitLabels() {
	if len(s.usedIDs) <= min(MaxHours, MaxReferrers) {
		return
	}
	compareByRecency := func(a, b uint32) int { return cmp.Compare(s.getLabel(b).Number(), s.getLabel(a).Number()) }
	for _, id := range s.selectOverflow(Hour, MaxHours, compareByRecency) {
		s.moveCount(id, s.InternLabel(Day.NewNumberLabel(s.getLabel(id).Number()/HoursPerDay)))
	}
	other := s.InternLabel(Referrer.NewTextLabel(Other))
	compareByFrequency := func(a, b uint32) int {
		if s.counts[a] != s.counts[b] {
			return cmp.Compare(s.counts[b], s.counts[a])
		}
		return bytes.Compare(s.getLabel(a), s.getLabel(b))
	}
	for _, id := range s.selectOverflow(Referrer, MaxReferrers, compareByFrequency) {
		if id != other {
			s.moveCount(id, other)
		}
	}
	s.removeZeroCounts()
}

// selectOverflow returns the labels of a kind that rank after the first limit.
func (s *Sum) selectOverflow(kind Kind, limit int, rank func(a, b uint32) int) []uint32 {
	s.ranked = s.ranked[:0]
	for _, id := range s.usedIDs {
		if s.getLabel(id).Kind() == kind {
			s.ranked = append(s.ranked, id)
		}
	}
	if len(s.ranked) <= limit {
		return nil
	}
	slices.SortFunc(s.ranked, rank)
	return s.ranked[limit:]
}

func (s *Sum) moveCount(from, to uint32) {
	s.Add(to, s.counts[from])
	s.counts[from] = 0
}

func (s *Sum) removeZeroCounts() {
	s.usedIDs = slices.DeleteFunc(s.usedIDs, func(id uint32) bool { return s.counts[id] == 0 })
}

func (s *Sum) getLabel(id uint32) Label { return s.labels.Get(id) }

// AppendTotal appends the stored form of a link's total: its clicks, then each
// label and its count.
func (s *Sum) AppendTotal(out []byte) []byte {
	out = wire.AppendInt(out, s.Clicks)
	for _, id := range s.usedIDs {
		out = wire.AppendInt(wire.AppendBytes(out, s.getLabel(id)), s.counts[id])
	}
	return out
}

// AddTotal adds what AppendTotal wrote. An empty total adds nothing.
func (s *Sum) AddTotal(total []byte) error {
	r := wire.NewStrictReader(total)
	if r.HasMore() {
		s.Clicks += r.Uint()
	}
	for r.HasMore() {
		label := r.Bytes()
		count := r.Uint()
		if count == 0 {
			return wire.ErrCorrupt
		}
		s.Add(s.InternLabel(label), count)
	}
	return r.Err()
}
