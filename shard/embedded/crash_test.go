package embedded

import (
	"errors"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"terse/internal/testutil"
	"terse/shard"
)

// withSlowSyncs lengthens the interval in which a write is visible but not synced.
func withSlowSyncs(fs vfs.FS) vfs.FS {
	return errorfs.Wrap(fs, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpFileSyncData && strings.HasSuffix(op.Path, ".log") {
			time.Sleep(2 * time.Millisecond)
		}
		return nil
	}))
}

func TestPowerLossKeepsAcknowledgedWrites(t *testing.T) {
	const writerCount = 64
	disk := vfs.NewCrashableMem()
	for round := range 20 {
		s := openStore(t, "/data/shard", Options{FS: withSlowSyncs(disk)})
		getKey := func(writer int) string { return strconv.Itoa(round*writerCount + writer) }
		var acknowledged [writerCount]atomic.Int64
		var writerGroup sync.WaitGroup
		for w := range writerCount {
			writerGroup.Go(func() {
				for n := int64(0); writeStep(t, s, getKey(w), n) == nil; n++ {
					acknowledged[w].Store(n + 1)
				}
			})
		}
		var stepsBeforeCrash [writerCount]int64
		for w := range writerCount {
			testutil.WaitUntil(t, "2 steps are done", func() bool { return acknowledged[w].Load() >= 2 })
		}
		for w := range writerCount {
			stepsBeforeCrash[w] = acknowledged[w].Load()
		}
		disk = disk.CrashClone(vfs.CrashCloneCfg{})
		testutil.RequireNoError(t, s.Close())
		writerGroup.Wait()

		s = openStore(t, "/data/shard", Options{FS: disk})
		for w, steps := range stepsBeforeCrash {
			checkSteps(t, s, getKey(w), steps)
		}
		testutil.RequireNoError(t, s.Close())
	}
}

func writeStep(t *testing.T, s *Store, key string, n int64) error {
	t.Helper()
	suffix := strconv.FormatInt(n, 10)
	return errors.Join(
		s.Insert(t.Context(),
			shard.Row{Key: key, ClusteringKey: "kept" + suffix},
			shard.Row{Key: key, ClusteringKey: "deleted" + suffix}),
		s.CompareAndSwap(t.Context(), shard.Row{Key: key, Version: n}),
		s.Delete(t.Context(), key, "deleted"+suffix))
}

func checkSteps(t *testing.T, s *Store, key string, steps int64) {
	t.Helper()
	if version := getRow(t, s, key, "").Version; version < steps {
		t.Fatalf("%s is at version %d after %d swaps", key, version, steps)
	}
	for n := range steps {
		suffix := strconv.FormatInt(n, 10)
		if !getRow(t, s, key, "kept"+suffix).Exists() || getRow(t, s, key, "deleted"+suffix).Exists() {
			t.Fatalf("%s has lost step %d of %d", key, n, steps)
		}
	}
}

func TestPowerLossKeepsObservedWrites(t *testing.T) {
	ctx := t.Context()
	for name, observe := range map[string]func(*Store) bool{
		"Get": func(s *Store) bool {
			row, _ := s.Get(ctx, "k", "")
			return row.Exists()
		},
		"Range": func(s *Store) bool {
			rows, _ := s.Range(ctx, "k", shard.Span{})
			return len(rows) > 0
		},
		"Scan": func(s *Store) bool {
			rows, _, _ := s.Scan(ctx, nil, 1)
			return len(rows) > 0
		},
		"CompareAndSwap": func(s *Store) bool {
			return errors.Is(s.CompareAndSwap(ctx, shard.Row{Key: "k"}), shard.ErrConflict)
		},
		"Insert": func(s *Store) bool {
			return s.Insert(ctx, shard.Row{Key: "k", Version: 2}) == nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			disk := vfs.NewCrashableMem()
			s := openStore(t, "/shard", Options{FS: withSlowSyncs(disk)})
			written := make(chan error, 1)
			go func() { written <- s.Insert(ctx, shard.Row{Key: "k", Version: 2}) }()
			for visible := false; !visible; {
				err := s.readRecord(encodeAddress("k", ""), func(r record) { visible = r.kind != kindAbsent })
				testutil.RequireNoError(t, err)
			}
			if !observe(s) {
				t.Fatal("the call did not observe the write")
			}
			recovered := openStore(t, "/shard", Options{FS: disk.CrashClone(vfs.CrashCloneCfg{})})
			if !getRow(t, recovered, "k", "").Exists() {
				t.Error("the write was observed, and then lost in the crash")
			}
			testutil.RequireNoError(t, <-written)
		})
	}
}
