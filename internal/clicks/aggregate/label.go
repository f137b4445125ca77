// Package aggregate sums clicks and encodes the sums. It does no I/O.
//
// A link's statistics are a Sum: a click count, and how many of those clicks have
// each Label. A click has at most one label of each Kind, and counts as unknown in
// the other kinds. So labels can be dropped at any time, and every breakdown
// still sums to the click count.
package aggregate

import (
	"encoding/binary"
)

// A Label is a Kind followed by a varint or, for a Referrer, by text.
type Label []byte

// Kind is the dimension of a label. A reader preserves unknown kinds, so that
// a later version can add more.
type Kind byte

// The kinds of label. Their values are stored.
const (
	Hour     Kind = 'h' // hours since 1970
	Day      Kind = 'd' // days since 1970, for clicks whose hour was dropped
	Agent    Kind = 'a' // a visitor.Agent
	Country  Kind = 'c' // a visitor.Country
	Referrer Kind = 'r' // a host, visitor.Direct or Other
)

// HoursPerDay converts between Hour and Day labels.
const HoursPerDay = 24

// Other is the label text of the referrers beyond MaxReferrers.
const Other = "other"

// NewNumberLabel returns the label of kind k for n.
func (k Kind) NewNumberLabel(n uint64) Label { return binary.AppendUvarint(Label{byte(k)}, n) }

// NewTextLabel returns the label of kind k for text.
func (k Kind) NewTextLabel(text string) Label { return append(Label{byte(k)}, text...) }

// Kind returns the label's kind.
func (l Label) Kind() Kind {
	if len(l) == 0 {
		return 0
	}
	return Kind(l[0])
}

// Number returns the value of a label made by Kind.NewNumberLabel.
func (l Label) Number() uint64 {
	n, _ := binary.Uvarint(l[1:])
	return n
}

// Text returns the value of a label made by Kind.NewTextLabel.
func (l Label) Text() string { return string(l[1:]) }
