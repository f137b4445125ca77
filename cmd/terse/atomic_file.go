package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// writeFileAtomically replaces path with a file of mode 0600, or leaves it unchanged.
func writeFileAtomically(path string, write func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file, so it cannot be replaced; write to standard output instead", path)
	}
	directory, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer directory.Close()
	tempFile, err := os.CreateTemp(directory.Name(), "."+filepath.Base(path)+".*.partial")
	if err != nil {
		return err
	}
	defer os.Remove(tempFile.Name())
	if err := cmp.Or(write(tempFile), tempFile.Sync(), tempFile.Close()); err != nil {
		return err
	}
	return cmp.Or(os.Rename(tempFile.Name(), path), directory.Sync())
}
