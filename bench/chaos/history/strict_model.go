package history

import (
	"net/http"
	"time"

	"github.com/anishathalye/porcupine"
)

// maxClockDrift is the tolerated difference between the clients' monotonic clock and the wall
// clock, by which expiries are set.
const maxClockDrift = 100 * time.Millisecond

// strictState is the model of a subject that no cache may serve stale: a paste, or a link with a
// click limit or an expiry. Its value never changes, and once it is gone it stays gone.
type strictState struct {
	useCount  int
	isDeleted bool
}

// A strictStep is an operation, with what the clocks imply about its subject's expiry.
type strictStep struct {
	Op
	mayHaveExpired, hasExpired bool
}

// newStrictModel returns the model of the subject that the operation create created.
func newStrictModel(create Op) porcupine.Model {
	return porcupine.Model{
		Init: func() any { return strictState{} },
		Step: func(previous, input, _ any) (bool, any) {
			state := previous.(strictState)
			step := input.(strictStep)
			isGone := state.isDeleted || create.MaxUses > 0 && state.useCount == create.MaxUses
			switch {
			case step.Kind == Delete:
				state.isDeleted = true
				return step.IsUnknown() || step.IsSuccess(), state
			case step.Status == http.StatusGone:
				return isGone || step.mayHaveExpired, state
			case step.Kind == Burn && !isGone:
				state.useCount++
			}
			isValidRead := step.IsSuccess() && step.Value == create.Value && !isGone && !step.hasExpired
			return step.IsUnknown() || isValidRead, state
		},
		DescribeOperation: describeStep,
	}
}

// buildStrictSteps omits the create, because no client knew the subject before that returned.
func (h *History) buildStrictSteps(ops []Op) (steps []porcupine.Operation) {
	create := ops[0]
	for _, op := range ops[1:] {
		step := strictStep{Op: op}
		if create.ExpiresAt != 0 {
			earliest, latest := h.getClockBounds(op, create)
			step.mayHaveExpired = latest+maxClockDrift >= create.ExpiresAt
			step.hasExpired = earliest-maxClockDrift >= create.ExpiresAt
		}
		steps = append(steps, newStep(op, step))
	}
	return steps
}

// getClockBounds bounds the clock reading against which op's expiry check ran. That is the clock of
// op's node, except that any node with a fast clock may have swept a paste since its upload.
func (h *History) getClockBounds(op, create Op) (earliest, latest time.Duration) {
	earliest, latest = op.Call, op.Return
	for _, skew := range h.Skews {
		affectsOp := skew.Node == op.Node && skew.Overlaps(op.Call, op.Return)
		if affectsOp {
			earliest = min(earliest, op.Call+skew.Offset)
		}
		if affectsOp || create.Kind == Upload && skew.Overlaps(create.Call, op.Return) {
			latest = max(latest, min(op.Return, skew.To)+skew.Offset)
		}
	}
	return earliest, latest
}
