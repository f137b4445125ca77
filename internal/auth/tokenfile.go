package auth

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// AdminTokenFile is the name of the first admin token's file in the data directory.
const AdminTokenFile = "admin.token"

const tempFilePrefix = AdminTokenFile + ".draft-"

// A tokenFile manages AdminTokenFile and its temporary files. Each of those is
// named by its token's ID, because several nodes may share the directory.
type tokenFile struct{ directory string }

func (f tokenFile) getPath() string { return filepath.Join(f.directory, AdminTokenFile) }

func (f tokenFile) getTempPath(id string) string {
	return filepath.Join(f.directory, tempFilePrefix+id)
}

// writeTempFile syncs secret to disk, so that it survives a crash.
func (f tokenFile) writeTempFile(id, secret string) error {
	if err := os.MkdirAll(f.directory, 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(f.getTempPath(id), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(secret + "\n")
	return errors.Join(err, file.Sync(), file.Close(), f.syncDirectory())
}

// commitTempFile renames the temporary file of id to AdminTokenFile, and reports whether there was one.
func (f tokenFile) commitTempFile(id string) (bool, error) {
	if _, err := os.Lstat(f.getTempPath(id)); err != nil {
		return false, nil //nolint:nilerr // a node that wrote no temporary file needs no usable directory
	}
	err := os.Rename(f.getTempPath(id), f.getPath())
	if errors.Is(err, fs.ErrNotExist) { // a node that shares the directory renamed it first
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return true, f.syncDirectory()
}

// removeTempFiles removes the files of tokens that lost the compare-and-swap. Those
// tokens are not valid, so it ignores errors.
func (f tokenFile) removeTempFiles() {
	entries, _ := os.ReadDir(f.directory)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), tempFilePrefix) {
			_ = os.Remove(filepath.Join(f.directory, entry.Name()))
		}
	}
}

// readToken returns the saved token, or "".
func (f tokenFile) readToken() string {
	content, _ := os.ReadFile(f.getPath())
	return strings.TrimSpace(string(content))
}

func (f tokenFile) syncDirectory() error {
	directory, err := os.Open(f.directory)
	if err != nil {
		return err
	}
	return errors.Join(directory.Sync(), directory.Close())
}
