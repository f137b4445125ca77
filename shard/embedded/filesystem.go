package embedded

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// A FileSystem holds shard directories. Throughout this package, nil means the real disk.
type FileSystem = vfs.FS

// directoryMode keeps a shard's files private to the user that runs the node.
const directoryMode = 0o700

func resolveFileSystem(fileSystem FileSystem) FileSystem {
	return cmp.Or(fileSystem, vfs.Default)
}

// HasPath reports whether path exists and is accessible.
func HasPath(fileSystem FileSystem, path string) bool {
	_, err := resolveFileSystem(fileSystem).Stat(path)
	return err == nil
}

// IsMissingOrEmpty reports whether directory is known to hold no shard.
// It returns false for a directory that cannot be listed, so that Open reports the error.
func IsMissingOrEmpty(fileSystem FileSystem, directory string) bool {
	files, err := resolveFileSystem(fileSystem).List(directory)
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	return len(files) == 0
}

// CheckWritable returns an error if Open could not create a shard in directory.
// It creates and removes a probe in the nearest ancestor that exists, and leaves nothing behind.
func CheckWritable(fileSystem FileSystem, directory string) error {
	fileSystem = resolveFileSystem(fileSystem)
	probe := filepath.Join(findExistingAncestor(fileSystem, directory), ".terse-"+rand.Text())
	if err := fileSystem.MkdirAll(probe, directoryMode); err != nil {
		return err
	}
	return fileSystem.Remove(probe)
}

// findExistingAncestor returns directory if it exists, and otherwise its nearest parent that does.
func findExistingAncestor(fileSystem FileSystem, directory string) string {
	for {
		_, err := fileSystem.Stat(directory)
		parent := filepath.Dir(directory)
		if !errors.Is(err, fs.ErrNotExist) || parent == directory {
			return directory
		}
		directory = parent
	}
}
