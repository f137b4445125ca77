package importer

import (
	"context"
	"errors"
	"fmt"
	"os"

	"terse/internal/wire"
	"terse/shard"
	"terse/shard/embedded"
)

// generationSize exceeds the number of keys in flight, which the service cannot yet check for duplicates.
const generationSize = 16 << 10

// An occurrence is what the importer remembers of an earlier entry.
type occurrence struct {
	number    int // its line in firstByKey, its count in limitedRowCounts; 0 if there is none
	visitHash uint64
}

// A spillMap is a map with bounded memory. It holds the two newest generations of
// keys, and moves older ones to a temporary store or, unless spillsToDisk, drops them.
type spillMap struct {
	spillsToDisk      bool
	current, previous map[string]occurrence
	directory         string
	disk              *embedded.Store // nil until the first spill
}

func newSpillMap(spillsToDisk bool) *spillMap {
	return &spillMap{spillsToDisk: spillsToDisk, current: map[string]occurrence{}, previous: map[string]occurrence{}}
}

// get returns the zero occurrence for an unknown key.
func (m *spillMap) get(ctx context.Context, key string) (occurrence, error) {
	if value, found := m.current[key]; found {
		return value, nil
	}
	if value, found := m.previous[key]; found || m.disk == nil {
		return value, nil
	}
	row, err := m.disk.Get(ctx, key, "")
	fields := wire.NewReader(row.Value)
	return occurrence{number: int(fields.Int()), visitHash: uint64(fields.Int())}, err
}

func (m *spillMap) set(ctx context.Context, key string, value occurrence) error {
	if len(m.current) == generationSize {
		if err := m.spillPrevious(ctx); err != nil {
			return fmt.Errorf("store the file's keys in %s: %w", os.TempDir(), err)
		}
		clear(m.previous)
		m.current, m.previous = m.previous, m.current
	}
	m.current[key] = value
	return nil
}

func (m *spillMap) spillPrevious(ctx context.Context) error {
	if !m.spillsToDisk || len(m.previous) == 0 {
		return nil
	}
	if m.disk == nil {
		if err := m.openDisk(); err != nil {
			return err
		}
	}
	rows := make([]shard.Row, 0, len(m.previous))
	for key, value := range m.previous {
		encoded := wire.AppendInt(wire.AppendInt(nil, value.number), value.visitHash)
		rows = append(rows, shard.Row{Key: key, Value: encoded})
	}
	return m.disk.Insert(ctx, rows...)
}

func (m *spillMap) openDisk() (err error) {
	m.directory, err = os.MkdirTemp("", "terse-import-")
	if err != nil {
		return err
	}
	m.disk, err = embedded.Open(m.directory, embedded.Options{})
	return err
}

func (m *spillMap) close() (err error) {
	if m.disk != nil {
		err = m.disk.Close()
	}
	return errors.Join(err, os.RemoveAll(m.directory))
}
