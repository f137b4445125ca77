package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"terse/internal/audit"
	"terse/internal/auth"
	"terse/internal/blocklist"
	"terse/internal/password"
	"terse/internal/paste"
	"terse/internal/rate"
	"terse/internal/units"
	"terse/shard/cluster"
	"terse/shard/control"
	"terse/shard/embedded"
	"terse/shard/redis"
	"terse/shard/reshard"
)

// The intervals of the periodic jobs.
const (
	// blocklistRefreshInterval bounds how long a node that missed a notification has a stale list.
	blocklistRefreshInterval = time.Minute
	// clickRollupInterval is short because a step rolls up only the buckets that are due.
	clickRollupInterval = 3 * time.Second
	// linkSweepInterval can be long, because every read checks expiry itself.
	linkSweepInterval = 5 * time.Minute
	// pasteSweepInterval bounds how long a paste's text outlasts its due clean-up task.
	pasteSweepInterval = 10 * time.Second
)

// openServices constructs the services in dependency order.
func (n *Node) openServices(ctx context.Context, options Options) error {
	if err := n.openStore(ctx, options.Cluster); err != nil {
		return err
	}
	if err := n.openControl(options.Lease); err != nil {
		return err
	}
	n.openAccessServices()
	n.Blocklist = blocklist.New(n.Store, n.Control, n.Audit, n.Config.Links.Schemes)
	if err := n.openLinks(ctx, options.IsBlocked); err != nil {
		return err
	}
	n.openPastes()
	n.openBackups()
	n.Resharder = reshard.New(n.Store, n.Control, reshard.Options{
		IsPaused: n.Backups.IsMaintenancePaused,
		Log:      n.Log,
		Metrics:  n.Metrics,
	})
	n.addJob(n.Resharder.Run)

	// The names are metric label values, so they must not change. "folding clicks" is the roll-up.
	n.addPeriodicJob("refreshing the blocklist", blocklistRefreshInterval, asSingleStep(n.Blocklist.Reset))
	n.addPeriodicJob("folding clicks", clickRollupInterval, asSingleStep(n.Clicks.RollUpBatches))
	n.addPeriodicJob("sweeping expired links", linkSweepInterval, asSingleStep(n.Links.Sweep))
	n.addPeriodicJob("sweeping pastes", pasteSweepInterval, n.Pastes.Sweep)
	n.registerMetrics()
	return nil
}

func (n *Node) openStore(ctx context.Context, options cluster.Options) (err error) {
	options.DataDir = n.Config.Data
	options.Log = n.Log
	options.Metrics = n.Metrics
	n.Store, err = cluster.Open(ctx, n.Config.Shards, options)
	if errors.Is(err, embedded.ErrInUse) && !n.Config.ShardsListed {
		return fmt.Errorf("data directory %s: %w", n.Config.Data, embedded.ErrInUse)
	}
	if err != nil {
		return err
	}
	n.addCloser(func(context.Context) error { return n.Store.Close() })
	return nil
}

// openControl creates the control log client, and the Redis client that notifies it.
func (n *Node) openControl(lease time.Duration) error {
	hostname, err := os.Hostname()
	if err != nil {
		return fmt.Errorf("get the hostname for the node name: %w", err)
	}
	// No two live processes hold one port of one host, so a restart may replace this endpoint's membership.
	endpoint := hostname + "/" + n.Config.Listen
	options := control.Options{
		Name:         cmp.Or(n.Config.NodeName, endpoint),
		Endpoint:     endpoint,
		Lease:        lease,
		IsSingleNode: n.Store.IsEmbedded,
		Log:          n.Log,
		Metrics:      n.Metrics,
	}
	if n.Config.Redis.IsEnabled() {
		redisOptions := redis.Options{Namespace: n.Store.ID(), Log: n.Log, Metrics: n.Metrics}
		n.Redis, err = redis.Open(n.Config.Redis, redisOptions)
		if err != nil {
			return err
		}
		n.addCleanup(n.Redis.Close)
		options.Notifier = n.Redis
	}
	n.Control = control.New(n.Store, options)
	n.Store.Join(n.Control)
	return nil
}

func (n *Node) openAccessServices() {
	n.Limiter = rate.New(n.Redis, rate.Options{Metrics: n.Metrics})
	n.Audit = audit.New(n.Store, n.Config.Audit, n.Log)
	n.Tokens = auth.NewTokens(n.Store, n.Control, n.Audit, auth.Options{OIDC: n.Config.OIDC, Log: n.Log, Now: n.Now})
	n.Owners = auth.NewOwners(n.Control, n.Limiter, n.Audit, n.Config.Limits)
	n.Passwords = password.New(n.Store)
}

func (n *Node) openPastes() {
	n.Pastes = paste.New(paste.Dependencies{
		Settings:  n.Config.Pastes,
		Store:     n.Store,
		IsHealthy: n.Store.IsHealthy,
		Audit:     n.Audit,
		Passwords: n.Passwords,
		Now:       n.Now,
		Log:       n.Log,
		Metrics:   n.Metrics,
		Admit: func(ctx context.Context, principal auth.Principal) (units.Size, error) {
			return units.Size(n.Owners.GetPasteQuota(principal)), n.Owners.AdmitPaste(ctx, principal)
		},
	})
}

// joinCluster also starts the jobs. Until Control.Start returns, a running node may own
// this node's name, so openServices must not write to the store under that name.
func (n *Node) joinCluster(ctx context.Context) (err error) {
	if err := n.Control.Start(ctx); err != nil {
		return err
	}
	n.addCloser(n.Control.Stop)
	n.addCloser(n.Clicks.Close) // runs first, so the last clicks are stored while the node is a member
	if err := n.Domains.ValidateBaseURL(); err != nil {
		return err
	}
	n.Admin, err = n.Tokens.Bootstrap(ctx, n.Config.Data, n.Config.AdminToken)
	if err != nil {
		return err
	}
	if err := n.openIndex(ctx); err != nil {
		return err
	}
	n.startJobs(ctx)
	return nil
}
