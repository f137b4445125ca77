package testutil

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

// ReadCorpus returns a file of the public test data in ../shared/data, relative to
// the repository's root. It skips the test if the file is absent.
func ReadCorpus(t testing.TB, name string) []byte {
	t.Helper()
	root, err := os.Getwd()
	RequireNoError(t, err)
	for !isModuleRoot(root) && root != filepath.Dir(root) {
		root = filepath.Dir(root)
	}
	corpus, err := os.ReadFile(filepath.Join(root, "..", "shared", "data", name))
	if errors.Is(err, fs.ErrNotExist) {
		t.Skipf("the public test data is not beside the repository: %v", err)
	}
	RequireNoError(t, err)
	return corpus
}

func isModuleRoot(directory string) bool {
	_, err := os.Stat(filepath.Join(directory, "go.mod"))
	return err == nil
}
