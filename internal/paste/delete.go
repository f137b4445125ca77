package paste

import (
	"context"

	"terse/internal/audit"
	"terse/internal/auth"
	"terse/shard"
)

// Delete writes the tombstone of a paste that principal manages, after recording the
// audit event. From then on every read is rejected, and the sweeper purges the text.
// Delete also revokes the retry token of a burnt paste's reader.
// Repeating it succeeds, and records no event.
func (s *Service) Delete(ctx context.Context, principal auth.Principal, id string) error {
	if !isValidID(id) {
		return errNotFound
	}
	var previous record
	var event audit.Pending
	_, err := s.updateRecord(ctx, id, func(r *record) (err error) {
		event.End(ctx, shard.ErrConflict) // of the previous attempt, if any
		event = audit.Pending{}
		if !r.wasPublished() || !principal.Manages(r.owner) {
			return errNotFound
		}
		previous = *r
		switch {
		case !r.isTombstone():
			r.markTombstone(stateDeleted)
		case r.retry.token != "": // revoked even if its deadline has passed by this node's clock
			r.retry = retryGrant{}
		default:
			return shard.ErrUnchanged
		}
		if err := s.enqueuePurge(ctx, r); err != nil {
			return err
		}
		// The event outlives the paste, so it gets only the fields of the tombstone.
		event, err = s.trail.Begin(ctx, principal.NewEvent("paste.delete", id, r.owner, r.toPaste(), nil))
		return err
	})
	event.End(ctx, err)
	if err != nil {
		return err
	}
	s.failpoint("tombstone written")
	if previous.isTombstone() {
		return nil
	}
	// Release the quota now, because the caller may be deleting to free space.
	if err := s.usage.Release(ctx, previous.getUsagePage(), previous.getEntryKey()); err != nil {
		s.log.WarnContext(ctx, "a deleted paste counts against its owner until it is swept", "error", err)
	}
	return nil
}
