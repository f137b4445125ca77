// Package index stores any number of ordered lists on a shard.Store. A batch of
// writes costs one more row, however many lists it changes.
//
// It is a log-structured merge tree:
//
//	journal.go   a node appends postings to its own journal
//	flush.go     it soon sorts the journal into an immutable run (run.go)
//	merge.go     runs of similar size are merged
//	manifest.go  one row on the control shard lists the current journals and runs
//	walk.go      a reader merges all of them, so it sees every acknowledged posting
//
// An added entry stays until it is deleted. The reverse is not guaranteed: a deleted
// entry may be visible for a while, or reappear. So readers validate entries against
// the records that they point to, and delete stale ones again.
package index

import (
	"cmp"
	"context"
	"encoding/binary"
	"log/slog"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"terse/internal/batch"
	"terse/shard"
)

// Options describe the node that an Index runs on.
type Options struct {
	// Node is a name that this process owns. Open revokes the lease of the
	// previous process with that name, whose journals are then sealed (seal.go).
	Node string
	// IsHealthy reports whether the shard that holds a store key is available.
	IsHealthy func(key string) bool
	// GetShard returns the name of the shard that holds a store key.
	GetShard func(key string) string
	Log      *slog.Logger
}

// An Index is one node's access to the lists that all nodes share.
type Index struct {
	store      shard.Store
	options    Options
	tuning     tuning
	addBatcher *batch.Batcher[Posting]

	mu            sync.Mutex
	lease         lease
	journals      []*journal        // open for writing
	queuedDeletes []Posting         // not yet in a journal
	mergeTiers    map[storageID]int // the tier of each merge that runs on this node, by its output

	// These are owned by the maintenance goroutine.
	lastCompactedAt time.Time
	garbageSince    map[storageID]time.Time  // when this node first saw each item of manifest.Garbage
	sealTimes       map[journalRef]time.Time // when this node sealed each journal of another writer
	workers         sync.WaitGroup

	collectionMutex sync.Mutex // held while garbage is being deleted
}

// tuning holds the sizes and durations that tests reduce.
type tuning struct {
	// pageSize is the unit of reading a run, and partSize bounds the bytes under one store key.
	pageSize, partSize int
	// A journal is flushed when it reaches any of these. Every walk reads the unflushed journals.
	flushSize, flushRowCount int
	flushAge                 time.Duration
	// A walk that skips tombstoneThreshold consecutive deleted keys records a rangeTombstone.
	tombstoneThreshold int
	// Journals and runs stay readable for gracePeriod after they become garbage. A walk must end in half of it.
	gracePeriod time.Duration
	// sealCheckInterval must be less than sealDelay: see seal.go.
	sealCheckInterval, sealDelay time.Duration
}

var defaultTuning = tuning{
	pageSize:           8 << 10,
	partSize:           4 << 20,
	flushSize:          2 << 20,
	flushRowCount:      1024,
	flushAge:           5 * time.Second,
	tombstoneThreshold: 4096,
	gracePeriod:        30 * time.Second,
	sealCheckInterval:  20 * time.Second,
	sealDelay:          30 * time.Second,
}

// maxParallelAdds lets the next batch start while the previous one waits for its sync.
const maxParallelAdds = 2

// Open registers this node as a writer. The caller must then call Run.
func Open(ctx context.Context, store shard.Store, options Options) (*Index, error) {
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	x := &Index{
		store:      store,
		options:    options,
		tuning:     defaultTuning,
		mergeTiers: map[storageID]int{},
		sealTimes:  map[journalRef]time.Time{},
	}
	x.addBatcher = batch.New(maxParallelAdds, maxPostingsPerRow, func(postings []Posting) error {
		return x.AddWithRows(context.Background(), postings, nil)
	})
	if err := x.renewLease(ctx); err != nil {
		return nil, err
	}
	_, err := x.rotateJournals(ctx)
	return x, err
}

const (
	dataPrefix    = "ix/"
	controlPrefix = shard.ControlPrefix + dataPrefix
)

// IsIndexKey reports whether a store key belongs to the index. Its rows are valid only
// as a consistent snapshot, so a copy of a live store omits them and adds the postings again.
func IsIndexKey(key string) bool {
	return strings.HasPrefix(key, dataPrefix) || strings.HasPrefix(key, controlPrefix)
}

// A storageID is the random identifier of a writer, or of a journal, run or part. It is never reused.
type storageID uint64

func (id storageID) storeKey() string {
	return string(binary.BigEndian.AppendUint64([]byte(dataPrefix), uint64(id)))
}

// maxPlacementAttempts ends generateID's search when few shards, or none, qualify.
const maxPlacementAttempts = 256

// generateID returns an ID whose key is on a healthy shard and, if possible, not on avoidedShard.
func (x *Index) generateID(avoidedShard string) storageID {
	chosen := storageID(rand.Uint64())
	for range maxPlacementAttempts {
		candidate := storageID(rand.Uint64())
		if !x.options.IsHealthy(candidate.storeKey()) {
			continue
		}
		chosen = candidate
		if x.options.GetShard(chosen.storeKey()) != avoidedShard {
			break
		}
	}
	return chosen
}
