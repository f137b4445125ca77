package link

import (
	"context"
	"time"

	"terse/internal/audit"
	"terse/internal/auth"
	"terse/internal/index"
	"terse/internal/link/internal/record"
	"terse/internal/patch"
	"terse/internal/problem"
	"terse/internal/units"
	"terse/shard"
	"terse/shard/control"
)

// A Patch is a JSON merge patch of a link. Only admins may set Owner and TakenDown.
type Patch struct {
	URL patch.Field[string] `json:"url,omitzero"`
	OptionsPatch
	Password  patch.Field[string]          `json:"password,omitzero"`
	ExpiresAt patch.Field[*time.Time]      `json:"expiresAt,omitzero"`
	ExpiresIn patch.Field[*units.Duration] `json:"expiresIn,omitzero"`
	Owner     patch.Field[string]          `json:"owner,omitzero"`
	TakenDown patch.Field[bool]            `json:"takenDown,omitzero"`
}

// A Precondition reports whether a change may be applied at a link's version. Nil allows every version.
type Precondition func(version int64) bool

func (c Precondition) checkVersion(version int64) error {
	if c != nil && !c(version) {
		return problem.New(problem.Stale, "the link has changed: it is at version %d", version)
	}
	return nil
}

// Edit applies changes to a link, and waits until no node serves the old version.
func (s *Service) Edit(
	ctx context.Context, principal auth.Principal, ref Ref, changes Patch, condition Precondition,
) (Link, control.Outcome, error) {
	name, err := s.admitChange(ctx, principal, ref)
	if err != nil {
		return Link{}, control.Outcome{}, err
	}
	edited, position, err := s.UpdateRecord(ctx, principal, name, func(r *record.Record) error {
		if r.IsDeleted() {
			if !changes.TakenDown.Set {
				return errDeleted
			}
			// On a tombstone, TakenDown decides whether the owner may recreate the alias.
			return applyAdminFields(principal, r, Patch{TakenDown: changes.TakenDown})
		}
		if err := condition.checkVersion(r.Version); err != nil {
			return err
		}
		return s.applyPatch(ctx, principal, name, r, changes)
	})
	if err != nil {
		return Link{}, control.Outcome{}, err
	}
	return s.DescribeRecord(name, &edited), s.deps.Control.AwaitBarrier(ctx, position), nil
}

// Delete replaces a link with a tombstone, and waits until no node serves it. It is idempotent.
func (s *Service) Delete(
	ctx context.Context, principal auth.Principal, ref Ref, condition Precondition,
) (control.Outcome, error) {
	name, err := s.admitChange(ctx, principal, ref)
	if err != nil {
		return control.Outcome{}, err
	}
	_, position, err := s.UpdateRecord(ctx, principal, name, func(r *record.Record) error {
		if err := condition.checkVersion(r.Version); err != nil && !r.IsDeleted() {
			return err
		}
		return applyDelete(principal, r)
	})
	if err != nil {
		return control.Outcome{}, err
	}
	return s.deps.Control.AwaitBarrier(ctx, position), nil
}

// admitChange charges one change to principal's rate limit, and parses ref.
func (s *Service) admitChange(ctx context.Context, principal auth.Principal, ref Ref) (record.Name, error) {
	if err := s.deps.Owners.AdmitChanges(ctx, principal, 1); err != nil {
		return "", err
	}
	return s.parseRef(ref)
}

func applyDelete(principal auth.Principal, r *record.Record) error {
	if !r.IsDeleted() {
		if err := r.RequireEditable(principal); err != nil {
			return err
		}
		*r = r.ToTombstone()
	}
	if principal.Owner != r.Owner {
		r.Flags |= record.TakenDown // the owner must not recreate an alias that an admin deleted
	}
	return nil
}

func (s *Service) applyPatch(
	ctx context.Context, principal auth.Principal, name record.Name, r *record.Record, changes Patch,
) error {
	if err := applyAdminFields(principal, r, changes); err != nil {
		return err
	}
	if name.Domain() != "" && changes.URL.Set && !principal.IsAdmin() {
		if _, err := s.deps.Domains.RequireGrant(principal, name.Domain()); err != nil {
			return err
		}
	}
	if err := s.PatchRecordOptions(ctx, name, r, changes.URL, &changes.OptionsPatch); err != nil {
		return err
	}
	if changes.ExpiresAt.Set || changes.ExpiresIn.Set {
		expiry := units.Expiry{ExpiresAt: changes.ExpiresAt.Value, ExpiresIn: changes.ExpiresIn.Value}
		if err := s.SetRecordExpiry(r, expiry, s.deps.Now()); err != nil {
			return err
		}
	}
	if changes.Password.Set {
		return r.SetPassword(ctx, s.deps.Passwords, changes.Password.Value)
	}
	return nil
}

// applyAdminFields checks that principal may apply changes to r, and applies Owner and TakenDown.
func applyAdminFields(principal auth.Principal, r *record.Record, changes Patch) error {
	if !principal.IsAdmin() && (changes.Owner.Set || changes.TakenDown.Set) {
		return problem.New(problem.Forbidden, "only an admin may set owner or takenDown")
	}
	if err := r.RequireEditable(principal); err != nil {
		return err
	}
	if changes.TakenDown.Set {
		r.Flags.Set(record.TakenDown, changes.TakenDown.Value)
	}
	if !changes.Owner.Set {
		return nil
	}
	r.Owner = changes.Owner.Value
	return auth.ValidateOwner(r.Owner)
}

// UpdateRecord applies edit to a link that principal manages, by compare-and-swap. edit runs
// again after a conflict. Each attempt writes, in order, the postings, the audit event, the
// caches' minimum version (see package cache) and the record. No node serves the old version
// once the caller has awaited the barrier at position.
func (s *Service) UpdateRecord(
	ctx context.Context, principal auth.Principal, name record.Name, edit func(*record.Record) error,
) (after record.Record, position control.Position, err error) {
	ctx, cancel := context.WithTimeout(ctx, operationTimeout)
	defer cancel()
	var event audit.Pending
	var obsolete []index.Posting
	_, position, err = s.deps.Cache.Update(ctx, string(name), func(row *shard.Row) error {
		event.End(ctx, shard.ErrConflict) // of the previous attempt, if any
		event = audit.Pending{}
		obsolete = nil
		before, err := requireManaged(principal, *row)
		if err != nil {
			return err
		}
		after = before
		if err := edit(&after); err != nil {
			return err
		}
		if after.Equal(&before) {
			return shard.ErrUnchanged
		}
		after.Version++
		after.UpdateEditTime(&before, s.deps.Now())
		obsolete, err = s.indexAndEncode(row, name, &before, &after)
		if err != nil {
			return err
		}
		event, err = s.deps.Audit.Begin(ctx, s.buildEditEvents(principal, name, &before, &after)...)
		return err
	})
	event.End(ctx, err)
	if err == nil {
		s.index.DeleteAsync(obsolete...)
	}
	return after, position, err
}
