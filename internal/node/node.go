// Package node assembles the services of one Terse process from its config.
package node

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"terse/internal/audit"
	"terse/internal/auth"
	"terse/internal/backup"
	"terse/internal/blocklist"
	"terse/internal/clicks"
	"terse/internal/config"
	"terse/internal/domain"
	"terse/internal/link"
	"terse/internal/link/transfer"
	"terse/internal/password"
	"terse/internal/paste"
	"terse/internal/rate"
	"terse/internal/reindex"
	"terse/keygen"
	"terse/shard/cache"
	"terse/shard/cluster"
	"terse/shard/control"
	"terse/shard/redis"
	"terse/shard/reshard"
)

// Options are what a node takes from its process rather than its config.
type Options struct {
	Log *slog.Logger
	// Now is the clock that decides expiry.
	Now func() time.Time
	// Lease lets tests shorten the membership lease.
	Lease time.Duration
	// Cluster lets tests replace the back ends.
	Cluster cluster.Options
	// IsBlocked lets tests replace the blocklist check of destinations.
	IsBlocked func(url []byte) bool
}

// A Node holds every service of one process except the HTTP server.
type Node struct {
	Config  config.Config
	Log     *slog.Logger
	Metrics *prometheus.Registry
	Now     func() time.Time

	Store   *cluster.Store
	Control *control.Node
	Redis   *redis.Client // nil without Redis
	Keys    *keygen.Generator
	Limiter *rate.Limiter

	Audit     *audit.Trail
	Tokens    *auth.Tokens
	Owners    *auth.Owners
	Passwords *password.Hasher
	Domains   *domain.Registry
	Blocklist *blocklist.Blocklist
	Clicks    *clicks.Counter
	Links     *link.Service
	Transfer  *transfer.Service
	Pastes    *paste.Service

	Backups   *backup.Service
	Resharder *reshard.Resharder
	Reindexer *reindex.Service

	// Admin is the admin token that this node was given or has saved, if any.
	Admin auth.FirstAdmin

	linkCache *cache.Cache

	jobs    []func(context.Context)
	closers []func(context.Context) error
}

// Open connects to the stores, joins the cluster and starts the background jobs.
// cfg.Listen and cfg.BaseURL must be final. If Open fails, it closes what it opened.
func Open(ctx context.Context, cfg config.Config, options Options) (*Node, error) {
	n := &Node{
		Config:  cfg,
		Log:     cmp.Or(options.Log, slog.New(slog.DiscardHandler)),
		Metrics: prometheus.NewRegistry(),
		Now:     options.Now,
	}
	if n.Now == nil {
		n.Now = time.Now
	}
	err := n.openServices(ctx, options)
	if err == nil {
		err = n.joinCluster(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, n.Close(context.WithoutCancel(ctx)))
	}
	return n, nil
}

// Close stops the jobs, stores buffered data and leaves the cluster, in the
// reverse order of Open. The node must have stopped serving requests.
func (n *Node) Close(ctx context.Context) (err error) {
	for _, closer := range slices.Backward(n.closers) {
		err = errors.Join(err, closer(ctx))
	}
	n.closers = nil
	return err
}

func (n *Node) addCloser(closer func(context.Context) error) { n.closers = append(n.closers, closer) }

// addCleanup is addCloser for a function that cannot fail.
func (n *Node) addCleanup(cleanup func()) {
	n.addCloser(func(context.Context) error {
		cleanup()
		return nil
	})
}
