package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"terse/internal/testutil"
)

func FuzzKeyFileRoundTrip(f *testing.F) {
	f.Add(fmt.Sprintf(keyFileHeader, "bench-a", 100) + "one\r\n\ntwo")
	f.Add(fmt.Sprintf(keyFileHeader, "bench-a", 5000))
	path := filepath.Join(f.TempDir(), "links")
	f.Fuzz(func(t *testing.T, text string) {
		testutil.RequireNoError(t, os.WriteFile(path, []byte(text), 0o600))
		saved, loaded := NewCorpus(100, 0), NewCorpus(100, 0)
		if saved.LoadKeyFile(path) != nil {
			return
		}
		testutil.RequireNoError(t, saved.saveKeyFile(path))
		testutil.RequireNoError(t, loaded.LoadKeyFile(path))
		if loaded.owner != saved.owner || !slices.Equal(loaded.Keys, saved.Keys) {
			t.Errorf("loaded %q of %s, expected %q of %s", loaded.Keys, loaded.owner, saved.Keys, saved.owner)
		}
	})
}
