package index

import (
	"context"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"terse/shard"
)

const manifestKey = controlPrefix + "manifest"

// The manifest lists everything that the index consists of. Each maintenance step
// writes its output under new keys, and commits by one compare-and-swap of the manifest.
type manifest struct {
	Journals        []journalRef     `json:"journals"`
	Runs            []run            `json:"runs"`
	Merges          []mergeClaim     `json:"merges"`
	RangeTombstones []rangeTombstone `json:"holes"`
	Garbage         []garbageRef     `json:"garbage"`
	// FlushCount is the number of journals flushed so far. It orders runs by age.
	FlushCount int64 `json:"folds"`
}

type journalRef struct {
	ID     storageID `json:"id"`
	Writer storageID `json:"writer"`
}

// A garbageRef is a journal or a run whose rows are not yet deleted.
type garbageRef struct {
	ID    storageID `json:"id"`
	IsRun bool      `json:"run,omitzero"`
}

func (m *manifest) addGarbageRun(runID storageID) {
	m.Garbage = append(m.Garbage, garbageRef{ID: runID, IsRun: true})
}

func decodeManifest(row shard.Row) (m manifest, err error) {
	if !row.Exists() {
		return m, nil
	}
	if err := json.Unmarshal(row.Value, &m); err != nil {
		return m, fmt.Errorf("decode version %d of the index manifest: %w", row.Version, err)
	}
	return m, nil
}

func (x *Index) readManifest(ctx context.Context) (manifest, error) {
	row, err := x.store.Get(ctx, manifestKey, "")
	if err != nil {
		return manifest{}, err
	}
	return decodeManifest(row)
}

// updateManifest applies edit by compare-and-swap, and returns the edited manifest.
// It stores nothing if edit returns false.
func (x *Index) updateManifest(ctx context.Context, edit func(*manifest) bool) (m manifest, err error) {
	_, err = shard.Update(ctx, x.store, manifestKey, "", func(row *shard.Row) (err error) {
		m, err = decodeManifest(*row)
		if err != nil {
			return err
		}
		if !edit(&m) {
			return shard.ErrUnchanged
		}
		row.Value, err = json.Marshal(m)
		return err
	})
	return m, err
}

// removeMatching deletes the items that match, and reports whether there were any.
func removeMatching[T any](items *[]T, matches func(T) bool) bool {
	previousCount := len(*items)
	*items = slices.DeleteFunc(*items, matches)
	return len(*items) < previousCount
}
