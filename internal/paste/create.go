package paste

import (
	"context"
	"time"

	"terse/internal/auth"
	"terse/internal/idempotency"
	"terse/internal/password"
	"terse/internal/problem"
	"terse/internal/units"
	"terse/shard"
)

// Create stores a paste for principal, and returns once every node can read it.
// A retry with the same RequestKey returns the same paste, even a deleted one.
func (s *Service) Create(ctx context.Context, principal auth.Principal, request CreateRequest) (Paste, error) {
	if err := requireOwnerRole(principal); err != nil {
		return Paste{}, err
	}
	if err := s.validateBeforeRead(&request); err != nil {
		return Paste{}, err
	}
	ownerQuota, err := s.admitCreate(ctx, principal)
	if err != nil {
		return Paste{}, err
	}
	u := s.newUpload(principal.Owner, request, ownerQuota)
	created, err := u.createPaste(ctx)
	if u.hasPendingRecord && (err != nil || created.id != u.record.id) {
		s.discardUpload(ctx, u.record.id)
	}
	if err != nil {
		return Paste{}, err
	}
	s.failpoint("published")
	return created.toPaste(), nil
}

func requireOwnerRole(principal auth.Principal) error {
	if !principal.Manages(principal.Owner) {
		return problem.New(problem.Forbidden, "only a user or admin token has pastes")
	}
	return nil
}

// validateBeforeRead makes the checks that need none of the text.
func (s *Service) validateBeforeRead(request *CreateRequest) error {
	if err := s.settings.CheckSize(request.Size); err != nil {
		return err
	}
	if request.RequestKey == "" { // the expiry of a replay may be in the past
		if _, err := s.resolveExpiry(request.Expiry); err != nil {
			return err
		}
	}
	return request.validate()
}

func (s *Service) resolveExpiry(requested units.Expiry) (time.Time, error) {
	if requested == (units.Expiry{}) {
		requested.ExpiresIn = new(min(s.settings.Lifetime, s.settings.MaxLifetime))
	}
	return requested.Resolve(s.now(), s.settings.MaxLifetime, "pastes.max_lifetime")
}

func (u *upload) createPaste(ctx context.Context) (record, error) {
	if err := u.receiveText(ctx); err != nil {
		return record{}, err
	}
	u.failpoint("uploaded")
	if u.request.Trailer != nil {
		if err := u.request.Trailer(&u.request.Options); err != nil {
			return record{}, err
		}
		if err := u.request.validate(); err != nil {
			return record{}, err
		}
	}
	u.request.applyDefaultTitle()
	if err := u.request.verifyDigest(u.record.digest); err != nil {
		return record{}, err
	}
	if u.request.RequestKey != "" {
		return u.createIdempotently(ctx)
	}
	err := u.commitRecord(ctx, stateLive)
	return u.record, err
}

// commitRecord stores the complete record in newState, with the text if that is still in memory.
func (u *upload) commitRecord(ctx context.Context, newState state) error {
	if u.quotaErr != nil {
		return u.quotaErr
	}
	if err := u.applyOptions(ctx); err != nil {
		return err
	}
	u.record.state = newState
	if newState == stateLive {
		u.record.retainUntil = 0
	}
	if !u.hasPendingRecord {
		u.reservation.Size = u.receivedSize
		return u.insertRecord(ctx, chunkID{pasteID: u.record.id}.buildRow(u.chunk))
	}
	_, err := u.updateRecord(ctx, u.record.id, func(r *record) error {
		if r.state != statePending {
			return errAbandoned
		}
		*r = u.record
		return nil
	})
	return err
}

func (u *upload) applyOptions(ctx context.Context) error {
	options := &u.request.Options
	expiresAt, err := u.resolveExpiry(options.Expiry)
	if err != nil {
		return err
	}
	u.record.expiresAt = expiresAt.UnixMilli()
	u.record.isPrivate = options.Visibility == Private
	u.record.isBurn = options.Burn
	u.record.title = options.Title
	u.record.language = options.Language
	if options.Password == "" {
		return nil
	}
	hash, err := u.passwords.Hash(ctx, options.Password)
	u.record.passwordHash = string(hash)
	return err
}

// createIdempotently binds the request key to a complete but pending paste, which any
// retry can then publish. If that paste was abandoned first, no caller has received
// its ID, and the retries agree on a replacement in a scope derived from that ID.
func (u *upload) createIdempotently(ctx context.Context) (record, error) {
	request := idempotency.Request{
		Scope:       "paste",
		Owner:       u.record.owner,
		Key:         u.request.RequestKey,
		Fingerprint: u.request.computeFingerprint(u.record.digest),
	}
	for {
		id, _, err := idempotency.GetOrCreate(ctx, u.store, request, func() ([]byte, error) {
			if u.record.expiresAt != 0 { // already committed, for a race that this upload lost
				return []byte(u.record.id), nil
			}
			return []byte(u.record.id), u.commitRecord(ctx, statePending)
		})
		if err != nil {
			return record{}, err
		}
		u.failpoint("request key bound")
		r, err := u.updateRecord(ctx, string(id), markLive)
		switch {
		case err != nil:
			return record{}, err
		case r.wasPublished():
			return u.completeReplay(ctx, r)
		case r.id == u.record.id:
			return record{}, errAbandoned
		}
		request.Scope = "paste-after-" + r.id
	}
}

func markLive(r *record) error {
	if r.state != statePending {
		return shard.ErrUnchanged
	}
	r.state = stateLive
	r.retainUntil = 0
	return nil
}

// completeReplay checks the password, which the fingerprint omits, and copies from
// the request the metadata that a tombstone omits.
func (u *upload) completeReplay(ctx context.Context, r record) (record, error) {
	if r.id != u.record.id && r.passwordHash != "" {
		err := u.checkPassword(ctx, &r, password.Attempt{Password: u.request.Password})
		if problem.KindOf(err) == problem.Unauthenticated {
			err = problem.New(problem.Conflict,
				"the idempotency key %q was already used with another password", u.request.RequestKey)
		}
		return r, err
	}
	r.digest = u.record.digest
	r.title = u.request.Title
	r.language = u.request.Language
	return r, nil
}

// discardUpload purges an upload that will not be published. If it fails, the sweeper does so later.
func (s *Service) discardUpload(ctx context.Context, id string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), detachedTimeout)
	defer cancel()
	r, err := s.updateRecord(ctx, id, func(r *record) error {
		if r.state != statePending {
			return shard.ErrUnchanged
		}
		r.markTombstone(stateAbandoned)
		return nil
	})
	if err == nil && r.state == stateAbandoned {
		err = s.purgeTombstones(ctx, r.getUsagePage(), []record{r})
	}
	if err != nil {
		s.log.WarnContext(ctx, "discarding an unfinished paste failed, the sweeper will purge it", "error", err)
	}
}
