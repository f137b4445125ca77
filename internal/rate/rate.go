// Package rate provides token-bucket rate limits that hold across all nodes.
package rate

import (
	"cmp"
	"context"
	"hash/maphash"
	"math"
	"sync"
	"time"

	"github.com/maypok86/otter/v2"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"terse/internal/localcache"
	"terse/internal/problem"
	"terse/shard/redis"
)

// A Limit admits Burst at once, and PerSecond in the long run. Both are positive.
type Limit struct {
	PerSecond float64
	Burst     int
	// Subject completes the message "too many ...", as in "wrong passwords".
	Subject string
	// Setting says where the limit can be changed, if it can.
	Setting string
}

func (l Limit) newError(kind problem.Kind) *problem.Error {
	rate := l.PerSecond
	unit := "second"
	if rate < 1 {
		rate *= time.Minute.Seconds()
		unit = "minute"
	}
	err := problem.New(kind, "too many %s: the limit is %.7g a %s, and %d at once",
		cmp.Or(l.Subject, "requests"), rate, unit, l.Burst)
	if l.Setting != "" {
		err.Detail += " (" + l.Setting + ")"
	}
	return err
}

// defaultMaxKeys bounds the memory that a flood of distinct keys takes.
const defaultMaxKeys = 100_000

// Options configure a Limiter. Each may be left zero.
type Options struct {
	// MaxKeys bounds the buckets in memory. The least used are evicted. 0 means defaultMaxKeys.
	MaxKeys int
	Metrics prometheus.Registerer
}

// A Limiter keeps each token bucket twice, on the node and in Redis, and a
// request needs tokens from both. The node's bucket is always charged, so a Redis
// outage or restart grants no new burst.
type Limiter struct {
	shared    *redis.Client
	seed      maphash.Seed
	buckets   localcache.Cache[uint64, *tokenBucket]
	throttled prometheus.Counter
}

// New returns a Limiter. With a nil shared, its limits hold per node.
func New(shared *redis.Client, options Options) *Limiter {
	return &Limiter{
		shared:  shared,
		seed:    maphash.MakeSeed(),
		buckets: otter.Must(&otter.Options[uint64, *tokenBucket]{MaximumSize: cmp.Or(options.MaxKeys, defaultMaxKeys)}),
		throttled: promauto.With(options.Metrics).NewCounter(prometheus.CounterOpts{
			Name: "terse_throttled_total", Help: "Requests rejected by a rate limit.",
		}),
	}
}

// Take admits n events under key, or rejects them all as Throttled. More than
// a burst could never be admitted, and is TooLarge.
func (l *Limiter) Take(ctx context.Context, key string, n int, limit Limit) error {
	if n > limit.Burst {
		return limit.newError(problem.TooLarge)
	}
	local, _ := l.buckets.ComputeIfAbsent(maphash.String(l.seed, key), func() (*tokenBucket, bool) {
		return new(tokenBucket), false
	})
	wait := local.takeTokens(n, limit)
	if wait == 0 && l.shared != nil {
		sharedWait, err := l.shared.TakeTokens(ctx, key, n, limit.PerSecond, limit.Burst)
		if err == nil && sharedWait > 0 {
			wait = sharedWait
			local.adoptSharedLevel(n, limit, wait)
		}
	}
	if wait == 0 {
		return nil
	}
	l.throttled.Inc()
	err := limit.newError(problem.Throttled)
	err.RetryAfter = wait
	return err
}

// A tokenBucket holds how much of the burst is used, not how much is left, so that
// a raised limit takes effect at once.
type tokenBucket struct {
	mu        sync.Mutex
	used      float64
	updatedAt time.Time
}

func (b *tokenBucket) takeTokens(n int, limit Limit) (wait time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	burst := float64(limit.Burst)
	refilled := now.Sub(b.updatedAt).Seconds() * limit.PerSecond
	b.used = max(0, min(b.used, burst)-refilled)
	b.updatedAt = now
	if excess := b.used + float64(n) - burst; excess > 0 {
		return time.Duration(math.Ceil(excess / limit.PerSecond * float64(time.Second)))
	}
	b.used += float64(n)
	return 0
}

// adoptSharedLevel copies the level of a shared bucket that will admit n after wait.
// Until then, the node rejects requests without calling Redis.
func (b *tokenBucket) adoptSharedLevel(n int, limit Limit, wait time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.used = float64(limit.Burst-n) + wait.Seconds()*limit.PerSecond
	b.updatedAt = time.Now()
}
