package cluster_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"terse/internal/testutil"
	"terse/shard"
	"terse/shard/cluster"
	"terse/shard/cluster/clustertest"
	"terse/shard/storetest"
)

func openStore(t testing.TB, specs []shard.Spec, options cluster.Options) *cluster.Store {
	t.Helper()
	store, err := cluster.Open(t.Context(), specs, options)
	testutil.RequireNoError(t, err)
	t.Cleanup(func() { testutil.RequireNoError(t, store.Close()) })
	return store
}

func newSampleRows() []shard.Row {
	rows := []shard.Row{{Key: "!control", Value: []byte("!control")}}
	for i := range 50 {
		key := fmt.Sprint("k", i)
		rows = append(rows, shard.Row{Key: key, Value: []byte(key)})
	}
	return rows
}

// bootstrapCluster creates a cluster that contains the sample rows, and closes it.
func bootstrapCluster(t *testing.T, specs []shard.Spec, options cluster.Options) {
	t.Helper()
	store := openStore(t, specs, options)
	testutil.RequireNoError(t, store.Insert(t.Context(), newSampleRows()...))
	testutil.RequireNoError(t, store.Close())
}

func expectSampleRows(t *testing.T, store shard.Store) {
	t.Helper()
	for _, expected := range newSampleRows() {
		row, err := store.Get(t.Context(), expected.Key, "")
		if err != nil || !bytes.Equal(row.Value, expected.Value) {
			t.Fatalf("Get(%q) = %q, %v; expected %q", expected.Key, row.Value, err, expected.Value)
		}
	}
}

func expectOpenError(t *testing.T, specs []shard.Spec, options cluster.Options, expectedText string) {
	t.Helper()
	store, err := cluster.Open(t.Context(), specs, options)
	if err == nil {
		testutil.RequireNoError(t, store.Close())
	}
	if err == nil || !strings.Contains(err.Error(), expectedText) {
		t.Fatalf("Open returned %v, expected an error containing %q", err, expectedText)
	}
}

func TestOpenWithConfigThatDiffersFromRing(t *testing.T) {
	spec := clustertest.Spec
	specs := clustertest.Specs
	for name, test := range map[string]struct {
		specs              []shard.Spec
		dropped, errorText string
		expectsWarning     bool
	}{
		"reordered":       {specs: specs("c", "a", "b")},
		"added":           {specs: append(specs("a", "b", "c"), spec("0", "zero")), expectsWarning: true},
		"removed":         {specs: specs("a", "b"), expectsWarning: true},
		"control removed": {specs: specs("c"), expectsWarning: true},
		"renamed":         {specs: append(specs("a", "b"), spec("d", "c")), errorText: "cannot be renamed"},
		"control renamed": {specs: append(specs("b", "c"), spec("d", "a")), errorText: "cannot be renamed"},
		"two names":       {specs: append(specs("a", "b", "c"), spec("d", "c")), errorText: "two names"},
		"swapped":         {specs: append(specs("a"), spec("b", "c"), spec("c", "b")), errorText: "cannot be renamed"},
		"typo":            {specs: append(specs("a", "b"), spec("c", "cc")), errorText: "missing or empty"},
		"emptied":         {specs: specs("a", "b", "c"), dropped: "b", errorText: "missing or empty"},
		"control emptied": {specs: specs("a", "b", "c"), dropped: "a", errorText: "missing or empty"},
		"foreign":         {specs: append(specs("a", "b"), spec("c", "other")), errorText: "another cluster"},
		"foreign added":   {specs: specs("a", "b", "c", "other"), errorText: "another cluster"},
		"duplicate":       {specs: specs("a", "a"), errorText: "listed twice"},
		"no name":         {specs: specs(""), errorText: "shard name"},
		"no location":     {specs: []shard.Spec{{Name: "a"}}, errorText: "either path or cassandra"},
	} {
		t.Run(name, func(t *testing.T) {
			backends := clustertest.NewFakeBackends(t)
			bootstrapCluster(t, specs("a", "b", "c"), cluster.Options{Open: backends.Open})
			bootstrapCluster(t, specs("other"), cluster.Options{Open: backends.Open})
			backends.Drop(test.dropped)
			var log testutil.LogBuffer
			options := cluster.Options{Open: backends.Open, Log: slog.New(slog.NewTextHandler(&log, nil))}
			if test.errorText != "" {
				expectOpenError(t, test.specs, options, test.errorText)
			} else {
				store := openStore(t, test.specs, options)
				expectSampleRows(t, store)
				testutil.RequireNoError(t, store.Close())
			}
			warned := strings.Contains(log.String(), "differ from the stored ring")
			if warned != test.expectsWarning {
				t.Errorf("warned = %t, expected %t; log: %s", warned, test.expectsWarning, &log)
			}
			if backends.Has("0") || backends.Has("cc") || backends.Has(test.dropped) {
				t.Error("Open created a keyspace, expected none")
			}
		})
	}
}

func newDirectorySpecs(dataDir string, names ...string) (specs []shard.Spec) {
	for _, name := range names {
		specs = append(specs, shard.Spec{Name: name, Path: filepath.Join(dataDir, name)})
	}
	return specs
}

func TestOpenWithDataDirectory(t *testing.T) {
	bootstrapDataDir := func(t *testing.T, names ...string) cluster.Options {
		options := cluster.Options{DataDir: t.TempDir()}
		bootstrapCluster(t, newDirectorySpecs(options.DataDir, names...), options)
		return options
	}
	t.Run("default shard left out of a later config", func(t *testing.T) {
		options := bootstrapDataDir(t)
		for range 2 {
			store := openStore(t, newDirectorySpecs(options.DataDir, "a"), options)
			expectSampleRows(t, store)
			testutil.RequireNoError(t, store.Close())
			testutil.RequireNoError(t, os.Remove(filepath.Join(options.DataDir, "cluster.json")))
		}
	})
	t.Run("no config", func(t *testing.T) {
		expectSampleRows(t, openStore(t, nil, bootstrapDataDir(t, "a", "b")))
	})
	t.Run("copied directory", func(t *testing.T) {
		original := bootstrapDataDir(t, "a", "b")
		copied := cluster.Options{DataDir: t.TempDir()}
		testutil.RequireNoError(t, os.CopyFS(copied.DataDir, os.DirFS(original.DataDir)))
		openStore(t, nil, original) // locks the original's shards
		expectSampleRows(t, openStore(t, newDirectorySpecs(copied.DataDir, "b"), copied))
	})
	t.Run("only shard missing or empty", func(t *testing.T) {
		options := bootstrapDataDir(t)
		testutil.RequireNoError(t, os.RemoveAll(filepath.Join(options.DataDir, "local")))
		expectOpenError(t, nil, options, "missing or empty")
		testutil.RequireNoError(t, os.Mkdir(filepath.Join(options.DataDir, "local"), 0o700))
		expectOpenError(t, nil, options, "missing or empty")
	})
	t.Run("another cluster's shard", func(t *testing.T) {
		foreign := newDirectorySpecs(bootstrapDataDir(t, "a").DataDir, "a")
		expectOpenError(t, foreign, bootstrapDataDir(t), "another cluster")
	})
	t.Run("second node", func(t *testing.T) {
		options := bootstrapDataDir(t)
		if !openStore(t, nil, options).IsEmbedded() {
			t.Error("IsEmbedded = false, expected true")
		}
		expectOpenError(t, nil, options, `shard "local"`)
	})
}

func TestOpenRejectsTwoNamesForOneKeyspace(t *testing.T) {
	options := cluster.Options{Open: clustertest.NewFakeBackends(t).Open}
	expectOpenError(t, []shard.Spec{clustertest.Spec("a", "x"), clustertest.Spec("b", "x")}, options, "two names")
	bootstrapCluster(t, []shard.Spec{clustertest.Spec("b", "x")}, options)
}

func TestConcurrentOpensBootstrapOneCluster(t *testing.T) {
	for range 5 {
		backends := clustertest.NewFakeBackends(t)
		var starts sync.WaitGroup
		stores := make([]*cluster.Store, 5)
		errs := make([]error, len(stores))
		for i := range stores {
			specs := clustertest.Specs("a", "b", "c")
			rand.Shuffle(len(specs), func(i, j int) { specs[i], specs[j] = specs[j], specs[i] })
			options := cluster.Options{Open: backends.Open}
			starts.Go(func() { stores[i], errs[i] = cluster.Open(t.Context(), specs, options) })
		}
		starts.Wait()
		for i, store := range stores {
			testutil.RequireNoError(t, errs[i])
			if i == 0 {
				testutil.RequireNoError(t, store.Insert(t.Context(), newSampleRows()...))
			}
			expectSampleRows(t, store)
			testutil.RequireNoError(t, store.Close())
			if store.ID() != stores[0].ID() {
				t.Fatalf("node %d joined cluster %s, expected %s", i, store.ID(), stores[0].ID())
			}
		}
	}
}

func TestBootstrapResumesAfterCrashAtEveryWrite(t *testing.T) {
	for crashAt := int32(1); crashAt <= 4; crashAt++ {
		backends := clustertest.NewFakeBackends(t)
		var writeCount atomic.Int32
		crashAfterWrite := func(_ context.Context, apply func() error) error {
			err := apply()
			if writeCount.Add(1) == crashAt {
				return storetest.ErrInjected
			}
			return err
		}
		for _, name := range []string{"a", "b", "c"} {
			backends.Store(name).Inject(storetest.Match{Op: storetest.CompareAndSwap}, crashAfterWrite)
		}
		options := cluster.Options{Open: backends.Open}
		expectOpenError(t, clustertest.Specs("a", "b", "c"), options, "injected")
		bootstrapCluster(t, clustertest.Specs("c", "b", "a"), options)
		expectSampleRows(t, openStore(t, clustertest.Specs("b"), options))
	}
}

func TestInlinePasswordIsNotStored(t *testing.T) {
	backends := clustertest.NewFakeBackends(t)
	dataDir := t.TempDir()
	specs := clustertest.Specs("a", "b")
	specs[0].Cassandra.Access = shard.Access{Username: "terse", Password: "hunter2"}
	specs[1].Cassandra.Access = shard.Access{Username: "terse", PasswordFile: "/run/secret"}
	store := openStore(t, specs, cluster.Options{Open: backends.Open, DataDir: dataDir})
	ringFile, err := os.ReadFile(filepath.Join(dataDir, "cluster.json"))
	testutil.RequireNoError(t, err)
	if bytes.Contains(ringFile, []byte("hunter2")) || !bytes.Contains(ringFile, []byte("/run/secret")) {
		t.Errorf("cluster.json is %.400s, expected the password file and no password", ringFile)
	}
	member, _ := store.Ring().FindMember("a")
	if member.Spec.Cassandra.Password != "" || store.ResolveSpec(member.Spec).Cassandra.Password != "hunter2" {
		t.Error("expected no password in the ring, and the configured one from ResolveSpec")
	}
}
