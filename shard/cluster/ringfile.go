package cluster

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"

	"terse/shard/ring"
)

// The ring file is a copy of the ring in the data directory. Without it, a node
// whose shards are all lost or removed from its config would bootstrap a new cluster.
const ringFileName = "cluster.json"

func (s *Store) getRingFilePath() string { return filepath.Join(s.options.DataDir, ringFileName) }

// readRingFile returns nil if there is no ring file.
func (s *Store) readRingFile() (*ring.Ring, error) {
	if s.options.DataDir == "" {
		return nil, nil
	}
	data, err := os.ReadFile(s.getRingFilePath())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	metadata, err := decodeMetadata(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.getRingFilePath(), err)
	}
	return metadata.Ring, nil
}

func (s *Store) writeRingFile(r *ring.Ring) {
	if s.options.DataDir == "" {
		return
	}
	data, err := json.Marshal(shardMetadata{Ring: r})
	if err == nil {
		err = writeFileAtomically(s.getRingFilePath(), data)
	}
	if err != nil {
		s.log.Warn("cannot write "+ringFileName+" in the data directory", "error", err)
	}
}

func writeFileAtomically(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".cluster-*")
	if err != nil {
		return err
	}
	_, writeErr := file.Write(data)
	if err := errors.Join(writeErr, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return os.Rename(file.Name(), path)
}
