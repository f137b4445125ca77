package embedded

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"golang.org/x/time/rate"
)

// minBlobValueSize is the size from which a value is stored in a blob file, where
// compactions do not rewrite it.
const minBlobValueSize = 2 << 10

func (s *Store) newPebbleOptions(cacheSize int64) *pebble.Options {
	logLimiter := &rate.Sometimes{Interval: time.Minute}
	options := &pebble.Options{
		FS:                          s.disk,
		Lock:                        s.dirLock,
		Logger:                      pebbleLogger{s.log},
		FormatMajorVersion:          pebble.FormatValueSeparation,
		Merger:                      &pebble.Merger{Name: "terse.oldest", Merge: newOldestValueMerger},
		CacheSize:                   cacheSize,
		MemTableSize:                uint64(s.disk.memTableSize),
		MemTableStopWritesThreshold: 3,
		L0CompactionThreshold:       4,
		// High, so that a filling disk rejects writes before Pebble stalls them.
		L0StopWritesThreshold: 200,
		LBaseMaxBytes:         4 * s.disk.memTableSize,
		EventListener: &pebble.EventListener{BackgroundError: func(err error) {
			if !s.isOpen.Load() && errors.Is(err, syscall.ENOSPC) {
				pebbleLogger{s.log}.Fatalf("%v", err) // otherwise pebble.Open retries indefinitely
			}
			logLimiter.Do(func() { s.log.Error("a flush or compaction of the embedded store failed", "error", err) })
		}},
	}
	// Deeper levels inherit these. A lookup reads a whole block for one row, so blocks are small.
	options.Levels[0] = pebble.LevelOptions{
		FilterPolicy:   bloom.FilterPolicy(10), // bits per key: about 1% false positives
		BlockSize:      2 << 10,
		IndexBlockSize: 4 << 10,
	}
	options.TargetFileSizes[0] = s.disk.memTableSize / 4
	options.Experimental.ValueSeparationPolicy = func() pebble.ValueSeparationPolicy {
		return pebble.ValueSeparationPolicy{
			Enabled:               true,
			MinimumSize:           minBlobValueSize,
			MaxBlobReferenceDepth: 100,
			RewriteMinimumAge:     time.Minute,
			TargetGarbageRatio:    0.2,
		}
	}
	return options
}

// oldestValueMerger is the merge operator that keeps the first value written to an address.
type oldestValueMerger struct{ value []byte }

// mergerPool saves an allocation in every read and compaction of an inserted row.
var mergerPool = sync.Pool{New: func() any { return new(oldestValueMerger) }}

func newOldestValueMerger(_, value []byte) (pebble.ValueMerger, error) {
	m := mergerPool.Get().(*oldestValueMerger)
	return m, m.MergeOlder(value)
}

func (*oldestValueMerger) MergeNewer([]byte) error { return nil }

func (m *oldestValueMerger) MergeOlder(value []byte) error {
	m.value = append(m.value[:0], value...)
	return nil
}

func (m *oldestValueMerger) Finish(bool) ([]byte, io.Closer, error) { return m.value, m, nil }

func (m *oldestValueMerger) Close() error {
	mergerPool.Put(m)
	return nil
}

type pebbleLogger struct{ log *slog.Logger }

func (l pebbleLogger) Infof(format string, args ...any) {
	l.log.Debug("pebble", "event", fmt.Sprintf(format, args...))
}

func (l pebbleLogger) Errorf(format string, args ...any) { l.Infof(format, args...) }

// Fatalf must not return: Pebble cannot continue after its write-ahead log has failed.
// The message bypasses the logger, which may discard its output.
func (pebbleLogger) Fatalf(format string, args ...any) {
	fmt.Fprintf(os.Stderr,
		"terse: stopping, because the embedded store has failed (check its disk and free space): %s\n",
		fmt.Sprintf(format, args...))
	os.Exit(1)
}
