package cassandra

import (
	"context"
	"errors"
	"fmt"
	"syscall"

	"github.com/gocql/gocql"
)

const allowUnsyncedHint = "or accept the risk with allow_unsynced = true"

// getUnsyncedError returns the reason why writes are not durable on some host, or nil.
func (d *dialer) getUnsyncedError() error {
	for _, state := range d.hosts.Range {
		if err := state.(*hostState).unsyncedError.Load(); err != nil {
			return *err
		}
	}
	return nil
}

// dialAndCheckSync dials before it checks. If the host restarts in between, the
// connection is closed, so no connection outlives the setting that was checked.
func (d *dialer) dialAndCheckSync(ctx context.Context, host *gocql.HostInfo) (*gocql.DialedHost, error) {
	dialed, err := d.dial(ctx, host)
	if errors.Is(err, syscall.ECONNREFUSED) {
		d.getHostState(host).unsyncedError.Store(nil) // a stopped host acknowledges no writes
	}
	if err != nil || d.spec.AllowUnsynced {
		return dialed, err
	}
	syncErr := d.checkCommitLogSync(ctx, host)
	switch {
	case syncErr == nil:
		d.getHostState(host).unsyncedError.Store(nil)
	case errors.Is(syncErr, ErrUnsynced):
		previous := d.getHostState(host).unsyncedError.Swap(&syncErr)
		if previous == nil && d.isOpen.Load() {
			d.log.Error("rejecting writes to Cassandra", "error", syncErr)
		}
	default:
		return nil, errors.Join(syncErr, dialed.Conn.Close())
	}
	return dialed, nil
}

// checkCommitLogSync reads commitlog_sync from host, over a separate session.
// It returns ErrUnsynced unless the host is known to sync before it acknowledges a write.
func (d *dialer) checkCommitLogSync(ctx context.Context, host *gocql.HostInfo) error {
	address := host.ConnectAddressAndPort()
	dialHost := func(ctx context.Context, _ *gocql.HostInfo) (*gocql.DialedHost, error) { return d.dial(ctx, host) }
	config := d.newClusterConfig(dialHost, address)
	config.DisableInitialHostLookup = true
	config.ReconnectInterval = 0
	config.Events.DisableTopologyEvents = true
	config.Events.DisableNodeStatusEvents = true
	session, err := createSession(ctx, config)
	if err != nil {
		return err
	}
	defer session.Close()

	var mode string
	const statement = `SELECT value FROM system_views.settings WHERE name = 'commitlog_sync'`
	err = session.Query(statement).WithContext(ctx).Scan(&mode)
	switch {
	case hasCode(err, gocql.ErrCodeUnauthorized):
		return fmt.Errorf("%w: this role cannot read commitlog_sync on %s: "+
			"GRANT SELECT ON system_views.settings TO %s, %s", ErrUnsynced, address, d.spec.Username, allowUnsyncedHint)
	case hasCode(err, gocql.ErrCodeInvalid), errors.Is(err, gocql.ErrNotFound):
		return fmt.Errorf("%w: %s does not show commitlog_sync in system_views.settings: run Cassandra 5, %s",
			ErrUnsynced, address, allowUnsyncedHint)
	case err == nil && mode != "batch" && mode != "group":
		return fmt.Errorf("%w: %s has commitlog_sync: %s. Set commitlog_sync: batch in its cassandra.yaml, "+
			"remove commitlog_sync_period and restart it, %s", ErrUnsynced, address, mode, allowUnsyncedHint)
	}
	return err
}
