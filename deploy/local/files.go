package local

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// makeStateDir creates dir and returns its absolute path.
func makeStateDir(dir string) (string, error) {
	if dir == "" {
		return "", errors.New("the option Dir is required")
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	return filepath.Abs(dir)
}

// writeFile writes a file that only this user can read, and creates its directory.
func writeFile(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o600)
}

// lockFile applies a flock operation to path. The lock lasts until the file is closed.
func lockFile(path string, operation int) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), operation); err != nil {
		return nil, errors.Join(fmt.Errorf("locking %s: %w", path, err), file.Close())
	}
	return file, nil
}
