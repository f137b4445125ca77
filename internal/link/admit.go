package link

import (
	"cmp"
	"context"
	"errors"

	"terse/internal/link/internal/record"
	"terse/internal/password"
	"terse/internal/problem"
	"terse/internal/retrytoken"
)

// An AdmitRequest holds the credentials of a visit to a strict link.
type AdmitRequest struct {
	// HasToken is true if the visitor sent a valid API token.
	HasToken        bool
	PasswordAttempt password.Attempt
	RetryToken      retrytoken.Digest
	// MayBeScanner marks a request that a mail scanner posing as a browser could have sent.
	MayBeScanner bool
}

// An Admission is the result of an admitted visit.
type Admission struct {
	Target Target
	// IsRetry means that an earlier request with the same retry token consumed the use and counted the click.
	IsRetry bool
}

// ErrNeedsConfirmation is Admit's result for a link with maxClicks 1, if MayBeScanner is set.
var ErrNeedsConfirmation = errors.New("this link can be opened only once")

// Inspect checks in the store whether a strict link still admits visits, without
// consuming a use. The Target has no URL.
func (s *Service) Inspect(ctx context.Context, linkName []byte) (Target, error) {
	name := record.Name(linkName)
	target, stored, err := s.resolveUncached(ctx, name)
	target.URL = nil
	if err != nil {
		return target, err
	}
	return target, s.checkUsesLeft(ctx, name, &stored, "")
}

// Admit checks a visit to a strict link against the store, and consumes one use: one of the
// link's maxClicks. Uses are counted synchronously (use_batcher.go), apart from click statistics.
// A retry passes the same checks as the first request, except the click limit.
func (s *Service) Admit(ctx context.Context, linkName []byte, request AdmitRequest) (Admission, error) {
	ctx, cancel := context.WithTimeout(ctx, operationTimeout)
	defer cancel()
	name := record.Name(linkName)
	target, stored, err := s.authorizeVisit(ctx, name, request)
	if err != nil {
		return Admission{}, err
	}
	if stored.MaxClicks == 1 && request.MayBeScanner {
		return Admission{}, cmp.Or(s.checkUsesLeft(ctx, name, &stored, request.RetryToken), ErrNeedsConfirmation)
	}
	if stored.MaxClicks == 0 && request.RetryToken == "" {
		return Admission{Target: target}, nil
	}
	use := &useRequest{limit: stored.MaxClicks, retryToken: request.RetryToken, now: s.deps.Now()}
	outcome, err := s.uses.consumeUse(stored.FormatSubject(name), use)
	switch {
	case stored.MaxClicks == 0:
		// Without a limit, a failed write costs at most a duplicate click, so it does not stop the visit.
	case err != nil:
		return Admission{}, err
	case outcome == record.UseDenied:
		return Admission{}, ErrUsedUp
	}
	return Admission{Target: target, IsRetry: outcome == record.UseRepeated}, nil
}

// authorizeVisit reads the link from the store and checks request's token and password.
func (s *Service) authorizeVisit(
	ctx context.Context, name record.Name, request AdmitRequest,
) (Target, record.Record, error) {
	// A password check can queue for a long time, so the link is read again after it.
	checkedHash := ""
	for {
		target, stored, err := s.resolveUncached(ctx, name)
		switch {
		case err != nil:
			return Target{}, record.Record{}, err
		case target.NeedsToken() && !request.HasToken:
			return Target{}, record.Record{}, problem.New(problem.Unauthenticated, "this link needs a token")
		case !target.NeedsPassword() || stored.PasswordHash == checkedHash:
			return target, stored, nil
		}
		if err := s.checkUsesLeft(ctx, name, &stored, request.RetryToken); err != nil {
			return Target{}, record.Record{}, err
		}
		if err := stored.CheckPassword(ctx, s.deps.Passwords, name, request.PasswordAttempt); err != nil {
			return Target{}, record.Record{}, err
		}
		checkedHash = stored.PasswordHash
	}
}

// checkUsesLeft returns ErrUsedUp if a visit with retryToken would be denied. It consumes no use.
func (s *Service) checkUsesLeft(
	ctx context.Context, name record.Name, r *record.Record, retryToken retrytoken.Digest,
) error {
	if r.MaxClicks == 0 {
		return nil
	}
	row, err := s.deps.Store.Get(ctx, record.FormatUsesKey(r.FormatSubject(name)), "")
	if err != nil {
		return err
	}
	uses, err := record.DecodeUses(row, s.deps.Now())
	if err == nil && uses.DecideUse(r.MaxClicks, retryToken) == record.UseDenied {
		return ErrUsedUp
	}
	return err
}

func (s *Service) resolveUncached(ctx context.Context, name record.Name) (Target, record.Record, error) {
	row, err := s.records.GetRow(ctx, name)
	if err != nil {
		return Target{}, record.Record{}, err
	}
	stored, err := record.Decode(row)
	if err != nil || !row.Exists() {
		return Target{}, stored, ErrNotFound
	}
	target, err := s.decodeTarget(row.Value, s.deps.Now())
	return target, stored, err
}
