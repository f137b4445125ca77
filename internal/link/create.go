package link

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"terse/internal/alias"
	"terse/internal/auth"
	"terse/internal/index"
	"terse/internal/link/internal/record"
	"terse/internal/problem"
	"terse/internal/units"
	"terse/keygen"
	"terse/shard"
	"terse/shard/control"
)

const (
	// MaxBatchSize is the maximum number of links in one batch create or import.
	MaxBatchSize = 1000
	// maxPasswordsPerBatch keeps the hashing of a batch within operationTimeout.
	maxPasswordsPerBatch = 100
)

// ErrBatchTooLarge rejects a batch above the limit.
var ErrBatchTooLarge = problem.New(problem.TooLarge, "a batch is limited to 1,000 links").WithField("links")

// A Request describes a link to create.
type Request struct {
	Options
	units.Expiry
	Alias string `json:"alias,omitzero"`
	// OnConflict applies if Alias is taken. It is "fail", the default, or "suffix".
	OnConflict string `json:"onConflict,omitzero"`
	Domain     string `json:"domain,omitzero"`
	Password   string `json:"password,omitzero"`
}

// A Result is a created link, or the error of its Request.
type Result struct {
	Link Link
	// Outcome is unconfirmed if a node may still cache the previous link of a recreated alias.
	Outcome control.Outcome
	Err     error
}

// A pendingLink is the state of one Request during a create.
type pendingLink struct {
	record.Record
	name             record.Name
	domain           string
	suffixOnConflict bool
	id               keygen.ID       // set only for a generated key
	password         string          // in plain text, for finishReplay
	postings         []index.Posting // set only for a blind insert
	outcome          control.Outcome
	err              error
}

// Create creates one link. A retry with the same non-empty idempotencyKey returns the same link.
func (s *Service) Create(ctx context.Context, principal auth.Principal, request Request, idempotencyKey string) Result {
	results, err := s.CreateBatch(ctx, principal, []Request{request}, idempotencyKey)
	if err != nil {
		return Result{Err: err}
	}
	return results[0]
}

// CreateBatch returns one Result for each request, in order. Requests fail independently.
//
// It first fixes the IDs and the creation time in a plan (create_plan.go). isReplay means that an earlier
// attempt with the same idempotencyKey stored that plan. A newly generated key is then written by
// insertBlindly. An alias or a replay may find its row taken, and so needs insertConditionally.
func (s *Service) CreateBatch(
	ctx context.Context, principal auth.Principal, requests []Request, idempotencyKey string,
) ([]Result, error) {
	if err := validateBatchSize(requests); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, operationTimeout)
	defer cancel()
	if err := s.deps.Owners.AdmitLinks(ctx, principal, len(requests)); err != nil {
		return nil, err
	}
	plan, isReplay, err := s.getOrCreatePlan(ctx, principal, requests, idempotencyKey)
	if err != nil {
		return nil, err
	}

	links := plan.newPendingLinks(requests)
	var blindInserts []*pendingLink
	var swaps errgroup.Group
	swaps.SetLimit(maxConcurrentSwaps)
	for i := range links {
		pending := &links[i]
		pending.err = s.prepareLink(ctx, principal, pending, &requests[i], plan.createdAt)
		switch {
		case pending.err != nil:
			if isReplay {
				s.loadPreviousResult(ctx, pending)
			}
		case pending.Flags.HasAny(record.Aliased) || isReplay:
			swaps.Go(func() error {
				pending.err = s.insertConditionally(ctx, principal, pending)
				return nil
			})
		default:
			pending.postings = appendPostings(nil, &pending.Record, newBlockHandle(pending.id, pending.domain))
			blindInserts = append(blindInserts, pending)
		}
	}
	s.insertBlindly(blindInserts)
	_ = swaps.Wait() // errors are stored per link
	return s.buildResults(links), nil
}

func validateBatchSize(requests []Request) error {
	if len(requests) > MaxBatchSize {
		return ErrBatchTooLarge
	}
	passwordCount := 0
	for i := range requests {
		if requests[i].Password != "" {
			passwordCount++
		}
	}
	if passwordCount > maxPasswordsPerBatch {
		return problem.New(problem.TooLarge, "a batch is limited to %d links with a password, which is slow to hash",
			maxPasswordsPerBatch).WithField("links")
	}
	return nil
}

// prepareLink validates request and fills in pending.
func (s *Service) prepareLink(
	ctx context.Context, principal auth.Principal, pending *pendingLink, request *Request, now time.Time,
) error {
	switch request.OnConflict {
	case "", "fail":
	case "suffix":
		pending.suffixOnConflict = true
	default:
		return problem.NewFieldError("onConflict", `onConflict must be "fail" or "suffix"`)
	}
	if err := s.assignName(principal, pending, request); err != nil {
		return err
	}
	pending.Owner = principal.Owner
	pending.CreatedAt = now.UnixMilli()
	pending.Version = 1
	if err := s.setOptions(ctx, pending.name, &pending.Record, request.Options); err != nil {
		return err
	}
	if err := s.SetRecordExpiry(&pending.Record, request.Expiry, now); err != nil {
		return err
	}
	pending.password = request.Password
	return pending.SetPassword(ctx, s.deps.Passwords, request.Password)
}

func (s *Service) assignName(principal auth.Principal, pending *pendingLink, request *Request) error {
	domain, err := s.deps.Domains.RequireGrant(principal, request.Domain)
	if err != nil {
		return err
	}
	pending.domain = domain
	if request.Alias == "" {
		pending.name = record.NewName(s.deps.Keys.FormatKey(pending.id), domain)
		return nil
	}
	key, err := alias.Normalize(request.Alias)
	if err != nil {
		return err
	}
	pending.name = record.NewName(key, domain)
	pending.Flags = record.Aliased
	return nil
}

// insertBlindly writes links with newly generated keys, in one batch with those of
// concurrent requests. Their rows cannot exist, so it needs no read and no transaction.
func (s *Service) insertBlindly(links []*pendingLink) {
	if len(links) == 0 {
		return
	}
	err := s.inserts.Submit(links...)
	for _, pending := range links {
		pending.err = err
	}
}

// flushInserts stores one batch of s.inserts. Unlike indexAndEncode, it writes records and
// their postings together, not postings first. If only the records are stored, the create
// fails and no caller learns their keys, except through a replay, which adds the postings again.
func (s *Service) flushInserts(links []*pendingLink) error {
	names := make([]string, len(links))
	rows := make([]shard.Row, len(links), len(links)+1) // AddWithRows appends the journal row
	postings := make([]index.Posting, 0, len(links))
	for i, pending := range links {
		names[i] = string(pending.name)
		key, clusteringKey := record.LocateID(pending.id, pending.domain)
		rows[i] = shard.Row{Key: key, ClusteringKey: clusteringKey, Value: pending.Encode()}
		postings = append(postings, pending.postings...)
	}
	return s.deps.Cache.Insert(names, rows, func() error {
		return s.index.AddWithRows(context.Background(), postings, rows)
	})
}

func (s *Service) buildResults(links []pendingLink) []Result {
	results := make([]Result, len(links))
	for i := range links {
		pending := &links[i]
		if pending.err != nil {
			results[i].Err = pending.err
			continue
		}
		results[i] = Result{Link: s.DescribeRecord(pending.name, &pending.Record), Outcome: pending.outcome}
	}
	return results
}
