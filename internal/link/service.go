package link

import (
	"time"

	"terse/internal/audit"
	"terse/internal/auth"
	"terse/internal/batch"
	"terse/internal/clicks"
	"terse/internal/domain"
	"terse/internal/index"
	"terse/internal/link/internal/record"
	"terse/internal/password"
	"terse/keygen"
	"terse/shard"
	"terse/shard/cache"
	"terse/shard/control"
)

const (
	// operationTimeout bounds one operation, including its retries on contended rows and its queueing.
	operationTimeout = 45 * time.Second
	// maxConcurrentInserts lets one batch of creates be encoded while another is being synced.
	maxConcurrentInserts = 2
	// maxConcurrentSwaps bounds the transactions that one batch create or sweep has in flight.
	maxConcurrentSwaps = 64
)

// Dependencies are the arguments of New.
type Dependencies struct {
	Settings Settings
	Store    shard.Store
	// IsHealthy reports whether the shard that holds a store key is responding.
	IsHealthy func(key string) bool
	// IsBlocked reports whether a destination is on the blocklist.
	IsBlocked func(url []byte) bool
	Control   *control.Node
	Keys      *keygen.Generator
	// Cache must have a Layout of Keys as its source.
	Cache     *cache.Cache
	Clicks    *clicks.Counter
	Domains   *domain.Registry
	Owners    *auth.Owners
	Passwords *password.Hasher
	Audit     *audit.Trail
	Now       func() time.Time
}

// Service implements the operations on links.
type Service struct {
	deps    Dependencies
	records *record.Store
	index   *index.Index
	inserts *batch.Batcher[*pendingLink]
	uses    *useBatcher
}

// New returns a Service, which needs SetIndex before it is used.
func New(dependencies Dependencies) *Service {
	s := &Service{
		deps:    dependencies,
		records: record.NewStore(dependencies.Store, dependencies.Keys, dependencies.IsHealthy),
		uses:    newUseBatcher(dependencies.Store),
	}
	s.inserts = batch.New(maxConcurrentInserts, MaxBatchSize, s.flushInserts)
	return s
}

// SetIndex provides the index, which can be opened only after the node has joined the cluster.
func (s *Service) SetIndex(linkIndex *index.Index) { s.index = linkIndex }
