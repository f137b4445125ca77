package link

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"

	"terse/internal/alias"
	"terse/internal/audit"
	"terse/internal/auth"
	"terse/internal/index"
	"terse/internal/link/internal/record"
	"terse/internal/password"
	"terse/internal/problem"
	"terse/shard"
)

const (
	// maxAliasAttempts includes the alias without a suffix. After it, the create fails with a conflict.
	maxAliasAttempts = 8
	// suffixLength gives about 900,000 suffixes for each alias.
	suffixLength = 4
	// suffixAlphabet omits characters that look alike.
	suffixAlphabet = "23456789abcdefghjkmnpqrstuvwxyz"
)

var (
	errKeyTaken      = errors.New("the key is taken")
	errAlreadyStored = errors.New("an earlier attempt stored the link")
)

// insertConditionally stores a link whose row may already exist: an alias, or the
// replay of a generated key.
func (s *Service) insertConditionally(ctx context.Context, principal auth.Principal, pending *pendingLink) error {
	requestedKey := pending.name.Key()
	// The nonce is the seed, so a replay tries the same suffixes and finds the one that it stored.
	random := rand.New(rand.NewPCG(pending.Nonce, 0))
	for range maxAliasAttempts {
		if err := s.tryInsert(ctx, principal, pending); !errors.Is(err, errKeyTaken) {
			return err
		}
		if !pending.suffixOnConflict {
			break
		}
		pending.name = record.NewName(addRandomSuffix(requestedKey, random), pending.domain)
	}
	return problem.New(problem.Conflict, "the alias %q is taken", requestedKey).WithField("alias")
}

// addRandomSuffix truncates key if the result would exceed alias.MaxLength.
func addRandomSuffix(key string, random *rand.Rand) string {
	suffix := []byte{'-'}
	for range suffixLength {
		suffix = append(suffix, suffixAlphabet[random.IntN(len(suffixAlphabet))])
	}
	return strings.ToValidUTF8(key[:min(len(key), alias.MaxLength-len(suffix))], "") + string(suffix)
}

// tryInsert stores pending under its name by compare-and-swap, or finds that an earlier attempt
// did, or returns errKeyTaken. Replacing an expired or deleted alias is audited before the write.
func (s *Service) tryInsert(ctx context.Context, principal auth.Principal, pending *pendingLink) error {
	var event audit.Pending
	var obsolete []index.Posting
	_, position, err := s.deps.Cache.Update(ctx, string(pending.name), func(row *shard.Row) error {
		event.End(ctx, shard.ErrConflict) // of the previous attempt, if any
		event = audit.Pending{}
		obsolete = nil
		isReplacement := row.Exists()
		stored, err := record.Decode(*row)
		if err != nil {
			return err
		}
		if isReplacement {
			err = s.prepareReplacement(ctx, pending, &stored)
		} else {
			err = s.reserveAlias(ctx, pending)
		}
		if err != nil {
			return err
		}
		obsolete, err = s.indexAndEncode(row, pending.name, &stored, &pending.Record)
		if err == nil && isReplacement {
			recreation := s.buildEvent(principal, actionRecreate, pending.name, &stored, &pending.Record)
			event, err = s.deps.Audit.Begin(ctx, recreation)
		}
		return err
	})
	event.End(ctx, err)
	switch {
	case errors.Is(err, errAlreadyStored):
		return nil
	case err == nil && position > 0: // a cached record was invalidated
		s.index.DeleteAsync(obsolete...)
		pending.outcome = s.deps.Control.AwaitBarrier(ctx, position)
	}
	return err
}

// reserveAlias keeps the generator from issuing an alias that has the form of a generated key.
func (s *Service) reserveAlias(ctx context.Context, pending *pendingLink) error {
	if !pending.Flags.HasAny(record.Aliased) {
		return nil
	}
	isReserved, err := s.records.ReserveKey(ctx, pending.name)
	if err == nil && !isReserved {
		return errKeyTaken
	}
	return err
}

// prepareReplacement returns nil if pending may overwrite stored. Only the same owner
// may reuse an alias, after it was deleted or has expired, and unless it was taken down.
func (s *Service) prepareReplacement(ctx context.Context, pending *pendingLink, stored *record.Record) error {
	if !pending.Flags.HasAny(record.Aliased) || stored.Nonce == pending.Nonce {
		return s.finishReplay(ctx, pending, stored)
	}
	hasEnded := stored.IsDeleted() || stored.IsExpired(s.deps.Now())
	if stored.Owner != pending.Owner || stored.Flags.HasAny(record.TakenDown) || !hasEnded {
		return errKeyTaken
	}
	pending.Generation = stored.Generation + 1
	pending.Version = stored.Version + 1
	pending.EditedAt = max(pending.CreatedAt, stored.EditedAt+1)
	return nil
}

// finishReplay completes a create whose earlier attempt wrote stored. On success it returns
// errAlreadyStored or, if the caller must still await the barrier, shard.ErrUnchanged.
func (s *Service) finishReplay(ctx context.Context, pending *pendingLink, stored *record.Record) error {
	if stored.Version == 1 && stored.PasswordHash != "" {
		err := stored.CheckPassword(ctx, s.deps.Passwords, pending.name, password.Attempt{Password: pending.password})
		if problem.KindOf(err) == problem.Unauthenticated {
			return problem.New(problem.Conflict, "the idempotency key was already used with a different password")
		}
		if err != nil {
			return err
		}
	}
	if stored.ListPostingVersion == blindInsertVersion { // its postings may not have been stored
		if err := s.index.Add(appendPostings(nil, stored, s.newHandle(pending.name))...); err != nil {
			return err
		}
	}
	if stored.Generation == 0 {
		return errAlreadyStored
	}
	// The earlier attempt replaced a record that may be cached, and may not have awaited the barrier.
	pending.Generation = stored.Generation
	pending.Version = stored.Version
	return shard.ErrUnchanged
}

// loadPreviousResult handles a replay that no longer passes validation, for example because
// its host has since been blocked. If the first attempt stored a link, that is the result.
func (s *Service) loadPreviousResult(ctx context.Context, pending *pendingLink) {
	if pending.name == "" {
		return
	}
	row, err := s.records.GetRow(ctx, pending.name)
	if err != nil {
		pending.err = err
		return
	}
	stored, err := record.Decode(row)
	if err == nil && stored.URL != "" && stored.Owner == pending.Owner && stored.Nonce == pending.Nonce {
		pending.Record = stored
		pending.err = nil
	}
}
