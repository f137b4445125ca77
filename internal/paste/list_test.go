package paste

import (
	"slices"
	"testing"
	"time"

	"terse/internal/paste/quota"
	"terse/internal/problem"
)

func TestListSpansPagesAndGroups(t *testing.T) {
	t.Parallel()
	f := newEmbeddedFixture(t)
	const pasteCount = 3*quota.EntriesPerPage + 10
	f.setFirstUsagePage(quota.PagesPerGroup - 2) // so that the pages span two groups
	nodes := []*testNode{f.newNode(), f.newNode()}
	var expected []Paste
	for i := range pasteCount {
		f.clock.Advance(time.Millisecond)
		if i >= 10 && i < 3*quota.EntriesPerPage {
			nodes[i%2].createPaste(nil, Options{Expiry: expireIn(time.Minute)})
		} else {
			expected = append(expected, nodes[i%2].createPaste(nil, Options{}))
		}
	}
	n := nodes[0]
	n.expectUsedBytes(pasteCount * quota.MinCharge)
	all := n.listAll()
	isSorted := slices.IsSortedFunc(all, func(a, b Paste) int { return b.CreatedAt.Compare(a.CreatedAt) })
	if len(all) != pasteCount || !isSorted {
		t.Fatalf("listed %d pastes (sorted: %t), expected %d, newest first", len(all), isSorted, pasteCount)
	}
	slices.Reverse(expected)
	f.clock.Advance(time.Minute)
	if actual := n.listAll(); !slices.Equal(actual, expected) {
		t.Fatalf("with cleanup lagging, listed %d pastes, expected %d", len(actual), len(expected))
	}
	f.sweepAfter(2 * time.Minute)
	calls := n.faults.CountCalls()
	actual := n.listAll()
	callCount := n.faults.CountCalls() - calls
	maxCallCount := len(expected) + 6 // each record, the root, two groups and the pages that have entries
	if !slices.Equal(actual, expected) || callCount > maxCallCount {
		t.Fatalf("listed %d pastes with %d store calls, expected %d with at most %d",
			len(actual), callCount, len(expected), maxCallCount)
	}
	f.expectOnlyStored(expected...)
}

func TestListRejectsInvalidQueries(t *testing.T) {
	t.Parallel()
	n := newEmbeddedFixture(t).newNode()
	n.createPaste(nil, Options{})
	for query, expected := range map[Query]problem.Kind{
		{Owner: "ada"}:        problem.Forbidden,
		{Limit: MaxLimit + 1}: problem.Invalid,
		{Cursor: "zz"}:        problem.Invalid,
	} {
		_, err := n.List(t.Context(), bob, query)
		n.expectProblem(err, expected)
	}
}

func TestListAllowsAdminForAnyOwner(t *testing.T) {
	t.Parallel()
	n := newEmbeddedFixture(t).newNode()
	n.createPaste(nil, Options{})
	listing, err := n.List(t.Context(), admin, Query{Owner: "ada", Limit: 1})
	if len(listing.Pastes) != 1 || listing.Next != "" {
		t.Errorf("List returned %+v and %v, expected one paste and no cursor", listing, err)
	}
}
