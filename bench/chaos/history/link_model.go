package history

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/anishathalye/porcupine"
)

// linkState is the model of a public link. The API sees the latest version. A visit may see
// an older, cached version until that version is invalidated on the visited node.
//
// A write is therefore two steps: it is stored at some instant during its request, and it
// invalidates all earlier versions at the instant of its response.
type linkState struct {
	// values[i] is the destination of version i+1, or tombstone.
	values []string
	// invalidatedCounts[node] is the number of versions that node may no longer serve.
	invalidatedCounts [MaxNodeCount]int
	// pendingWrites are stored but have not finished invalidating. They are sorted by id.
	pendingWrites []pendingWrite
}

// tombstone is the value of a deleted version.
const tombstone = ""

type pendingWrite struct{ id, version int }

// A storeStep is an operation's access to the store.
type storeStep struct {
	Op
	// writeID links a successful write to its invalidation steps. It is 0 for other operations.
	writeID int
}

// An invalidationStep is the instant from which nodes may not serve versions older than a write.
type invalidationStep struct {
	writeID int
	nodes   []int
	isLast  bool
}

func (s invalidationStep) String() string {
	return fmt.Sprint("older versions are invalidated on nodes ", s.nodes)
}

var linkModel = porcupine.Model{
	Init: func() any { return linkState{} },
	Step: func(state, input, _ any) (bool, any) {
		if step, ok := input.(invalidationStep); ok {
			return state.(linkState).applyInvalidation(step)
		}
		return state.(linkState).applyStoreStep(input.(storeStep))
	},
	Equal: func(first, second any) bool {
		a, b := first.(linkState), second.(linkState)
		return a.invalidatedCounts == b.invalidatedCounts &&
			slices.Equal(a.values, b.values) &&
			slices.Equal(a.pendingWrites, b.pendingWrites)
	},
	DescribeOperation: describeStep,
}

func buildLinkSteps(ops []Op) (steps []porcupine.Operation) {
	for i, op := range ops {
		if !op.IsWrite() || !op.IsSuccess() {
			steps = append(steps, newStep(op, storeStep{Op: op}))
			continue
		}
		writeID := i + 1
		steps = append(steps, newStep(op, storeStep{Op: op, writeID: writeID}))

		addInvalidation := func(instant int64, nodes []int, isLast bool) {
			input := invalidationStep{writeID: writeID, nodes: nodes, isLast: isLast}
			step := porcupine.Operation{ClientId: op.Client, Input: input, Call: instant, Return: instant}
			steps = append(steps, step)
		}
		confirmedNodes, staleNodes := partitionNodes(op)
		afterResponse := int64(op.Return) + 1
		addInvalidation(afterResponse, confirmedNodes, len(staleNodes) == 0)
		if len(staleNodes) > 0 {
			addInvalidation(max(int64(op.StaleUntil), afterResponse+1), staleNodes, true)
		}
	}
	return steps
}

// partitionNodes separates the nodes that confirmed write from those that may be stale until write.StaleUntil.
func partitionNodes(write Op) (confirmedNodes, staleNodes []int) {
	for node := range MaxNodeCount {
		isNamed := len(write.UnacknowledgedNodes) == 0 || slices.Contains(write.UnacknowledgedNodes, node)
		if write.IsUnconfirmed() && isNamed {
			staleNodes = append(staleNodes, node)
		} else {
			confirmedNodes = append(confirmedNodes, node)
		}
	}
	return confirmedNodes, staleNodes
}

// applyStoreStep reports whether step's response is valid in state s, and returns the next state.
// Porcupine backtracks, so the slices of s are copied before they are changed.
func (s linkState) applyStoreStep(step storeStep) (bool, linkState) {
	if step.Kind == Visit && len(s.values) > 0 {
		isRedirect := step.Status == http.StatusFound && step.Value != tombstone
		servableValues := s.values[s.invalidatedCounts[step.Node]:]
		return (isRedirect || step.Status == http.StatusGone) && slices.Contains(servableValues, step.Value), s
	}
	rejectionStatus := s.getRejectionStatus(step.Kind)
	if rejectionStatus == 0 && step.IsWrite() && (step.Kind != Delete || s.getLatestValue() != tombstone) {
		s.values = append(slices.Clip(s.values), step.Value)
	}
	switch {
	case step.IsUnknown():
		return true, s
	case rejectionStatus != 0:
		return step.Status == rejectionStatus, s
	case step.writeID != 0:
		s.pendingWrites = append(slices.Clone(s.pendingWrites), pendingWrite{id: step.writeID, version: len(s.values)})
		slices.SortFunc(s.pendingWrites, func(a, b pendingWrite) int { return a.id - b.id })
	}
	hasLatestVersion := step.Kind == Delete || step.Version == len(s.values)
	return step.IsSuccess() && step.Value == s.getLatestValue() && hasLatestVersion, s
}

func (s linkState) getLatestValue() string { return s.values[len(s.values)-1] }

// getRejectionStatus returns the status with which a request must be rejected in state s, or 0.
func (s linkState) getRejectionStatus(kind Kind) int {
	isAbsent := len(s.values) == 0
	switch {
	case isAbsent && (kind == Create || kind == Alias):
		return 0
	case isAbsent:
		return http.StatusNotFound
	case kind == Create, kind == Alias && s.getLatestValue() != tombstone:
		return http.StatusConflict
	case (kind == Edit || kind == Read) && s.getLatestValue() == tombstone:
		return http.StatusGone
	}
	return 0
}

func (s linkState) applyInvalidation(step invalidationStep) (bool, linkState) {
	i := slices.IndexFunc(s.pendingWrites, func(write pendingWrite) bool { return write.id == step.writeID })
	if i < 0 {
		return false, s
	}
	for _, node := range step.nodes {
		s.invalidatedCounts[node] = max(s.invalidatedCounts[node], s.pendingWrites[i].version-1)
	}
	if step.isLast {
		s.pendingWrites = slices.Delete(slices.Clone(s.pendingWrites), i, i+1)
	}
	return true, s
}
