package audit

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"terse/internal/problem"
	"terse/shard"
)

const (
	defaultLimit = 100
	maxLimit     = 1000
	cursorBase   = 36
	// These bound the reads for one page, however few events match.
	maxBlocksPerPage = 32
	maxBytesPerPage  = 8 << 20
)

// A Query selects events. An empty filter selects all.
type Query struct {
	Limit  int
	Cursor string
	Actor  string
	// Action is a whole action, or its noun alone: "token.revoke" or "token".
	Action string
	Target string
}

func (q Query) matches(e Event) bool {
	noun, _, _ := strings.Cut(e.Action, ".")
	return (q.Actor == "" || q.Actor == e.Actor) &&
		(q.Action == "" || q.Action == e.Action || q.Action == noun) &&
		(q.Target == "" || q.Target == e.Target)
}

// parseBounds returns the page size, and the exclusive upper bound of its sequence numbers.
func (q Query) parseBounds() (limit int, end uint64, err error) {
	if q.Limit < 0 || q.Limit > maxLimit {
		return 0, 0, problem.NewFieldError("limit", "limit must be between 1 and %d, not %d", maxLimit, q.Limit)
	}
	end = math.MaxUint64
	if q.Cursor != "" {
		end, err = strconv.ParseUint(q.Cursor, cursorBase, 64)
		if err != nil {
			return 0, 0, problem.NewFieldError("cursor", "cursor must be the next field of an earlier page")
		}
	}
	return cmp.Or(q.Limit, defaultLimit), end, nil
}

// A Page holds events, newest first. It may be short, or empty, before the
// end: only an empty Next says that there are no more.
type Page struct {
	Events []Event `json:"events"`
	Next   string  `json:"next,omitzero"`
}

// A Caller is an auth.Principal. That package imports this one.
type Caller interface{ IsAdmin() bool }

// List returns one page of the trail to an admin.
func (t *Trail) List(ctx context.Context, caller Caller, query Query) (Page, error) {
	if !caller.IsAdmin() {
		return Page{}, problem.New(problem.Forbidden, "only an admin may read the audit trail")
	}
	limit, end, err := query.parseBounds()
	if err != nil {
		return Page{}, err
	}
	row, err := t.store.Get(ctx, headKey, "")
	if err != nil {
		return Page{}, err
	}
	h, err := decodeHead(row, time.Now())
	if err != nil {
		return Page{}, err
	}
	s := search{query: query, limit: limit, end: end}
	for blockCount := 0; ; blockCount++ {
		from, to := h.findRangeBelow(s.end)
		if from == to {
			return Page{Events: s.found}, nil
		}
		if blockCount == maxBlocksPerPage || s.isFull() {
			return Page{Events: s.found, Next: strconv.FormatUint(to, cursorBase)}, nil
		}
		if err := s.readBlock(ctx, t.store, from, to); err != nil {
			return Page{}, err
		}
	}
}

// A search reads the trail backwards. It has seen every sequence number >= end.
type search struct {
	query            Query
	limit, bytesRead int
	end              uint64
	found            []Event
}

func (s *search) isFull() bool { return len(s.found) == s.limit || s.bytesRead >= maxBytesPerPage }

// readBlock filters the events [from, to) of one block, until the page is full.
func (s *search) readBlock(ctx context.Context, store shard.Store, from, to uint64) error {
	rows, err := store.Range(ctx, getBlockKey(from), shard.Span{
		From:    encodeSequence(from),
		To:      encodeSequence(to),
		Reverse: true,
	})
	if err != nil {
		return err
	}
	for _, row := range rows {
		s.end = decodeSequence(row.ClusteringKey)
		s.bytesRead += len(row.Value)
		event, err := decodeEvent(row.Value)
		if err != nil {
			return fmt.Errorf("decode audit event %d: %w", s.end, err)
		}
		if s.query.matches(event) {
			s.found = append(s.found, event)
		}
		if s.isFull() {
			return nil
		}
	}
	s.end = from
	return nil
}
