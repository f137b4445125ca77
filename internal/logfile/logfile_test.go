package logfile

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"terse/internal/testutil"
)

func openTempLog(t *testing.T) *File {
	f, err := Open(filepath.Join(t.TempDir(), "log"))
	testutil.RequireNoError(t, err)
	return f
}

// writeLines writes one batch, and returns the warnings that Run logged.
func writeLines(f *File, lines ...string) string {
	for _, line := range lines {
		fmt.Fprintln(f, line)
	}
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	var warnings strings.Builder
	f.Run(ctx, slog.New(slog.NewTextHandler(&warnings, nil)))
	return warnings.String()
}

func expectContent(t *testing.T, path, text string) {
	t.Helper()
	if actual, err := os.ReadFile(path); string(actual) != text {
		t.Errorf("%s holds %.50q (%v), expected %.50q", path, actual, err, text)
	}
}

func TestRunFollowsRotation(t *testing.T) {
	f := openTempLog(t)
	writeLines(f, "one")
	writeLines(f, "two")
	testutil.RequireNoError(t, os.Rename(f.path, f.path+".1"))
	writeLines(f, "three")
	expectContent(t, f.path+".1", "one\ntwo\n")
	expectContent(t, f.path, "three\n")
	testutil.RequireNoError(t, os.Truncate(f.path, 0))
	writeLines(f, "four")
	expectContent(t, f.path, "four\n")
}

func TestDroppedCountsLostLines(t *testing.T) {
	f, half := openTempLog(t), strings.Repeat("a", maxPendingSize/2)
	writeLines(f, half, half, "fits")
	expectContent(t, f.path, half+"\nfits\n")
	testutil.RequireNoError(t, os.RemoveAll(filepath.Dir(f.path)))
	if warnings := writeLines(f, "one", "two"); f.DroppedCount() != 3 || !strings.Contains(warnings, "no such file") {
		t.Errorf("%d lines dropped, with the warnings %q", f.DroppedCount(), warnings)
	}
}

func TestFullDiskLeavesWholeLines(t *testing.T) {
	f := openTempLog(t)
	var original syscall.Rlimit
	testutil.RequireNoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &original))
	testutil.RequireNoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 6, Max: original.Max}))
	writeLines(f, "one", "torn", "lost")
	testutil.RequireNoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &original))
	writeLines(f, "two")
	expectContent(t, f.path, "one\ntwo\n")
	if f.DroppedCount() != 2 {
		t.Errorf("%d lines dropped, expected 2", f.DroppedCount())
	}
}
