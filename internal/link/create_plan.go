package link

import (
	"context"
	"crypto/sha256"
	"math/rand/v2"
	"time"

	"github.com/go-json-experiment/json"

	"terse/internal/auth"
	"terse/internal/idempotency"
	"terse/internal/link/internal/record"
	"terse/internal/problem"
	"terse/internal/wire"
	"terse/keygen"
)

const microsPerMillisecond = 1000

// A createPlan holds the nondeterministic inputs of a create. It is stored under the
// idempotency key, so that a replay of the same requests produces the same links.
type createPlan struct {
	createdAt     time.Time // truncated to a millisecond
	createdMicros int64     // microseconds past createdAt
	nonce         uint64
	ids           []keygen.ID // one for each request without an alias, in order
}

// getOrCreatePlan returns the plan that an earlier attempt stored under idempotencyKey, or else a new one.
func (s *Service) getOrCreatePlan(
	ctx context.Context, principal auth.Principal, requests []Request, idempotencyKey string,
) (plan createPlan, isReplay bool, err error) {
	if idempotencyKey == "" {
		plan, err = s.newPlan(ctx, requests)
		return plan, false, err
	}
	fingerprint, err := computeFingerprint(requests)
	if err != nil {
		return createPlan{}, false, err
	}
	attempt := idempotency.Request{Scope: "link", Owner: principal.Owner, Key: idempotencyKey, Fingerprint: fingerprint}
	stored, isReplay, err := idempotency.GetOrCreate(ctx, s.deps.Store, attempt, func() ([]byte, error) {
		plan, err := s.newPlan(ctx, requests)
		if err == nil && len(requests) == 1 {
			// An invalid request must not consume the key, so that the caller can correct it.
			err = s.validateRequest(ctx, principal, requests[0], plan.createdAt)
		}
		return plan.encode(), err
	})
	return decodePlan(stored), isReplay, err
}

func (s *Service) newPlan(ctx context.Context, requests []Request) (plan createPlan, err error) {
	generatedKeyCount := 0
	for i := range requests {
		if requests[i].Alias == "" {
			generatedKeyCount++
		}
	}
	now := s.deps.Now()
	plan = createPlan{
		createdAt:     now.Truncate(time.Millisecond),
		createdMicros: now.UnixMicro() % microsPerMillisecond,
		nonce:         rand.Uint64(),
	}
	if generatedKeyCount > 0 {
		plan.ids, err = s.records.AllocateIDs(ctx, generatedKeyCount)
	}
	return plan, err
}

// computeFingerprint hashes requests without their passwords, which a stored fast hash
// would expose to brute force. finishReplay compares the password instead.
func computeFingerprint(requests []Request) ([sha256.Size]byte, error) {
	hash := sha256.New()
	for _, request := range requests {
		if request.Password != "" {
			request.Password = "set"
		}
		if err := json.MarshalWrite(hash, request); err != nil {
			return [sha256.Size]byte{}, problem.New(problem.Invalid, "the request is not valid text: %v", err)
		}
	}
	return [sha256.Size]byte(hash.Sum(nil)), nil
}

func (s *Service) validateRequest(ctx context.Context, principal auth.Principal, request Request, now time.Time) error {
	request.Password = "" // hashing is slow
	return s.prepareLink(ctx, principal, &pendingLink{}, &request, now)
}

// newPendingLinks gives each request its ID or, for an alias, its nonce.
func (p createPlan) newPendingLinks(requests []Request) []pendingLink {
	links := make([]pendingLink, len(requests))
	unusedIDs := p.ids
	for i := range links {
		links[i].CreatedMicros = p.createdMicros
		if requests[i].Alias == "" {
			links[i].id = unusedIDs[0]
			unusedIDs = unusedIDs[1:]
		} else {
			links[i].Nonce = p.nonce + uint64(i)
		}
	}
	return links
}

func (p createPlan) encode() []byte {
	value := wire.AppendInt(nil, p.createdAt.UnixMicro()+p.createdMicros)
	value = wire.AppendInt(value, p.nonce)
	for _, id := range p.ids {
		value = wire.AppendInt(value, id)
	}
	return value
}

func decodePlan(value []byte) createPlan {
	fields := wire.NewReader(value)
	unixMicros := fields.Int()
	plan := createPlan{
		createdAt:     record.ToTime(unixMicros / microsPerMillisecond),
		createdMicros: unixMicros % microsPerMillisecond,
		nonce:         uint64(fields.Int()),
	}
	for fields.HasMore() {
		plan.ids = append(plan.ids, keygen.ID(fields.Int()))
	}
	return plan
}
