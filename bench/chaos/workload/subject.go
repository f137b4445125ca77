package workload

import (
	"context"
	"sync/atomic"

	"terse/bench/chaos/history"
)

// A subject is a link or a paste that the clients know of.
type subject struct {
	key                            string // of the link, or the paste's ID
	isPaste, isLimited, isExpiring bool
	// remainingRequestCount is the number of requests until another subject takes this one's slot.
	remainingRequestCount atomic.Int64
	unknownWriteCount     atomic.Int64
	// mayBeVisited and mayBeAbsent are set before the request, so they also cover unknown outcomes.
	mayBeVisited, mayBeAbsent atomic.Bool
}

// access sends the request that a holder of the subject's URL would send.
func (s *subject) access(ctx context.Context, c Client) history.Op {
	s.mayBeVisited.Store(true)
	switch {
	case s.isPaste && s.isLimited:
		return c.revealPaste(ctx, s.key)
	case s.isPaste:
		return c.ReadPaste(ctx, s.key)
	case s.isLimited:
		return c.visitLimitedLink(ctx, s.key)
	default:
		return c.VisitLink(ctx, s.key)
	}
}

func (s *subject) delete(ctx context.Context, c Client) history.Op {
	s.mayBeAbsent.Store(true)
	if s.isPaste {
		return c.deletePaste(ctx, s.key)
	}
	return c.DeleteLink(ctx, s.key)
}
