package cache

import (
	"encoding/binary"
	"hash/maphash"
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"
)

const (
	cpuCacheLineSize = 64
	bucketSize       = int(unsafe.Sizeof(bucket{}))
	// bytesPerBucket gives the index a ninth of the region. Links of 100 bytes then fill half of its slots.
	bytesPerBucket = 9 * bucketSize
	// segmentSize is the unit of eviction. It exceeds the largest entry.
	segmentSize = 256 << 10
	// minLocalSize is enough for the index and one segment.
	minLocalSize = 2 * segmentSize
	// An entry is the name's length and the value's length as uint16s, then the name, then the value.
	entryHeaderSize = 4
	maxFieldSize    = 1<<16 - 1
	// tagBits of a name's hash are kept in its slot, so that a lookup rarely reads another name's entry.
	tagBits = 8
)

// A localCache is the in-process tier: a hash index over a circular log, with
// FIFO eviction. A hit normally costs two CPU cache misses, one for the index
// bucket and one for the entry.
//
// Log offsets only increase, and an entry at offset is stored at
// log[offset%len(log)]. Entries are immutable, and an entry is valid only while
//
//	segment.number == offset/segmentSize
//
// A reader holds the segment's read lock, which prevents its reuse.
type localCache struct {
	seed     maphash.Seed
	index    []bucket
	log      []byte
	segments []segment

	_         [cpuCacheLineSize]byte // prevents false sharing between the fields above and below
	writeMu   sync.Mutex
	endOffset uint64
}

// A bucket fills one CPU cache line. Each slot is offset<<tagBits | tag, or 0 if it is empty.
type bucket [8]atomic.Uint64

// A segment is the state of segmentSize bytes of the log. It is padded to one CPU cache line.
type segment struct {
	sync.RWMutex
	number   uint64 // from 1, or 0 if the segment is unused
	hitCount atomic.Uint64
	_        [24]byte
}

// newLocalCache builds a cache in region, which must be zeroed and at least minLocalSize long.
func newLocalCache(region []byte) *localCache {
	bucketCount := len(region) / bytesPerBucket
	log := region[bucketCount*bucketSize:]
	segmentCount := len(log) / segmentSize
	return &localCache{
		seed:      maphash.MakeSeed(),
		index:     unsafe.Slice((*bucket)(unsafe.Pointer(&region[0])), bucketCount),
		log:       log[:segmentCount*segmentSize],
		segments:  make([]segment, segmentCount),
		endOffset: segmentSize,
	}
}

// get appends name's value to dst.
func (c *localCache) get(dst, name []byte) ([]byte, bool) {
	slots, tag := c.findBucket(name)
	slot := c.findSlot(slots, tag, name, func(s *segment, value []byte) {
		s.hitCount.Add(1)
		dst = append(dst, value...)
	})
	runtime.KeepAlive(c) // the region is unmapped when c is collected
	return dst, slot != nil
}

// set replaces name's value. If name or value exceeds maxFieldSize, it only removes the old value.
func (c *localCache) set(name, value []byte) {
	c.writeMu.Lock()
	defer c.writeMu.Unlock()
	slots, tag := c.findBucket(name)
	c.clearSlot(slots, tag, name)
	if len(name) > maxFieldSize || len(value) > maxFieldSize {
		return
	}
	oldest := &slots[0]
	for i := range slots {
		if slots[i].Load() < oldest.Load() {
			oldest = &slots[i]
		}
	}
	oldest.Store(c.appendEntry(name, value)<<tagBits | uint64(tag))
}

func (c *localCache) delete(name []byte) {
	c.writeMu.Lock()
	defer c.writeMu.Unlock()
	slots, tag := c.findBucket(name)
	c.clearSlot(slots, tag, name)
}

// clear invalidates every segment, which makes every slot of the index a miss.
func (c *localCache) clear() {
	c.writeMu.Lock()
	defer c.writeMu.Unlock()
	for i := range c.segments {
		c.segments[i].setNumber(0)
	}
	c.endOffset = getNextSegmentOffset(c.endOffset)
}

// getStats returns the total hit count, and the size of the index and of the segments in use.
func (c *localCache) getStats() (hitCount uint64, size int) {
	c.writeMu.Lock()
	defer c.writeMu.Unlock()
	for i := range c.segments {
		hitCount += c.segments[i].hitCount.Load()
		if c.segments[i].number != 0 {
			size += segmentSize
		}
	}
	return hitCount, size + len(c.index)*bucketSize
}

func (c *localCache) findBucket(name []byte) (slots *bucket, tag uint8) {
	hash := maphash.Bytes(c.seed, name)
	return &c.index[hash>>tagBits%uint64(len(c.index))], uint8(hash)
}

// findSlot calls visit with name's value and returns its slot, or returns nil if name has no entry.
func (c *localCache) findSlot(slots *bucket, tag uint8, name []byte, visit func(*segment, []byte)) *atomic.Uint64 {
	for i := range slots {
		slot := slots[i].Load()
		if slot != 0 && uint8(slot) == tag && c.readEntry(slot>>tagBits, name, visit) {
			return &slots[i]
		}
	}
	return nil
}

func (c *localCache) clearSlot(slots *bucket, tag uint8, name []byte) {
	if slot := c.findSlot(slots, tag, name, func(*segment, []byte) {}); slot != nil {
		slot.Store(0)
	}
}

// readEntry calls visit with the value at offset, if that entry is valid and
// belongs to name. visit must not retain the value.
func (c *localCache) readEntry(offset uint64, name []byte, visit func(*segment, []byte)) bool {
	s, entry := c.locateEntry(offset)
	s.RLock()
	defer s.RUnlock()
	if s.number != offset/segmentSize {
		return false
	}
	nameSize := binary.LittleEndian.Uint16(entry)
	valueSize := binary.LittleEndian.Uint16(entry[2:])
	body := entry[entryHeaderSize:]
	if string(body[:nameSize]) != string(name) {
		return false
	}
	visit(s, body[nameSize:][:valueSize])
	return true
}

// appendEntry writes an entry to the log and returns its offset. An entry never spans two segments.
func (c *localCache) appendEntry(name, value []byte) uint64 {
	size := uint64(entryHeaderSize + len(name) + len(value))
	offset := c.endOffset
	if offset+size > getNextSegmentOffset(offset) {
		offset = getNextSegmentOffset(offset)
	}
	s, entry := c.locateEntry(offset)
	if offset%segmentSize == 0 {
		s.setNumber(offset / segmentSize)
	}
	binary.LittleEndian.PutUint16(entry, uint16(len(name)))
	binary.LittleEndian.PutUint16(entry[2:], uint16(len(value)))
	copy(entry[entryHeaderSize:], name)
	copy(entry[entryHeaderSize+len(name):], value)
	c.endOffset = offset + size
	return offset
}

func (c *localCache) locateEntry(offset uint64) (*segment, []byte) {
	start := offset % uint64(len(c.log))
	return &c.segments[start/segmentSize], c.log[start:]
}

func getNextSegmentOffset(offset uint64) uint64 { return (offset/segmentSize + 1) * segmentSize }

// setNumber waits for the segment's readers, and invalidates its entries.
func (s *segment) setNumber(number uint64) {
	s.Lock()
	defer s.Unlock()
	s.number = number
}
