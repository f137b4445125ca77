package history

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/anishathalye/porcupine"
)

// A Violation is a broken guarantee, or a reason why the run is inconclusive.
type Violation struct {
	// Check names the check that failed.
	Check   string
	Subject string
	Detail  string
	// WriteTimeline, if set, writes the subject's operations as an HTML page.
	WriteTimeline func(io.Writer) error
}

func (v Violation) String() string { return v.Check + ": " + v.Detail }

func newViolation(check, subject, format string, args ...any) Violation {
	return Violation{Check: check, Subject: subject, Detail: fmt.Sprintf(format, args...)}
}

// CheckOptions are the tolerances of Check.
type CheckOptions struct {
	// ClickLossWindow is the period before a kill whose clicks the killed node may lose.
	ClickLossWindow time.Duration
	// CheckTimeout bounds the search for a linearization of one subject's operations.
	CheckTimeout time.Duration
}

// Check returns every safety violation in the history.
func (h *History) Check(options CheckOptions) []Violation {
	violations := slices.Concat(h.checkStatuses(), h.checkKeys())
	opsBySubject := h.GroupBySubject()
	for _, subject := range slices.Sorted(maps.Keys(opsBySubject)) {
		violations = append(violations, h.checkOrder(opsBySubject[subject], options.CheckTimeout)...)
	}
	return append(violations, h.CheckClicks(options)...)
}

// GroupBySubject returns the operations of each subject, sorted by call time.
func (h *History) GroupBySubject() map[string][]Op {
	opsBySubject := map[string][]Op{}
	for _, op := range h.Ops {
		if op.Subject != "" {
			opsBySubject[op.Subject] = append(opsBySubject[op.Subject], op)
		}
	}
	for _, ops := range opsBySubject {
		slices.SortStableFunc(ops, func(a, b Op) int { return cmp.Compare(a.Call, b.Call) })
	}
	return opsBySubject
}

// checkStatuses finds error statuses that no state of the store explains.
func (h *History) checkStatuses() (violations []Violation) {
	stateDependentStatuses := []int{http.StatusNotFound, http.StatusConflict, http.StatusGone}
	for _, op := range h.Ops {
		if op.IsUnknown() || op.IsSuccess() {
			continue
		}
		if op.Subject == "" || !slices.Contains(stateDependentStatuses, op.Status) {
			violations = append(violations, newViolation("status", op.Subject, "%v", op))
		}
	}
	return violations
}

// checkKeys finds keys that were issued twice, and retries of one create that received different keys.
// Every create has a unique Value, so two operations with the same Value are a create and its retry.
func (h *History) checkKeys() (violations []Violation) {
	createsByKey := map[string]Op{}
	createsByValue := map[string]Op{}
	for _, op := range h.Ops {
		if !op.IsCreate() || !op.IsSuccess() {
			continue
		}
		previous, exists := createsByKey[op.Subject]
		isAliasReuse := previous.Kind == Alias && op.Kind == Alias // legal after a delete; checkOrder decides
		if exists && previous.Value != op.Value && !isAliasReuse {
			violations = append(violations, newViolation("keys", op.Subject, "issued twice: %v; and %v", previous, op))
		}
		previous, exists = createsByValue[op.Value]
		if exists && previous.Subject != op.Subject {
			violations = append(violations,
				newViolation("keys", op.Subject, "a retry received a different key: %v; and %v", previous, op))
		}
		createsByKey[op.Subject] = op
		createsByValue[op.Value] = op
	}
	return violations
}

// checkOrder uses Porcupine to search for an order of one subject's operations that is
// consistent with their call and return times and with the subject's model.
func (h *History) checkOrder(ops []Op, timeout time.Duration) []Violation {
	first := ops[0]
	ops = slices.DeleteFunc(slices.Clone(ops), func(op Op) bool {
		isCreateRetry := (op.Kind == Create || op.Kind == Upload) && op.Value == first.Value && op.Call > first.Call
		isUnknownRead := op.IsUnknown() && !op.IsWrite()
		return isCreateRetry || isUnknownRead || op.Kind == Count
	})
	model := linkModel
	buildSteps := buildLinkSteps
	if first.IsStrictCreate() {
		model = newStrictModel(first)
		buildSteps = h.buildStrictSteps
	}
	result, info := porcupine.CheckOperationsVerbose(model, buildSteps(ops), timeout)
	if result == porcupine.Ok {
		return nil
	}
	subject := first.Subject
	violation := newViolation("order", subject, "the %d operations on %s have no valid order", len(ops), subject)
	if result != porcupine.Illegal {
		violation = newViolation("undecided", subject,
			"the search for an order of the %d operations on %s timed out after %v", len(ops), subject, timeout)
	}
	violation.WriteTimeline = func(w io.Writer) error { return porcupine.Visualize(model, info, w) }
	return []Violation{violation}
}

// newStep converts op for Porcupine. An operation with an unknown outcome never returns, so it
// can take effect at any later time. Ordering it last is equivalent to its having no effect.
func newStep(op Op, input any) porcupine.Operation {
	if op.IsUnknown() {
		op.Return = math.MaxInt64
	}
	return porcupine.Operation{ClientId: op.Client, Input: input, Call: int64(op.Call), Return: int64(op.Return)}
}

func describeStep(input, _ any) string { return fmt.Sprint(input) }
