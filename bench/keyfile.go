package bench

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
)

// keyFileHeader is the first line of a key file. Each further line is the key of a seeded link.
const keyFileHeader = "terse bench: links of %s with destinations of %d bytes\n"

// saveKeyFile records the seeded links in a file, for a later run against the same service.
func (c *Corpus) saveKeyFile(path string) error {
	text := fmt.Sprintf(keyFileHeader, c.owner, c.destinationSize) + strings.Join(c.Keys, "\n") + "\n"
	if err := os.WriteFile(path+".new", []byte(text), 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// LoadKeyFile reads the links that saveKeyFile wrote, if the file exists.
func (c *Corpus) LoadKeyFile(path string) error {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	header, keys, _ := strings.Cut(string(text), "\n")
	var size int
	if _, err := fmt.Sscanf(header+"\n", keyFileHeader, &c.owner, &size); err != nil {
		return fmt.Errorf("%s is not a key file written by --keep", path)
	}
	if size != c.destinationSize {
		return fmt.Errorf("the links in %s have destinations of %d bytes, expected %d", path, size, c.destinationSize)
	}
	c.Keys = strings.Fields(keys)
	c.isFromKeyFile = len(c.Keys) > 0
	return nil
}
