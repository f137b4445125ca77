package paste

import (
	"context"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"terse/internal/audit"
	"terse/internal/auth"
	"terse/internal/concurrency"
	"terse/internal/localcache"
	"terse/internal/password"
	"terse/internal/paste/cleanup"
	"terse/internal/paste/quota"
	"terse/internal/units"
	"terse/shard"
)

// detachedTimeout bounds store calls that do not end with a request's context.
const detachedTimeout = 10 * time.Second

// An AuditTrail records deletes. *audit.Trail implements it.
type AuditTrail interface {
	Begin(context.Context, ...audit.Event) (audit.Pending, error)
}

// Dependencies are the inputs of New.
type Dependencies struct {
	Settings Settings
	Store    shard.Store
	// IsHealthy reports whether the shard of a store key is available.
	IsHealthy func(key string) bool
	Audit     AuditTrail
	Passwords *password.Hasher
	// Admit is called before each create. It applies the principal's rate limit,
	// and returns their storage quota, or 0 for none.
	Admit   func(context.Context, auth.Principal) (units.Size, error)
	Now     func() time.Time
	Log     *slog.Logger
	Metrics prometheus.Registerer
}

// A Service creates, reads, lists and deletes pastes. It runs nothing in the
// background: its node calls Sweep.
type Service struct {
	settings    Settings
	store       shard.Store
	isHealthy   func(key string) bool
	trail       AuditTrail
	passwords   *password.Hasher
	admitCreate func(context.Context, auth.Principal) (units.Size, error)
	now         func() time.Time
	log         *slog.Logger

	usage       *quota.Tracker
	queue       *cleanup.Queue
	chunkCache  localcache.Cache[chunkID, []byte]
	chunkWrites *concurrency.Limiter
	readLimiter *readLimiter
	metrics     *metrics
	// failpoint is called after each commit step, for tests to crash or pause there.
	failpoint func(name string)
}

// New returns a Service. Any number of them may share a store.
func New(dependencies Dependencies) *Service {
	s := &Service{
		settings:    dependencies.Settings,
		store:       dependencies.Store,
		isHealthy:   dependencies.IsHealthy,
		trail:       dependencies.Audit,
		passwords:   dependencies.Passwords,
		admitCreate: dependencies.Admit,
		now:         dependencies.Now,
		log:         dependencies.Log,
		queue:       cleanup.NewQueue(dependencies.Store, dependencies.IsHealthy, dependencies.Now),
		chunkCache:  newChunkCache(dependencies.Settings.CacheSize),
		chunkWrites: concurrency.NewLimiter(concurrency.Limits{MaxInFlight: maxConcurrentChunkWrites}),
		failpoint:   func(string) {},
	}
	s.usage = quota.NewTracker(quota.Dependencies{
		Store:        s.store,
		EnqueueCheck: s.enqueueUploadCheck,
		Now:          s.now,
		Failpoint:    func(name string) { s.failpoint(name) },
	})
	s.readLimiter = newReadLimiter(s.settings.ReadsPerSecond, s.now, s.loadRecordBatch)
	s.metrics = newMetrics(dependencies.Metrics, s.readLimiter, s.queue)
	return s
}
