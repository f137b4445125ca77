package backup

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"terse/internal/problem"
	"terse/internal/retry"
	"terse/shard"
	"terse/shard/control"
)

const (
	// leaseTTL is how long maintenance stays paused after the lock's holder has crashed.
	leaseTTL = 30 * time.Second
	// leaseRenewInterval lets several renewals fail before the lease expires.
	leaseRenewInterval = leaseTTL / 6
	// quiesceTimeout is longer than any maintenance job, and shorter than the client's timeout.
	quiesceTimeout = 45 * time.Second
	// acknowledgeTimeout is longer than one barrier, because a node may have much to reload.
	acknowledgeTimeout   = 5 * time.Second
	barrierRetryInterval = 100 * time.Millisecond
	// releaseTimeout covers clearing the lease and waiting for the acknowledgements.
	releaseTimeout = 2 * acknowledgeTimeout
)

// quiescePollBackoff starts short, because an idle cluster quiesces at once.
var quiescePollBackoff = retry.Backoff{Initial: time.Millisecond, Max: 200 * time.Millisecond}

var (
	errLockHeld = problem.New(problem.Conflict,
		"another backup or restore is running; if its node has died, try again in %s", leaseTTL)
	errLeaseLost = problem.New(problem.Conflict,
		"the control shard was unreachable for %s, so the nodes resumed maintenance: try again", leaseTTL)
	errResharding = problem.New(problem.Conflict,
		"the shards are being moved: try again when `terse shards status` says that the move has ended")
)

// A maintenanceLock is the holder's side of a lease.
//
// A node pauses maintenance when it sees the lease, until it sees the lease gone. So if
// every node has reported that it is quiesced, and a later renewal finds the same
// lease, then no node ran maintenance in between, regardless of their clocks.
type maintenanceLock struct {
	deps    *Dependencies
	lease   lease
	cancel  context.CancelCauseFunc
	renewer sync.WaitGroup
}

// acquireLock returns once every node is quiesced, with a context that ends if the lease is lost.
func (s *Service) acquireLock(ctx context.Context, blocksRequests bool) (*maintenanceLock, context.Context, error) {
	l := &maintenanceLock{deps: &s.deps, lease: lease{ID: rand.Text(), BlocksRequests: blocksRequests}}
	err := l.replaceLease(ctx, lease{}, l.lease)
	if errors.Is(err, errLeaseLost) {
		return nil, nil, errLockHeld
	}
	if err != nil {
		return nil, nil, err
	}
	ctx, l.cancel = context.WithCancelCause(ctx)
	l.renewer.Go(func() {
		for retry.Sleep(ctx, leaseRenewInterval) == nil {
			if err := l.renewLease(ctx); errors.Is(err, errLeaseLost) {
				l.cancel(err)
			}
		}
	})
	if err := l.quiesceCluster(ctx); err != nil {
		l.release(ctx)
		return nil, nil, err
	}
	return l, ctx, nil
}

func (l *maintenanceLock) quiesceCluster(ctx context.Context) error {
	outcome, err := l.notifyNodes(ctx)
	if err != nil {
		return err
	}
	if !outcome.IsConfirmed() {
		return problem.New(problem.Conflict,
			"node %s did not acknowledge the maintenance lock: start it or, if it is dead, run `terse shards forget`",
			strings.Join(outcome.UnacknowledgedNodes, ", "))
	}
	if err := l.waitUntilQuiesced(ctx); err != nil {
		return err
	}
	ring, err := l.deps.Store.RefreshRing(ctx)
	if err == nil && ring.Move != nil {
		return errResharding
	}
	return err
}

func (l *maintenanceLock) waitUntilQuiesced(ctx context.Context) error {
	startedAt := time.Now()
	for retryCount := 0; ; retryCount++ {
		members, err := l.deps.Control.ListMembers(ctx)
		if err != nil {
			return err
		}
		quiescedRows, err := l.deps.Store.Range(ctx, quiescedKey, shard.Span{From: l.lease.ID})
		if err != nil {
			return err
		}
		busyIndex := slices.IndexFunc(members, func(member control.Member) bool {
			return !slices.ContainsFunc(quiescedRows, func(row shard.Row) bool {
				return row.ClusteringKey == l.lease.ID+member.Name
			})
		})
		if busyIndex < 0 {
			return nil
		}
		if time.Since(startedAt) > quiesceTimeout {
			return problem.New(problem.Conflict, "node %s did not finish its work in progress within %s: try again",
				members[busyIndex].Name, quiesceTimeout)
		}
		if err := quiescePollBackoff.Sleep(ctx, retryCount); err != nil {
			return err
		}
	}
}

// renewLease also proves, if it succeeds, that the lease has never expired.
func (l *maintenanceLock) renewLease(ctx context.Context) error {
	return l.replaceLease(ctx, l.lease, l.lease)
}

// replaceLease returns errLeaseLost unless the stored lease is expected or, after an
// attempt with an unknown outcome, already replacement.
func (l *maintenanceLock) replaceLease(ctx context.Context, expected, replacement lease) error {
	return retryWithBackoff(ctx, func() error {
		_, err := shard.Update(ctx, l.deps.Store, stateKey, leaseClusteringKey, func(row *shard.Row) (err error) {
			var stored lease
			if row.Exists() {
				err = json.Unmarshal(row.Value, &stored)
			}
			if err != nil || stored != expected && stored != replacement {
				return errLeaseLost
			}
			row.TTL = leaseTTL
			row.Value, err = json.Marshal(replacement)
			return err
		})
		return err
	})
}

// release clears the lease. The outcome tells whether every node has resumed.
func (l *maintenanceLock) release(ctx context.Context) (outcome control.Outcome) {
	l.cancel(nil)
	l.renewer.Wait()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
	defer cancel()
	err := l.replaceLease(ctx, l.lease, lease{})
	if err == nil {
		outcome, err = l.notifyNodes(ctx)
	}
	if err != nil {
		l.deps.Log.Warn("releasing the maintenance lock failed, maintenance is paused until its lease expires",
			"error", err)
		outcome.StaleUntil = time.Now().UTC().Add(leaseTTL).Truncate(time.Second)
	}
	return outcome
}

// notifyNodes makes every node read the state, and waits up to acknowledgeTimeout for them.
func (l *maintenanceLock) notifyNodes(ctx context.Context) (control.Outcome, error) {
	position, err := l.deps.Control.Publish(ctx, controlTopic, nil)
	if err != nil {
		return control.Outcome{}, err
	}
	startedAt := time.Now()
	for {
		outcome := l.deps.Control.AwaitBarrier(ctx, position)
		if outcome.IsConfirmed() || time.Since(startedAt) > acknowledgeTimeout {
			return outcome, nil
		}
		if err := retry.Sleep(ctx, barrierRetryInterval); err != nil {
			return control.Outcome{}, err
		}
	}
}
