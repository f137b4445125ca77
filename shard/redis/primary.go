package redis

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/redis/rueidis"
	"golang.org/x/time/rate"
)

// maxInFlight stays below the 1,024 commands that fill a rueidis pipeline.
// A call beyond it fails with ErrUnavailable.
const maxInFlight = 768

// A primary is the circuit breaker of one server. It is down until it responds to a probe.
// A nil *primary represents an unassigned hash slot.
type primary struct {
	addr              string
	log               *slog.Logger
	up                atomic.Bool
	inFlight          atomic.Int32 // includes calls that their callers have abandoned
	rejectionWarnings rate.Sometimes
	// isReadOnly is set by the first READONLY error. The server is then down until the client reconnects.
	isReadOnly atomic.Bool
}

func newPrimary(addr string, log *slog.Logger) *primary {
	return &primary{addr: addr, log: log, rejectionWarnings: rate.Sometimes{Interval: warningInterval}}
}

func (p *primary) isUp() bool { return p != nil && p.up.Load() && !p.isReadOnly.Load() }

// runCall calls send unless the server is down or has maxInFlight calls in flight.
func (p *primary) runCall(
	ctx context.Context, timeout time.Duration, send func() rueidis.RedisResult,
) rueidis.RedisResult {
	if !p.isUp() {
		return rueidis.NewErrorResult(ErrUnavailable)
	}
	if p.inFlight.Add(1) > maxInFlight {
		p.inFlight.Add(-1)
		return rueidis.NewErrorResult(ErrUnavailable)
	}
	result := runWithTimeout(ctx, timeout, func() rueidis.RedisResult {
		defer p.inFlight.Add(-1)
		return send()
	})
	if err := result.NonRedisError(); err != nil && ctx.Err() == nil {
		p.recordHealth(err)
	} else if isReadOnlyError(result.Error()) {
		p.isReadOnly.Store(true)
	} else if rejection, ok := rueidis.IsRedisErr(result.Error()); ok {
		p.rejectionWarnings.Do(func() {
			p.log.Warn("Redis server rejects commands", "addr", p.addr, "error", rejection)
		})
	}
	return result
}

// recordHealth records the result of a probe, or the failure of a call.
func (p *primary) recordHealth(err error) {
	wasUp := p.up.Swap(err == nil)
	switch {
	case wasUp && err != nil:
		p.log.Warn("Redis server is down; continuing without it", "addr", p.addr, "error", err)
	case !wasUp && err == nil:
		p.log.Info("Redis server is up", "addr", p.addr)
	}
}

// runWithTimeout returns the result of send, or abandons it and returns an error.
// An abandoned send ends when rueidis closes its connection.
func runWithTimeout(ctx context.Context, timeout time.Duration, send func() rueidis.RedisResult) rueidis.RedisResult {
	done := make(chan rueidis.RedisResult, 1)
	go func() { done <- send() }()
	timer := time.NewTimer(timeout)
	defer timer.Stop()
	select {
	case result := <-done:
		return result
	case <-timer.C:
		return rueidis.NewErrorResult(ErrUnavailable)
	case <-ctx.Done():
		return rueidis.NewErrorResult(ctx.Err())
	}
}
