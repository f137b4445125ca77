package node

import (
	"context"
	"errors"

	"terse/internal/backup"
)

func (n *Node) openBackups() {
	n.Backups = backup.New(backup.Dependencies{
		Store:             n.Store,
		Control:           n.Control,
		Keys:              n.Keys,
		Audit:             n.Audit,
		Now:               n.Now,
		Log:               n.Log,
		Flush:             n.Clicks.Flush,
		Reindex:           n.Links.Reindex,
		Reload:            n.reloadAfterRestore,
		NewOneTimeTracker: n.Links.NewOneTimeTracker,
	})
	n.linkCache.SetLoadCheck(n.Backups.CheckNotRestoring)
	n.addJob(n.Backups.Run)
}

// reloadAfterRestore discards all state that the node cached before the restore.
func (n *Node) reloadAfterRestore(ctx context.Context, restoreID string) error {
	if n.Redis != nil {
		n.Redis.SetNamespace(n.Store.ID() + "." + restoreID)
	}
	n.linkCache.Clear()
	return errors.Join(n.Keys.Reload(ctx), n.Control.ReloadTables(ctx), n.Blocklist.Reset(ctx))
}
