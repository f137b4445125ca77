// Package embedded stores one shard in a local directory, using Pebble.
package embedded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"terse/shard"
)

// ErrInUse means that the directory is locked.
var ErrInUse = errors.New("another process is using it: stop that one, or choose another directory")

// Options are all optional.
type Options struct {
	// FS defaults to the real disk.
	FS  FileSystem
	Log *slog.Logger
	// CacheSize bounds the block cache and the memtables together, in bytes.
	CacheSize int64
	// Now is the clock by which rows expire.
	Now func() time.Time
}

const (
	defaultCacheSize = 64 << 20
	// stripeCount makes it rare for unrelated concurrent writes to share a lock or a counter.
	stripeCount = 1 << 12
)

// Store is a shard.Backend that one process at a time may open.
//
// An Insert at version 1 never overrides an existing record, so it is written as
// a Pebble merge in which the oldest operand wins, with no read and no lock. Every
// other write reads the row under a lock, which it releases as soon as its batch
// is visible, so that concurrent writers share syncs.
//
// Pebble makes a batch visible before it is synced. A call that may have read such
// a batch therefore waits for a sync before it returns, so that no caller observes
// a write that a power loss could undo.
type Store struct {
	db      *pebble.DB
	isOpen  atomic.Bool
	dirLock *pebble.Lock
	disk    *guardedFS
	garbage garbageTracker
	log     *slog.Logger
	now     func() time.Time

	seed           maphash.Seed
	rowLocks       [stripeCount]sync.Mutex   // striped by address
	unsyncedCounts [stripeCount]atomic.Int32 // writes in flight, striped by Key

	// Calls hold closeLock for reading, because Pebble panics when used after Close.
	closeLock   sync.RWMutex
	isClosed    bool
	stopSweeper context.CancelFunc
	sweeper     sync.WaitGroup
}

var _ shard.Backend = (*Store)(nil)

// Open opens the shard in dir, and creates it if it does not exist.
func Open(dir string, options Options) (*Store, error) {
	fs := resolveFileSystem(options.FS)
	s := &Store{
		log:  cmp.Or(options.Log, slog.New(slog.DiscardHandler)),
		now:  options.Now,
		seed: maphash.MakeSeed(),
	}
	if s.now == nil {
		s.now = time.Now
	}
	if err := s.openDatabase(fs, dir, cmp.Or(options.CacheSize, defaultCacheSize)); err != nil {
		return nil, fmt.Errorf("data directory %s: %w", dir, err)
	}
	var ctx context.Context
	ctx, s.stopSweeper = context.WithCancel(context.Background())
	s.sweeper.Go(func() { s.runSweeper(ctx) })
	return s, nil
}

func (s *Store) openDatabase(fs vfs.FS, dir string, cacheSize int64) (err error) {
	s.dirLock, err = lockDirectory(fs, dir)
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.dirLock.Close())
		}
	}()
	s.disk = newGuardedFS(fs, dir)
	if freeBytes := s.disk.getFreeBytes(); freeBytes < minFreeBytesToOpen {
		return fmt.Errorf("%w: %d bytes are free and %d are required; free some space and start again",
			shard.ErrFull, freeBytes, minFreeBytesToOpen)
	}
	if err := checkFormat(fs, dir); err != nil {
		return err
	}
	s.db, err = pebble.Open(dir, s.newPebbleOptions(cacheSize))
	if err != nil {
		return err
	}
	s.isOpen.Store(true)
	return nil
}

func lockDirectory(fs vfs.FS, dir string) (*pebble.Lock, error) {
	if err := makeDirectory(fs, dir); err != nil {
		return nil, err
	}
	lock, err := pebble.LockDirectory(dir, fs)
	if errors.Is(err, syscall.EAGAIN) {
		return nil, ErrInUse
	}
	return lock, err
}

// makeDirectory creates dir and its missing parents with directoryMode, and syncs each parent.
func makeDirectory(fs vfs.FS, dir string) error {
	parent := fs.PathDir(dir)
	if _, err := fs.Stat(dir); !errors.Is(err, os.ErrNotExist) || parent == dir {
		return err
	}
	if err := makeDirectory(fs, parent); err != nil {
		return err
	}
	if err := fs.MkdirAll(dir, directoryMode); err != nil {
		return err
	}
	return syncAndClose(fs.OpenDir(parent))
}

func syncAndClose(file vfs.File, err error) error {
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// Close waits for the calls in flight. Later calls fail with shard.ErrUnavailable.
func (s *Store) Close() error {
	s.stopSweeper()
	s.sweeper.Wait()
	s.closeLock.Lock()
	defer s.closeLock.Unlock()
	if s.isClosed {
		return nil
	}
	s.isClosed = true
	return errors.Join(s.db.Close(), s.dirLock.Close())
}

// beginCall keeps the store open until endCall, which the caller must call unless beginCall fails.
func (s *Store) beginCall(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return wrapUnavailable(err)
	}
	s.closeLock.RLock()
	if s.isClosed {
		s.closeLock.RUnlock()
		return wrapUnavailable(pebble.ErrClosed)
	}
	return nil
}

func (s *Store) endCall() { s.closeLock.RUnlock() }

func wrapUnavailable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", shard.ErrUnavailable, err)
}
