package aggregate

import (
	"encoding/binary"

	"terse/internal/wire"
)

// A BatchMerger sums the entries of batches by link. Call Watch if only some links
// matter, then AddBatch for each batch, then ComputeSum for each link. The zero
// value is empty. After an error it is unusable until Reset.
type BatchMerger struct {
	// Subjects assigns IDs to the links.
	Subjects Interner

	sum      Sum
	watching bool
	sorted   bool
	sections []section
	entries  Groups[entry]
}

type section struct {
	generation int64
	labels     []uint32 // the Sum's label ID for each index in the section
	entries    []byte
}

// An entry holds a link's clicks and shares from one section. Most are a few
// bytes and are stored inline, so that ComputeSum reads memory sequentially. For
// the others, body holds their start and end offsets in the section.
type entry struct {
	section uint32
	size    uint8 // of the inline body, or externalBody
	body    [inlineBodySize]byte
}

const (
	// inlineBodySize makes an entry 16 bytes.
	inlineBodySize = 11
	externalBody   = 0xff
)

func newEntry(section int, body []byte, end int) entry {
	e := entry{section: uint32(section), size: uint8(len(body))}
	if copy(e.body[:], body) < len(body) {
		e.size = externalBody
		binary.LittleEndian.PutUint64(e.body[:], uint64(end-len(body))<<32|uint64(end))
	}
	return e
}

func (e *entry) getBody(s *section) []byte {
	if e.size != externalBody {
		return e.body[:e.size]
	}
	span := binary.LittleEndian.Uint64(e.body[:])
	return s.entries[span>>32 : uint32(span)]
}

// Watch returns a link's ID, and makes AddBatch skip the links that are not watched.
func (m *BatchMerger) Watch(subject string) uint32 {
	m.watching = true
	return m.Subjects.Add([]byte(subject))
}

// Reset empties the merger, and keeps its largest buffers.
func (m *BatchMerger) Reset() {
	m.Subjects.Reset()
	m.entries.Reset()
	*m = BatchMerger{Subjects: m.Subjects, entries: m.entries}
}

// AddBatch adds a batch of the given generation. It may retain batch.
func (m *BatchMerger) AddBatch(batch []byte, generation int64) error {
	r := wire.NewStrictReader(batch)
	for r.HasMore() {
		labels := r.Bytes()
		entries := r.Bytes()
		if err := m.readSection(labels, section{generation: generation, entries: entries}); err != nil {
			return err
		}
	}
	return r.Err()
}

func (m *BatchMerger) readSection(labels []byte, s section) error {
	before := m.entries.Len()
	r := wire.NewStrictReader(s.entries)
	if m.watching {
		m.readWatched(&r)
	} else {
		m.readAll(&r)
	}
	if m.entries.Len() == before || r.Err() != nil {
		return r.Err()
	}
	r = wire.NewStrictReader(labels)
	for r.HasMore() {
		s.labels = append(s.labels, m.sum.InternLabel(r.Bytes()))
	}
	m.sections = append(m.sections, s)
	return r.Err()
}

func (m *BatchMerger) readWatched(r *wire.Reader) {
	for r.HasMore() {
		subject := r.Bytes()
		body := r.Bytes()
		if id, ok := m.Subjects.Find(subject); ok {
			m.entries.Add(id, newEntry(len(m.sections), body, r.Offset()))
		}
	}
}

func (m *BatchMerger) readAll(r *wire.Reader) {
	var subjects [ChunkSize][]byte
	var entries [ChunkSize]entry
	var ids [ChunkSize]uint32
	for r.HasMore() {
		count := 0
		for ; count < ChunkSize && r.HasMore(); count++ {
			subjects[count] = r.Bytes()
			body := r.Bytes()
			entries[count] = newEntry(len(m.sections), body, r.Offset())
		}
		m.Subjects.AddAll(subjects[:count], &ids)
		m.entries.AddAll(ids[:count], entries[:count])
	}
}

// ComputeSum returns a link's stored total, which covers the generations up to
// lastGeneration, plus its entries from later ones. The next call reuses the Sum.
func (m *BatchMerger) ComputeSum(subject uint32, total []byte, lastGeneration int64) (*Sum, error) {
	if !m.sorted {
		m.entries.Sort(m.Subjects.Len())
		m.sorted = true
	}
	m.sum.Reset()
	if err := m.sum.AddTotal(total); err != nil {
		return nil, err
	}
	entries := m.entries.Get(subject)
	for i := range entries {
		e := &entries[i]
		if s := &m.sections[e.section]; s.generation > lastGeneration {
			if err := m.addEntry(e.getBody(s), s.labels); err != nil {
				return nil, err
			}
		}
	}
	m.sum.LimitLabels()
	return &m.sum, nil
}

func (m *BatchMerger) addEntry(body []byte, labels []uint32) error {
	r := wire.NewStrictReader(body)
	clicks := r.Uint()
	m.sum.Clicks += clicks
	for r.HasMore() {
		share := r.Uint() // see Writer
		count := clicks
		if share%2 == 1 {
			count = r.Uint()
		}
		if share/2 >= uint64(len(labels)) || count == 0 {
			return wire.ErrCorrupt
		}
		m.sum.Add(labels[share/2], count)
	}
	return r.Err()
}

// MergeSections rewrites sections with one entry for each link, after applying trim
// to the link's sum.
func MergeSections(sections [][]byte, trim func(*Sum)) ([][]byte, error) {
	var merger BatchMerger
	for _, section := range sections {
		if err := merger.AddBatch(section, 1); err != nil {
			return nil, err
		}
	}
	var writer Writer
	for subject := range uint32(merger.Subjects.Len()) {
		sum, err := merger.ComputeSum(subject, nil, 0)
		if err != nil {
			return nil, err
		}
		trim(sum)
		writer.Add(merger.Subjects.Get(subject), sum)
	}
	return writer.Take(), nil
}
