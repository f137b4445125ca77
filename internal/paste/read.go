package paste

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"terse/internal/auth"
	"terse/internal/password"
	"terse/internal/problem"
	"terse/internal/retrytoken"
	"terse/shard"
)

// maxBurnAttempts bounds the tries to learn the outcome of a burn's compare-and-swap.
// After that the reader gets the store error, and can retry with a retry token.
const maxBurnAttempts = 3

var (
	errNotFound       = problem.New(problem.NotFound, "there is no such paste")
	errDeleted        = problem.New(problem.Gone, "the paste was deleted")
	errBurnt          = problem.New(problem.Gone, "the paste could be read once, and has been")
	errExpired        = problem.New(problem.Gone, "the paste has expired")
	errRevealRequired = problem.New(problem.Forbidden,
		"this paste has a password or burns after reading, so only a POST to its URL with /reveal added shows it")
)

// RevealRequiredError is returned by Open for a paste that only Reveal can read.
type RevealRequiredError struct{ Burn, Password bool }

func (RevealRequiredError) Error() string { return errRevealRequired.Error() }

// Unwrap returns a Forbidden problem.
func (RevealRequiredError) Unwrap() error { return errRevealRequired }

// Open checks against the store that principal may read a paste now, and returns its
// text. It has no side effects, so it rejects a paste that burns or has a password.
func (s *Service) Open(ctx context.Context, principal auth.Principal, id string) (*Text, error) {
	text, err := s.authorizeRead(ctx, principal, id, "")
	if err != nil {
		return nil, err
	}
	hasPassword := text.record.passwordHash != ""
	if text.record.isBurn || hasPassword {
		return nil, RevealRequiredError{Burn: text.record.isBurn, Password: hasPassword}
	}
	return text, nil
}

// Reveal is Open for any paste. It checks the password, and then burns a burn
// paste: of all its callers, on all nodes, at most one gets that text. That
// caller gets it again for retrytoken.Lifetime with the same token and password.
func (s *Service) Reveal(
	ctx context.Context, principal auth.Principal, id string, attempt password.Attempt, token retrytoken.Digest,
) (*Text, error) {
	text, err := s.authorizeRead(ctx, principal, id, token)
	if err == nil && text.record.passwordHash != "" {
		if err := s.checkPassword(ctx, &text.record, attempt); err != nil {
			return nil, err
		}
		// The password check may have been queued, so the record may be stale.
		text, err = s.authorizeRead(ctx, principal, id, token)
	}
	if err != nil || !text.record.isBurn || text.record.state == stateBurnt {
		return text, err
	}
	// Load before burning, so that a one-chunk paste is never burnt and then unreadable.
	text.firstChunk, err = text.ReadChunk(ctx, 0)
	if err != nil {
		return nil, err
	}
	if err := s.burnPaste(ctx, id, token); err != nil {
		return nil, err
	}
	return text, nil
}

func (s *Service) checkPassword(ctx context.Context, r *record, attempt password.Attempt) error {
	return s.passwords.Check(ctx, "paste/"+r.id, []byte(r.passwordHash), attempt)
}

func (s *Service) authorizeRead(
	ctx context.Context, principal auth.Principal, id string, token retrytoken.Digest,
) (*Text, error) {
	if !isValidID(id) {
		return nil, errNotFound
	}
	startedAt := s.now()
	nonOwnerCounter := s.readLimiter.getNonOwnerCounter(id)
	if principal.Role == "" && nonOwnerCounter.isExhausted(startedAt) {
		return nil, s.readLimiter.errThrottled // without a store call
	}
	text := &Text{service: s, record: record{id: id}, startedAt: startedAt}
	r := &text.record
	if err := s.loadRecordForRead(ctx, nonOwnerCounter, r); err != nil {
		return nil, err
	}
	now := s.now()
	s.metrics.authorizeSeconds.Observe(now.Sub(startedAt).Seconds())
	if !r.isVisibleTo(principal) {
		return nil, errNotFound
	}
	if r.acceptsRetry(token, now) {
		r.metadata = r.retry.metadata // only in this reader's copy, which is never stored
	} else if err := s.checkReadable(r, now); err != nil {
		return nil, err
	}
	if !s.readLimiter.admitRead(nonOwnerCounter, r, principal.Manages(r.owner), now) {
		return nil, s.readLimiter.errThrottled
	}
	return text, nil
}

// loadRecordForRead fills r from the store. If the paste has a counter, concurrent
// readers share one load. That starts after the last of them has joined the batch,
// so none sees a state from before its request.
func (s *Service) loadRecordForRead(ctx context.Context, counter *readCounter, r *record) (err error) {
	if counter != nil {
		return counter.recordLoads.Submit(r)
	}
	*r, err = s.loadRecord(ctx, r.id)
	return err
}

// loadRecordBatch fills destinations, which all have the same id, with one store call.
func (s *Service) loadRecordBatch(destinations []*record) error {
	ctx, cancel := context.WithTimeout(context.Background(), detachedTimeout)
	defer cancel()
	loaded, err := s.loadRecord(ctx, destinations[0].id)
	for _, destination := range destinations {
		*destination = loaded
	}
	return err
}

// checkReadable returns a Gone problem if a published paste can no longer be read.
func (s *Service) checkReadable(r *record, now time.Time) error {
	switch {
	case r.state == stateDeleted:
		return errDeleted
	case r.state == stateBurnt:
		return errBurnt
	case !r.isReadableAt(now):
		s.metrics.expiredReads.Inc()
		return errExpired
	}
	return nil
}

func (s *Service) burnPaste(ctx context.Context, id string, token retrytoken.Digest) (err error) {
	burnID := rand.Text()
	for range maxBurnAttempts {
		_, err = s.updateRecord(ctx, id, func(r *record) error {
			now := s.now()
			if r.burnID == burnID || r.acceptsRetry(token, now) {
				return shard.ErrUnchanged
			}
			if err := s.checkReadable(r, now); err != nil {
				return err
			}
			r.markBurnt(token, now, time.Duration(s.settings.DownloadTimeout))
			r.burnID = burnID
			return s.enqueuePurge(ctx, r)
		})
		if !errors.Is(err, shard.ErrUnavailable) {
			break
		}
	}
	return err
}
