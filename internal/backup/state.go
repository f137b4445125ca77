package backup

import (
	"context"
	"errors"

	"github.com/go-json-experiment/json"

	"terse/shard"
)

const (
	// controlTopic tells every node to read the state again.
	controlTopic = "backup"

	stateKey             = shard.ControlPrefix + "backup"
	leaseClusteringKey   = "lease"
	restoreClusteringKey = "restore"
	// quiescedKey has a row, at the lease ID and the node's name, for each node that has drained for a lease.
	quiescedKey = stateKey + "/quiet"
)

// A lease pauses every node's maintenance until it is released or its row expires.
// The zero lease means that there is none.
type lease struct {
	ID string `json:"id,omitzero"`
	// BlocksRequests makes the nodes reject requests as well.
	BlocksRequests bool `json:"closes,omitzero"`
}

// A restoreState describes the last restore that began. Until it is done the nodes
// reject requests, even without a lease.
type restoreState struct {
	BackupID string `json:"backup,omitzero"`
	Done     bool   `json:"done,omitzero"`
	// OmitsOneTimePastes and UsesUpOneTimeLinks must not change when an interrupted restore is run again.
	OmitsOneTimePastes bool `json:"omitsOneTimePastes,omitzero"`
	UsesUpOneTimeLinks bool `json:"usesUpOneTimeLinks,omitzero"`
}

func newRestoreState(backupID string, options RestoreOptions) restoreState {
	return restoreState{
		BackupID:           backupID,
		OmitsOneTimePastes: !options.OneTimePastes,
		UsesUpOneTimeLinks: !options.OneTimeLinks,
	}
}

func (r restoreState) isUnfinished() bool { return r.BackupID != "" && !r.Done }

func readState(ctx context.Context, store shard.Store) (currentLease lease, lastRestore restoreState, err error) {
	rows, err := store.Range(ctx, stateKey, shard.Span{})
	for _, row := range rows {
		switch row.ClusteringKey {
		case leaseClusteringKey:
			err = errors.Join(err, json.Unmarshal(row.Value, &currentLease))
		case restoreClusteringKey:
			err = errors.Join(err, json.Unmarshal(row.Value, &lastRestore))
		}
	}
	return currentLease, lastRestore, err
}
