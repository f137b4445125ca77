package history

import (
	"fmt"
	"io"
	"slices"
	"testing"
	"time"
)

const second = time.Second

// newOp returns a request to node 0 for the subject "k".
func newOp(kind Kind, status int, value string) Op {
	return Op{Kind: kind, Subject: "k", Status: status, Value: value}
}

func newCount(clicks int) Op { return Op{Kind: Count, Subject: "k", Status: 200, Clicks: clicks} }

func (o Op) onNode(node int) Op {
	o.Node = node
	return o
}

func (o Op) withVersion(version int) Op {
	o.Version = version
	return o
}

func (o Op) withLatency(latency time.Duration) Op {
	o.Return = latency
	return o
}

func (o Op) withMaxUses(maxUses int) Op {
	o.MaxUses = maxUses
	return o
}

func (o Op) withExpiry(expiresAt time.Duration) Op {
	o.ExpiresAt = expiresAt
	return o
}

func (o Op) withStaleNodes(until time.Duration, nodes ...int) Op {
	o.StaleUntil = until
	o.UnacknowledgedNodes = nodes
	return o
}

// newHistory calls ops at 0 s, 1 s, 2 s and so on. The default latency is 100 ms.
func newHistory(ops ...Op) History {
	for i := range ops {
		ops[i].Call = time.Duration(i) * second
		ops[i].Return = ops[i].Call + max(ops[i].Return, second/10)
	}
	return History{Ops: ops}
}

func (h History) withKill(node int, at time.Duration, outages ...Span) History {
	h.Kills = []Span{{node, at, at}}
	h.Outages = outages
	return h
}

func (h History) withSkew(node int, offset time.Duration) History {
	h.Skews = []Skew{{Span{node, 0, time.Hour}, offset}}
	return h
}

var (
	create          = newOp(Create, 201, "a").withVersion(1)
	createAlias     = newOp(Alias, 201, "a").withVersion(1)
	edit            = newOp(Edit, 200, "b").withVersion(2)
	unconfirmedEdit = newOp(Edit, 202, "b").withVersion(2)
	unknownEdit     = newOp(Edit, 503, "b")
	remove          = newOp(Delete, 204, "")
	// unconfirmedRemove leaves node 1 stale for an hour.
	unconfirmedRemove = newOp(Delete, 202, "").withStaleNodes(time.Hour, 1)
	visitA            = newOp(Visit, 302, "a")
	visitB            = newOp(Visit, 302, "b")
	visitGone         = newOp(Visit, 410, "")
	visitNotFound     = newOp(Visit, 404, "")
	readA             = newOp(Read, 200, "a").withVersion(1)
	readB             = newOp(Read, 200, "b").withVersion(2)
	readGone          = newOp(Read, 410, "")
	upload            = newOp(Upload, 201, "digest").withExpiry(time.Hour)
)

// expectFailedChecks requires history to fail exactly the expected checks, given in alphabetical order.
func expectFailedChecks(t *testing.T, name string, history History, expected ...string) {
	t.Helper()
	var failed []string
	for _, violation := range history.Check(CheckOptions{ClickLossWindow: 2 * second, CheckTimeout: time.Minute}) {
		failed = append(failed, violation.Check)
		if violation.WriteTimeline != nil && violation.WriteTimeline(io.Discard) != nil {
			t.Errorf("%s: cannot write the timeline of %v", name, violation)
		}
	}
	slices.Sort(failed)
	if !slices.Equal(failed, expected) {
		t.Errorf("%s: failed checks = %q, expected %q", name, failed, expected)
	}
}

func TestCheckAcceptsValidLinkHistories(t *testing.T) {
	for name, history := range map[string]History{
		"alias lifecycle": newHistory(
			visitNotFound, createAlias, newOp(Alias, 409, "x"), visitA, edit, visitB, readB, remove, visitGone, remove,
			newOp(Edit, 410, "y"), readGone, newOp(Alias, 201, "c").withVersion(4), newOp(Visit, 302, "c")),
		"both values during an edit": newHistory(create, edit.withLatency(5*second), visitB, visitA.onNode(1)),
		"stale visit on an unacknowledged node": newHistory(
			create, unconfirmedEdit.withStaleNodes(time.Hour, 1), visitA.onNode(1), visitB.onNode(1)),
		"stale visit after a 202 that names no node": newHistory(
			create, unconfirmedEdit.withStaleNodes(time.Hour), visitA.onNode(2)),
		"unknown edit never applied": newHistory(create, unknownEdit, readA, newOp(Edit, 200, "c").withVersion(2)),
		"unknown edit applied late":  newHistory(create, unknownEdit, readA, readB, visitA.onNode(1)),
		"unknown reads":              newHistory(create, newOp(Visit, 503, ""), newOp(Read, 0, "")),
	} {
		expectFailedChecks(t, name, history)
	}
}

func TestCheckRejectsInvalidLinkHistories(t *testing.T) {
	staleOnNode1 := unconfirmedEdit.withStaleNodes(time.Hour, 1)
	editToC := newOp(Edit, 200, "c")
	for name, history := range map[string]History{
		"stale visit after an edit":  newHistory(create, edit, visitA.onNode(1)),
		"new value before its edit":  newHistory(create, visitB, edit),
		"redirect after a delete":    newHistory(create, remove, visitA),
		"410 without a delete":       newHistory(create, visitGone),
		"404 after a create":         newHistory(create, visitNotFound.onNode(2)),
		"404 after a delete":         newHistory(create, remove, visitNotFound),
		"lost edit":                  newHistory(create, edit, readA),
		"two edits with one version": newHistory(create, edit.withLatency(2*second), editToC.withVersion(2)),
		"two creates of one alias": newHistory(
			createAlias.withLatency(2*second), newOp(Alias, 201, "b").withVersion(1)),
		"409 for a free alias":                newHistory(newOp(Alias, 409, "a")),
		"stale visit on an acknowledged node": newHistory(create, staleOnNode1, visitA.onNode(2)),
		"stale visit after staleUntil": newHistory(
			create, unconfirmedEdit.withStaleNodes(3*second/2, 1), visitA.onNode(1)),
		"stale API read after a 202": newHistory(create, staleOnNode1, readA.onNode(1)),
		"stale visit after a 202 and a 200": newHistory(
			create, staleOnNode1, editToC.withVersion(3), visitA.onNode(1)),
		"stale visit after a retried delete": newHistory(create, unconfirmedRemove, remove, visitA.onNode(1)),
		"unknown edit reverted":              newHistory(create, unknownEdit, readB, readA),
		"unknown edit applied twice":         newHistory(create, unknownEdit, readB.withVersion(3)),
	} {
		expectFailedChecks(t, name, history, "order")
	}
}

func TestCheckRejectsUnexplainedStatus(t *testing.T) {
	expectFailedChecks(t, "500", newHistory(create, newOp(Visit, 500, "")), "order", "status")
}

func TestCheckKeys(t *testing.T) {
	createB := newOp(Create, 201, "b").withVersion(1)
	createWithOtherKey := Op{Kind: Create, Subject: "other", Status: 201, Value: "a", Version: 1}
	expectFailedChecks(t, "key issued twice", newHistory(create, createB), "keys", "order")
	expectFailedChecks(t, "key equal to an alias", newHistory(createAlias, createB), "keys", "order")
	expectFailedChecks(t, "retry with the same key", newHistory(create, create, visitA))
	expectFailedChecks(t, "retry with another key", newHistory(create, createWithOtherKey), "keys")
}

func TestCheckClickLimits(t *testing.T) {
	burn := newOp(Burn, 302, "a")
	burnGone := newOp(Burn, 410, "")
	createWithTwoUses := create.withMaxUses(2)
	expectFailedChecks(t, "limit reached", newHistory(createWithTwoUses, burn, burn.onNode(1), burnGone))
	expectFailedChecks(t, "unknown visit", newHistory(createWithTwoUses, burn, newOp(Burn, 503, ""), burnGone))
	for name, history := range map[string]History{
		"limit exceeded": newHistory(
			create.withMaxUses(1), burn.withLatency(2*second), burn.onNode(1)),
		"lost use":                        newHistory(createWithTwoUses, burn, burnGone),
		"use after an unconfirmed delete": newHistory(createWithTwoUses, unconfirmedRemove, burn.onNode(1)),
	} {
		expectFailedChecks(t, name, history, "order")
	}
}

func TestCheckPastes(t *testing.T) {
	readText := newOp(Read, 200, "digest")
	reveal := newOp(Burn, 200, "digest")
	expectFailedChecks(t, "lifecycle", newHistory(upload, upload, readText, remove, readGone))
	expectFailedChecks(t, "burned", newHistory(upload.withMaxUses(1), reveal, newOp(Burn, 410, "")))
	for name, history := range map[string]History{
		"corrupt text":        newHistory(upload, newOp(Read, 200, "other")),
		"not found":           newHistory(upload, newOp(Read, 404, "")),
		"read after a delete": newHistory(upload, remove, readText),
		"read after a 410":    newHistory(upload, newOp(Delete, 0, ""), readGone, readText),
		"burned twice":        newHistory(upload.withMaxUses(1), reveal, reveal.onNode(1)),
	} {
		expectFailedChecks(t, name, history, "order")
	}
}

func TestCheckExpiry(t *testing.T) {
	lateExpiry := newHistory(create.withExpiry(second/2), visitA)
	earlyExpiry := newHistory(create.withExpiry(30*second), visitGone)
	for name, history := range map[string]History{
		"on time":                     newHistory(create.withExpiry(3*second/2), visitA, visitGone),
		"before the run started":      newHistory(create.withExpiry(-30*second), visitGone),
		"late on a slow clock":        lateExpiry.withSkew(0, -time.Minute),
		"early on a fast clock":       earlyExpiry.withSkew(0, time.Minute),
		"paste swept on a fast clock": newHistory(upload.withExpiry(30*second), readGone).withSkew(1, time.Minute),
	} {
		expectFailedChecks(t, name, history)
	}
	for name, history := range map[string]History{
		"late":                                 lateExpiry,
		"early":                                earlyExpiry,
		"early with another node's clock fast": earlyExpiry.withSkew(1, time.Minute),
		"paste swept earlier than the skew":    newHistory(upload, readGone).withSkew(1, time.Minute),
	} {
		expectFailedChecks(t, name, history, "order")
	}
}

func TestCheckClicks(t *testing.T) {
	const killTime = 7 * second / 2
	countThreeVisitsAs := func(clicks int) History {
		return newHistory(create, visitA, visitA, visitA, newCount(clicks))
	}
	for name, history := range map[string]History{
		"exact total":                    newHistory(create, visitA, visitA, newCount(2)),
		"visit with no response counted": newHistory(create, visitA, newOp(Visit, 0, ""), newCount(2)),
		"loss within the window":         countThreeVisitsAs(1).withKill(0, killTime),
		"loss before a recent outage":    countThreeVisitsAs(0).withKill(0, killTime, Span{0, 2 * second, 3 * second}),
	} {
		expectFailedChecks(t, name, history)
	}
	for name, history := range map[string]History{
		"lost click":               newHistory(create, visitA, visitA, newCount(1)),
		"duplicate click":          newHistory(create, visitA, visitA, newCount(3)),
		"503 counted":              newHistory(create, visitA, newOp(Visit, 503, ""), newCount(2)),
		"loss outside the window":  countThreeVisitsAs(0).withKill(0, killTime),
		"loss on a surviving node": countThreeVisitsAs(2).withKill(1, killTime),
		"loss after an old outage": countThreeVisitsAs(0).withKill(0, killTime, Span{0, 0, second}),
	} {
		expectFailedChecks(t, name, history, "clicks")
	}
}

func TestCheckReportsSearchTimeout(t *testing.T) {
	ops := []Op{create}
	for i := range 30 {
		ops = append(ops, newOp(Edit, 503, fmt.Sprint(i)))
	}
	history := newHistory(append(ops, newOp(Visit, 302, "never written"))...)
	violations := history.Check(CheckOptions{CheckTimeout: time.Millisecond})
	if len(violations) != 1 || violations[0].Check != "undecided" {
		t.Errorf(`violations = %v, expected one of the check "undecided"`, violations)
	}
}

func TestCheckTrafficRejectsTooFewSuccesses(t *testing.T) {
	var ops []Op
	for _, kind := range Kinds {
		ops = append(ops, newOp(kind, 200, ""))
	}
	oneOfEach := newHistory(ops...)
	if violations := oneOfEach.CheckTraffic(15 * second); violations != nil {
		t.Errorf("one success of each kind in 15s: violations = %v, expected none", violations)
	}
	if oneOfEach.CheckTraffic(time.Minute) == nil {
		t.Error("one success of each kind in a minute: expected a violation")
	}
	mostlyUnknown := newHistory(append(ops, newOp(Edit, 503, ""), newOp(Edit, 0, ""))...)
	if violations := mostlyUnknown.CheckTraffic(15 * second); len(violations) != 1 {
		t.Errorf("two unknown edits of three: violations = %v, expected one", violations)
	}
}

func TestCheckAvailabilityToleratesOnlyDisruptiveFaults(t *testing.T) {
	for status, isDegraded := range map[int]bool{200: false, 202: true, 503: true, 0: true} {
		history := newHistory(slices.Repeat([]Op{newOp(Edit, status, "")}, 30)...)
		history.Faults = []Fault{{Span: Span{To: time.Minute}}}
		if violations := history.CheckAvailability(); (violations != nil) != isDegraded {
			t.Errorf("status %d under a non-disruptive fault: violations = %v", status, violations)
		}
		history.Faults[0].IsDisruptive = true
		if violations := history.CheckAvailability(); violations != nil {
			t.Errorf("status %d under a disruptive fault: violations = %v, expected none", status, violations)
		}
	}
}
