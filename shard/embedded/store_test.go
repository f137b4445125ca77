package embedded

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"terse/internal/testutil"
	"terse/shard"
)

func openStore(t testing.TB, dir string, options Options) *Store {
	t.Helper()
	s, err := Open(dir, options)
	testutil.RequireNoError(t, err)
	t.Cleanup(func() { testutil.RequireNoError(t, s.Close()) })
	return s
}

func getRow(t testing.TB, s *Store, key, clusteringKey string) shard.Row {
	t.Helper()
	row, err := s.Get(t.Context(), key, clusteringKey)
	testutil.RequireNoError(t, err)
	return row
}

// runInChildProcess runs the current test again in another process, with CHILD set to value.
func runInChildProcess(t *testing.T, value string) (output string, err error) {
	t.Helper()
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "CHILD="+value)
	out, err := child.CombinedOutput()
	return string(out), err
}

func TestOpenLocksPrivateDirectory(t *testing.T) {
	if dir := os.Getenv("CHILD"); dir != "" {
		openStore(t, dir, Options{})
		return
	}
	dir := filepath.Join(t.TempDir(), "data", "shard")
	s := openStore(t, dir, Options{})
	if info, err := os.Stat(dir); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("Stat = %v, %v; expected mode 0700", info, err)
	}
	output, err := runInChildProcess(t, dir)
	if err == nil || !strings.Contains(output, dir+": another process is using it") {
		t.Errorf("a second process exited with %v, expected ErrInUse; output: %s", err, output)
	}
	testutil.RequireNoError(t, s.Close())
	if output, err := runInChildProcess(t, dir); err != nil {
		t.Errorf("a process after Close exited with %v; output: %s", err, output)
	}
}

func TestWALFailureExitsProcess(t *testing.T) {
	if os.Getenv("CHILD") != "" {
		broken := &errorfs.Toggle{Injector: errorfs.ErrInjected}
		s := openStore(t, "/shard", Options{FS: errorfs.Wrap(vfs.NewMem(), broken)})
		broken.On()
		t.Fatal("Insert returned", s.Insert(t.Context(), shard.Row{Key: "k"}))
	}
	output, err := runInChildProcess(t, "yes")
	if err == nil || !strings.HasPrefix(output, "terse: stopping") || strings.Count(output, "\n") != 1 {
		t.Errorf("the process exited with %v, expected a failure with one line; output: %s", err, output)
	}
}

func TestOpenRejectsNewerFormat(t *testing.T) {
	dir := t.TempDir()
	testutil.RequireNoError(t, openStore(t, dir, Options{}).Close())
	newerFormat := fmt.Appendf(nil, formatLine, formatVersion+1)
	testutil.RequireNoError(t, os.WriteFile(filepath.Join(dir, formatFile), newerFormat, 0o600))
	for range 2 { // a failed Open must release the directory lock
		if _, err := Open(dir, Options{}); err == nil || !strings.Contains(err.Error(), "upgrade Terse") {
			t.Errorf("Open returned %v, expected a request to upgrade", err)
		}
	}
}

func TestClosedStoreIsUnavailable(t *testing.T) {
	s := openStore(t, "/shard", Options{FS: vfs.NewMem()})
	testutil.RequireNoError(t, s.Close())
	if _, err := s.Get(t.Context(), "k", ""); !errors.Is(err, shard.ErrUnavailable) {
		t.Errorf("Get returned %v, expected ErrUnavailable", err)
	}
}

func TestScanResumesAfterRestart(t *testing.T) {
	options := Options{FS: vfs.NewMem()}
	s := openStore(t, "/shard", options)
	for _, key := range []string{"a", "b", "c"} {
		testutil.RequireNoError(t, s.Insert(t.Context(), shard.Row{Key: key, Value: make([]byte, maxPageBytes/2)}))
	}
	testutil.RequireNoError(t, s.db.Flush())
	first, cursor, err := s.Scan(t.Context(), nil, 100)
	testutil.RequireNoError(t, errors.Join(err, s.Close()))
	rest, cursor, err := openStore(t, "/shard", options).Scan(t.Context(), cursor, 100)
	if err != nil || len(first) != 2 || len(rest) != 1 || rest[0].Key != "c" || len(cursor) != 0 {
		t.Errorf("pages of %d and %d rows, then %q, %v", len(first), len(rest), cursor, err)
	}
}

func TestInsertPrecedenceSurvivesCompaction(t *testing.T) {
	s := openStore(t, "/shard", Options{FS: vfs.NewMem()})
	large := bytes.Repeat([]byte("v"), minBlobValueSize)
	edited := shard.Row{Key: "k", ClusteringKey: "edited", Value: large}
	testutil.RequireNoError(t, s.CompareAndSwap(t.Context(), edited))
	testutil.RequireNoError(t, s.Delete(t.Context(), "k", "deleted"))
	compact := func() error { return s.db.Compact(t.Context(), []byte{0}, []byte{0xff}, false) }
	for _, reorganize := range []func() error{s.db.Flush, s.db.Flush, compact, compact} {
		testutil.RequireNoError(t, reorganize())
		testutil.RequireNoError(t, s.Insert(t.Context(),
			shard.Row{Key: "k", ClusteringKey: "edited"}, shard.Row{Key: "k", ClusteringKey: "deleted"}))
		for _, reverse := range []bool{false, true} {
			rows, err := s.Range(t.Context(), "k", shard.Span{Reverse: reverse})
			if err != nil || len(rows) != 1 || !bytes.Equal(rows[0].Value, large) {
				t.Fatalf("Range = %d rows, %v; expected only the edited row", len(rows), err)
			}
		}
		if !bytes.Equal(getRow(t, s, "k", "edited").Value, large) {
			t.Fatal("Insert overrode the value of CompareAndSwap")
		}
	}
}

func TestEncodingIsStable(t *testing.T) {
	header := record{kind: kindSwapped, version: 3, deadline: 258}.appendHeader(nil)
	actual := fmt.Sprintf("%x %x", encodeExpiryKey(258, encodeAddress("k", "s")), header)
	if expected := "64000000000000010272016b73 02038202"; actual != expected {
		t.Errorf("the encoding is %s, expected %s", actual, expected)
	}
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{"", "\x01", "\x02\x03\x82\x02value", "\x01\x80", "\x09key"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		if r, err := decodeRecord(b); err == nil {
			again, err := decodeRecord(append(r.appendHeader(nil), r.value...))
			if err != nil || fmt.Sprint(again) != fmt.Sprint(r) {
				t.Errorf("%v became %v, %v", r, again, err)
			}
		}
		key, clusteringKey, err := splitAddress(append([]byte{rowPrefix}, b...))
		if err == nil && !bytes.HasSuffix(b, []byte(key+clusteringKey)) {
			t.Errorf("split into %q and %q", key, clusteringKey)
		}
	})
}
