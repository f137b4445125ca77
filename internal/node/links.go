package node

import (
	"context"

	"terse/internal/clicks"
	"terse/internal/domain"
	"terse/internal/index"
	"terse/internal/link"
	"terse/internal/link/transfer"
	"terse/internal/reindex"
	"terse/keygen"
	"terse/shard/cache"
	"terse/shard/ring"
)

// embeddedIndexNodeName is the same for every embedded node, so that each takes
// over the index lease of the data directory's previous user. It is stored.
const embeddedIndexNodeName = "alone"

// openLinks opens the link services and what only they use. isBlocked may be nil.
func (n *Node) openLinks(ctx context.Context, isBlocked func(url []byte) bool) (err error) {
	n.Keys, err = keygen.Open(ctx, n.Store, keygen.Options{Log: n.Log, Metrics: n.Metrics})
	if err != nil {
		return err
	}
	n.addCleanup(n.Keys.Close)
	n.Domains, err = domain.New(n.Control, n.Audit, n.Config.BaseURL)
	if err != nil {
		return err
	}
	layout := link.Layout{Keys: n.Keys}
	n.Clicks, err = clicks.New(n.Store, clicks.Options{
		Settings:  n.Config.Stats,
		LocateRow: layout.LocateRow,
		Now:       n.Now,
		Log:       n.Log,
		Metrics:   n.Metrics,
	})
	if err != nil {
		return err
	}
	n.addJob(n.Clicks.Run)

	cacheOptions := cache.Options{Size: int(n.Config.Cache.Size), Metrics: n.Metrics}
	if n.Redis != nil {
		cacheOptions.Shared = n.Redis
	}
	n.linkCache, err = cache.New(n.Store, n.Control, layout, cacheOptions)
	if err != nil {
		return err
	}
	if isBlocked == nil {
		isBlocked = n.Blocklist.IsBlocked
	}
	dependencies := link.Dependencies{
		Settings:  n.Config.Links,
		Store:     n.Store,
		IsHealthy: n.Store.IsHealthy,
		Control:   n.Control,
		Keys:      n.Keys,
		Cache:     n.linkCache,
		Clicks:    n.Clicks,
		Domains:   n.Domains,
		Owners:    n.Owners,
		Passwords: n.Passwords,
		Audit:     n.Audit,
		Now:       n.Now,
		IsBlocked: isBlocked,
	}
	n.Links = link.New(dependencies)
	n.Transfer = transfer.New(n.Links, dependencies)
	n.Reindexer = reindex.New(reindex.Dependencies{Store: n.Store, Audit: n.Audit, IndexRows: n.Links.IndexRows})
	return nil
}

// openIndex takes over the index lease of this node's name, so it must follow Control.Start.
func (n *Node) openIndex(ctx context.Context) error {
	nodeName := n.Control.Name()
	if n.Store.IsEmbedded() {
		nodeName = embeddedIndexNodeName
	}
	linkIndex, err := index.Open(ctx, n.Store, index.Options{
		Node:      nodeName,
		IsHealthy: n.Store.IsHealthy,
		Log:       n.Log,
		GetShard:  func(key string) string { return n.Store.Ring().Table.GetAssignment(ring.GetPartition(key)).Shard },
	})
	if err != nil {
		return err
	}
	n.Links.SetIndex(linkIndex)
	n.addJob(linkIndex.Run)
	return nil
}
