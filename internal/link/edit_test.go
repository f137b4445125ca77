package link_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"terse/internal/link"
	"terse/internal/patch"
	"terse/internal/problem"
	"terse/internal/testutil"
)

var docsRef = link.Ref{Key: "docs"}

func requireVersion(expected int64) link.Precondition {
	return func(version int64) bool { return version == expected }
}

func TestEditInvalidatesCachedDestination(t *testing.T) {
	t.Parallel()
	f := newFixture(t, link.DefaultSettings())
	f.createLink(ada, link.Request{Alias: "docs", Options: link.Options{URL: firstURL, Title: "Docs"}})
	f.expectDestination("docs", firstURL)

	edited, outcome, err := f.links.Edit(t.Context(), ada, docsRef, link.Patch{URL: patch.NewField(otherURL)}, nil)
	testutil.RequireNoError(t, err)
	if edited.Version != 2 || edited.Title != "Docs" || !outcome.IsConfirmed() {
		t.Errorf("Edit = %+v, %+v, expected version 2, the old title and a confirmed outcome", edited, outcome)
	}
	f.expectDestination("docs", otherURL)
}

func TestEditWithoutChangeKeepsVersion(t *testing.T) {
	t.Parallel()
	f := newFixture(t, link.DefaultSettings())
	f.createLink(ada, newRequest("docs", firstURL))
	if edited := f.editLink(ada, "docs", link.Patch{URL: patch.NewField(firstURL)}); edited.Version != 1 {
		t.Errorf("Version = %d, expected 1", edited.Version)
	}
}

func TestEditRaceOnOneVersionHasOneWinner(t *testing.T) {
	t.Parallel()
	f := newFixture(t, link.DefaultSettings())
	f.createLink(ada, newRequest("docs", firstURL))
	formatURL := func(index int) string { return fmt.Sprintf("https://example.com/%d", index) }
	errs := make([]error, 8)
	var editors sync.WaitGroup
	for i := range errs {
		editors.Go(func() {
			changes := link.Patch{URL: patch.NewField(formatURL(i))}
			_, _, errs[i] = f.links.Edit(t.Context(), ada, docsRef, changes, requireVersion(1))
		})
	}
	editors.Wait()

	winnerIndex := slices.Index(errs, nil)
	for i, err := range errs {
		if i != winnerIndex {
			expectErrorKind(t, "Edit", err, problem.Stale)
		}
	}
	f.expectDestination("docs", formatURL(winnerIndex))
}

func TestOtherOwnersLinkIsNotFound(t *testing.T) {
	t.Parallel()
	f := newFixture(t, link.DefaultSettings())
	f.createLink(ada, newRequest("docs", firstURL))
	_, err := f.links.Get(t.Context(), bob, docsRef)
	expectErrorKind(t, "Get", err, problem.NotFound)
	_, _, err = f.links.Edit(t.Context(), bob, docsRef, link.Patch{URL: patch.NewField(otherURL)}, nil)
	expectErrorKind(t, "Edit", err, problem.NotFound)
	_, err = f.links.Delete(t.Context(), bob, docsRef, nil)
	expectErrorKind(t, "Delete", err, problem.NotFound)
	f.expectDestination("docs", firstURL)
}

func TestTakedownBlocksOwnerUntilAdminReinstates(t *testing.T) {
	t.Parallel()
	f := newFixture(t, link.DefaultSettings())
	f.createLink(ada, newRequest("docs", firstURL))
	f.editLink(admin, "docs", link.Patch{TakenDown: patch.NewField(true)})
	f.expectResolveError("docs", problem.Gone)

	reinstate := link.Patch{TakenDown: patch.NewField(false)}
	for _, changes := range []link.Patch{reinstate, {URL: patch.NewField(otherURL)}} {
		_, _, err := f.links.Edit(t.Context(), ada, docsRef, changes, nil)
		expectErrorKind(t, "Edit", err, problem.Forbidden)
	}
	_, err := f.links.Delete(t.Context(), ada, docsRef, nil)
	expectErrorKind(t, "Delete", err, problem.Forbidden)

	f.editLink(admin, "docs", reinstate)
	f.expectDestination("docs", firstURL)
}

func TestDeleteChecksVersionAndIsIdempotent(t *testing.T) {
	t.Parallel()
	f := newFixture(t, link.DefaultSettings())
	f.createLink(ada, newRequest("docs", firstURL))
	_, err := f.links.Delete(t.Context(), ada, docsRef, requireVersion(2))
	expectErrorKind(t, "Delete at version 2", err, problem.Stale)
	f.expectDestination("docs", firstURL)

	for range 2 {
		_, err = f.links.Delete(t.Context(), ada, docsRef, requireVersion(1))
		testutil.RequireNoError(t, err)
	}
	f.expectResolveError("docs", problem.Gone)
	_, _, err = f.links.Edit(t.Context(), ada, docsRef, link.Patch{URL: patch.NewField(otherURL)}, nil)
	expectErrorKind(t, "Edit", err, problem.Gone)
}

func TestDeletedAliasIsReusableOnlyByItsOwner(t *testing.T) {
	t.Parallel()
	f := newFixture(t, link.DefaultSettings())
	f.createLink(ada, newRequest("docs", firstURL))
	f.deleteLink(ada, "docs")
	f.expectResolveError("docs", problem.Gone)

	request := newRequest("docs", otherURL)
	expectErrorKind(t, "Create by bob", f.links.Create(t.Context(), bob, request, "").Err, problem.Conflict)
	f.createLink(ada, request)
	f.expectDestination("docs", otherURL)
}

func TestAliasDeletedByAdminIsNotReusable(t *testing.T) {
	t.Parallel()
	f := newFixture(t, link.DefaultSettings())
	request := newRequest("docs", firstURL)
	f.createLink(ada, request)
	f.deleteLink(admin, "docs")
	expectErrorKind(t, "Create", f.links.Create(t.Context(), ada, request, "").Err, problem.Conflict)
}

func TestBulkChangeReplacesHostOfMatchingLinks(t *testing.T) {
	t.Parallel()
	f := newFixture(t, link.DefaultSettings())
	f.createLink(ada, newRequest("docs", "https://old.example:8443/a?b"))
	f.createLink(ada, newRequest("blog", otherURL))
	for _, step := range []struct {
		isDryRun    bool
		expectedURL string
	}{
		{true, "https://old.example:8443/a?b"},
		{false, "https://new.example:8443/a?b"},
	} {
		filter := link.Filter{DestinationHost: "old.example"}
		request := link.BulkRequest{Filter: filter, ToHost: "new.example", DryRun: step.isDryRun}
		page, err := f.links.ApplyBulk(t.Context(), ada, request)
		if err != nil || page.Changed != 1 {
			t.Errorf("DryRun %t: result = %+v, %v, expected 1 changed link", step.isDryRun, page, err)
		}
		f.expectDestination("docs", step.expectedURL)
		f.expectDestination("blog", otherURL)
	}
}
