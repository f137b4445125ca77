package aggregate

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
)

// An Interner assigns consecutive IDs, from 0, to distinct byte strings (names).
// It is the inner loop of flushes and roll-ups, where a Go map spends most of its
// time on cache misses. Here a name of up to wordSize bytes is compared within its
// slot, and AddAll prefetches the slots of many names. The zero value is empty.
type Interner struct {
	seed         maphash.Seed
	salt         uint64
	slots        []slot   // open addressing, at most half full
	ends         []uint32 // where each name ends in text
	text         []byte
	prefetchSink uint32 // keeps the compiler from removing the prefetch loads
}

type slot struct {
	word      uint64 // the name if it fits, or else its hash
	size      uint32
	idPlusOne uint32 // 0 in an empty slot
}

const (
	wordSize = 8
	minSlots = 64
	// alwaysRetainedSlots is the table size that Reset keeps however few names it held.
	alwaysRetainedSlots = 1024
)

// ChunkSize is the maximum number of names in one call of AddAll.
const ChunkSize = 64

// Len returns the number of names.
func (n *Interner) Len() int { return len(n.ends) }

// Get returns the name with the given ID. It is valid until Reset.
func (n *Interner) Get(id uint32) []byte {
	start := uint32(0)
	if id > 0 {
		start = n.ends[id-1]
	}
	return n.text[start:n.ends[id]]
}

// Find returns name's ID, if it has one.
func (n *Interner) Find(name []byte) (id uint32, found bool) {
	if len(n.ends) == 0 {
		return 0, false
	}
	word := n.computeWord(name)
	idPlusOne := n.findSlot(name, word, n.getStartSlot(word)).idPlusOne
	return idPlusOne - 1, idPlusOne != 0
}

// Add returns name's ID, and assigns the next one if name is new.
func (n *Interner) Add(name []byte) uint32 {
	n.reserveSlots(1)
	word := n.computeWord(name)
	return n.insert(name, word, n.getStartSlot(word))
}

// AddAll is Add for up to ChunkSize names. It writes their IDs to ids.
func (n *Interner) AddAll(names [][]byte, ids *[ChunkSize]uint32) {
	n.reserveSlots(len(names))
	var words [ChunkSize]uint64
	for i, name := range names {
		words[i] = n.computeWord(name)
		ids[i] = n.getStartSlot(words[i])
	}
	sink := n.prefetchSink
	for _, start := range ids[:len(names)] {
		sink += n.slots[start].idPlusOne
	}
	n.prefetchSink = sink
	for i, name := range names {
		ids[i] = n.insert(name, words[i], ids[i])
	}
}

// Reset removes every name, and keeps the memory if much of it was in use.
func (n *Interner) Reset() {
	if len(n.slots) > max(alwaysRetainedSlots, maxCapacityRatio*len(n.ends)) {
		*n = Interner{}
		return
	}
	clear(n.slots)
	n.ends = n.ends[:0]
	n.text = n.text[:0]
}

func (n *Interner) computeWord(name []byte) (word uint64) {
	switch {
	case len(name) == wordSize:
		return binary.LittleEndian.Uint64(name)
	case len(name) > wordSize:
		return maphash.Bytes(n.seed, name)
	}
	for _, b := range name {
		word = word<<8 | uint64(b)
	}
	return word
}

// getStartSlot returns the slot at which the search for a word begins.
func (n *Interner) getStartSlot(word uint64) uint32 {
	const goldenRatio = 0x9e3779b97f4a7c15
	high, low := bits.Mul64(word^n.salt, goldenRatio)
	return uint32((high^low)*goldenRatio>>32) & uint32(len(n.slots)-1)
}

// findSlot returns the slot that holds name, or the empty one where it belongs.
func (n *Interner) findSlot(name []byte, word uint64, index uint32) *slot {
	for ; ; index = (index + 1) & uint32(len(n.slots)-1) {
		s := &n.slots[index]
		if s.idPlusOne == 0 || s.word == word && int(s.size) == len(name) &&
			(len(name) <= wordSize || bytes.Equal(n.Get(s.idPlusOne-1), name)) {
			return s
		}
	}
}

func (n *Interner) insert(name []byte, word uint64, start uint32) uint32 {
	s := n.findSlot(name, word, start)
	if s.idPlusOne == 0 {
		n.text = append(n.text, name...)
		n.ends = append(n.ends, uint32(len(n.text)))
		*s = slot{word: word, size: uint32(len(name)), idPlusOne: uint32(len(n.ends))}
	}
	return s.idPlusOne - 1
}

func (n *Interner) reserveSlots(nameCount int) {
	for 2*(len(n.ends)+nameCount) > len(n.slots) {
		n.grow()
	}
}

func (n *Interner) grow() {
	if n.slots == nil {
		n.seed = maphash.MakeSeed()
		n.salt = rand.Uint64()
	}
	old := n.slots
	n.slots = make([]slot, max(minSlots, 2*len(old)))
	for _, s := range old {
		if s.idPlusOne == 0 {
			continue
		}
		index := n.getStartSlot(s.word)
		for n.slots[index].idPlusOne != 0 {
			index = (index + 1) & uint32(len(n.slots)-1)
		}
		n.slots[index] = s
	}
}
