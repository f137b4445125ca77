package link_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"terse/internal/link"
	"terse/internal/patch"
	"terse/internal/problem"
	"terse/internal/testutil"
)

func TestCreateStoresGeneratedKey(t *testing.T) {
	t.Parallel()
	f := newFixture(t, link.DefaultSettings())
	options := link.Options{URL: "example.com/first", Title: "First", Tags: []string{" a ", "b", "a", ""}}
	created := f.createLink(ada, link.Request{Options: options})

	expected := link.Link{
		Key:      created.Key,
		ShortURL: baseURL + "/" + created.Key,
		Options: link.Options{
			URL:        firstURL,
			Status:     302,
			Title:      "First",
			Tags:       []string{"a", "b"},
			Visibility: link.Public,
		},
		Owner:     "ada",
		CreatedAt: f.clock.Now(),
		Version:   1,
	}
	if diff := cmp.Diff(expected, created); diff != "" {
		t.Errorf("Create (-expected +actual):\n%s", diff)
	}
	if diff := cmp.Diff(expected, f.getLink(created.Key)); diff != "" {
		t.Errorf("Get (-expected +actual):\n%s", diff)
	}
	f.expectDestination(created.Key, firstURL)
	f.expectDestination(created.Key+").", firstURL)
	f.expectResolveError("absent", problem.NotFound)
}

func TestCreateRejectsInvalidField(t *testing.T) {
	t.Parallel()
	f := newFixture(t, link.DefaultSettings())
	var tooManyTags []string
	for i := range 33 {
		tooManyTags = append(tooManyTags, fmt.Sprint(i))
	}
	for _, c := range []struct {
		name, expectedField string
		invalidate          func(*link.Request)
	}{
		{"unsafe scheme", "url", func(r *link.Request) { r.URL = "javascript:1" }},
		{"redirect to itself", "url", func(r *link.Request) { r.URL = baseURL + "/docs" }},
		{"redirect to absent link", "url", func(r *link.Request) { r.URL = baseURL + "/absent" }},
		{"reserved alias", "alias", func(r *link.Request) { r.Alias = "v1" }},
		{"unknown domain", "domain", func(r *link.Request) { r.Domain = "go.example" }},
		{"unknown onConflict", "onConflict", func(r *link.Request) { r.OnConflict = "replace" }},
		{"status 200", "status", func(r *link.Request) { r.Status = 200 }},
		{"unknown visibility", "visibility", func(r *link.Request) { r.Visibility = "private" }},
		{"negative limit", "maxClicks", func(r *link.Request) { r.MaxClicks = -1 }},
		{"long title", "title", func(r *link.Request) { r.Title = strings.Repeat("a", 1025) }},
		{"multi-line title", "title", func(r *link.Request) { r.Title = "a\nb" }},
		{"long tag", "tags", func(r *link.Request) { r.Tags = []string{strings.Repeat("a", 129)} }},
		{"too many tags", "tags", func(r *link.Request) { r.Tags = tooManyTags }},
		{"past expiry", "expiresAt", func(r *link.Request) { r.ExpiresAt = new(f.clock.Now().Add(-time.Hour)) }},
	} {
		request := newRequest("docs", firstURL)
		c.invalidate(&request)
		err := f.links.Create(t.Context(), ada, request, "").Err
		rejection, ok := errors.AsType[*problem.Error](err)
		if !ok || rejection.Kind != problem.Invalid || rejection.Field != c.expectedField {
			t.Errorf("%s: Create returned %#v, expected invalid field %q", c.name, err, c.expectedField)
		}
	}
	f.expectResolveError("docs", problem.NotFound)
}

func TestCreateBatchFailsRequestsIndependently(t *testing.T) {
	t.Parallel()
	f := newFixture(t, link.DefaultSettings())
	requests := []link.Request{newRequest("", firstURL), newRequest("", "invalid"), newRequest("docs", otherURL)}
	results, err := f.links.CreateBatch(t.Context(), ada, requests, "")
	testutil.RequireNoError(t, err)
	f.expectDestination(results[0].Link.Key, firstURL)
	expectErrorKind(t, "the second request", results[1].Err, problem.Invalid)
	f.expectDestination(results[2].Link.Key, otherURL)
}

func TestCreateBatchEnforcesSizeLimits(t *testing.T) {
	t.Parallel()
	f := newFixture(t, link.DefaultSettings())
	requests := slices.Repeat([]link.Request{newRequest("", firstURL)}, link.MaxBatchSize+1)
	_, err := f.links.CreateBatch(t.Context(), admin, requests, "")
	expectErrorKind(t, "a batch above the limit", err, problem.TooLarge)

	protected := newRequest("", firstURL)
	protected.Password = "secret"
	_, err = f.links.CreateBatch(t.Context(), admin, slices.Repeat([]link.Request{protected}, 101), "")
	expectErrorKind(t, "a batch of 101 passwords", err, problem.TooLarge)

	results, err := f.links.CreateBatch(t.Context(), admin, requests[:link.MaxBatchSize], "")
	testutil.RequireNoError(t, err)
	keys := map[string]bool{}
	for _, result := range results {
		testutil.RequireNoError(t, result.Err)
		keys[result.Link.Key] = true
	}
	if len(keys) != link.MaxBatchSize {
		t.Errorf("a full batch has %d distinct keys, expected %d", len(keys), link.MaxBatchSize)
	}
}

func TestCreateReplayReturnsSameLink(t *testing.T) {
	t.Parallel()
	f := newFixture(t, link.DefaultSettings())
	f.createLink(bob, newRequest("taken", otherURL))
	suffixed := newRequest("taken", firstURL)
	suffixed.OnConflict = "suffix"
	requests := map[string]link.Request{
		"generated": newRequest("", firstURL),
		"alias":     newRequest("docs", firstURL),
		"suffixed":  suffixed,
	}
	for idempotencyKey, request := range requests {
		first := f.links.Create(t.Context(), ada, request, idempotencyKey)
		testutil.RequireNoError(t, first.Err)
		f.clock.Advance(time.Minute)
		replay := f.links.Create(t.Context(), ada, request, idempotencyKey)
		testutil.RequireNoError(t, replay.Err)
		if diff := cmp.Diff(first.Link, replay.Link); diff != "" {
			t.Errorf("%s: replay (-expected +actual):\n%s", idempotencyKey, diff)
		}
	}
	if keys := f.listKeys(ada, link.Filter{}); len(keys) != len(requests) {
		t.Errorf("List = %q, expected %d links", keys, len(requests))
	}
}

func TestCreateReplayKeepsLaterEdit(t *testing.T) {
	t.Parallel()
	f := newFixture(t, link.DefaultSettings())
	request := newRequest("", firstURL)
	first := f.links.Create(t.Context(), ada, request, "key")
	testutil.RequireNoError(t, first.Err)
	f.editLink(ada, first.Link.Key, link.Patch{URL: patch.NewField(otherURL)})
	testutil.RequireNoError(t, f.links.Create(t.Context(), ada, request, "key").Err)
	if stored := f.getLink(first.Link.Key); stored.URL != otherURL {
		t.Errorf("URL after the replay = %q, expected %q", stored.URL, otherURL)
	}
}

func TestCreateRejectsIdempotencyKeyOfOtherRequest(t *testing.T) {
	t.Parallel()
	f := newFixture(t, link.DefaultSettings())
	request := newRequest("", firstURL)
	request.Password = "secret"
	testutil.RequireNoError(t, f.links.Create(t.Context(), ada, request, "key").Err)

	otherPassword := request
	otherPassword.Password = "other"
	err := f.links.Create(t.Context(), ada, otherPassword, "key").Err
	expectErrorKind(t, "a replay with another password", err, problem.Conflict)

	otherDestination := request
	otherDestination.URL = otherURL
	err = f.links.Create(t.Context(), ada, otherDestination, "key").Err
	expectErrorKind(t, "a replay with another URL", err, problem.Conflict)
}

func TestCreateKeepsIdempotencyKeyOfInvalidRequestFree(t *testing.T) {
	t.Parallel()
	f := newFixture(t, link.DefaultSettings())
	err := f.links.Create(t.Context(), ada, newRequest("", "invalid"), "key").Err
	expectErrorKind(t, "Create", err, problem.Invalid)
	testutil.RequireNoError(t, f.links.Create(t.Context(), ada, newRequest("", firstURL), "key").Err)
}

// createConcurrently requests alias from callerCount goroutines, each with its own URL.
func (f *fixture) createConcurrently(callerCount int, alias, onConflict string) []link.Result {
	results := make([]link.Result, callerCount)
	var callers sync.WaitGroup
	for i := range results {
		callers.Go(func() {
			request := newRequest(alias, fmt.Sprintf("https://example.com/%d", i))
			request.OnConflict = onConflict
			results[i] = f.links.Create(f.t.Context(), ada, request, "")
		})
	}
	callers.Wait()
	return results
}

func TestCreateAliasRaceHasOneWinner(t *testing.T) {
	t.Parallel()
	f := newFixture(t, link.DefaultSettings())
	winnerCount := 0
	for _, result := range f.createConcurrently(16, "docs", "fail") {
		if result.Err != nil {
			expectErrorKind(t, "Create", result.Err, problem.Conflict)
			continue
		}
		winnerCount++
		f.expectDestination("docs", result.Link.URL)
	}
	if keys := f.listKeys(ada, link.Filter{}); winnerCount != 1 || len(keys) != 1 {
		t.Errorf("%d creates succeeded and List = %q, expected one link", winnerCount, keys)
	}
}

func TestCreateAliasRaceWithSuffixGivesDistinctKeys(t *testing.T) {
	t.Parallel()
	f := newFixture(t, link.DefaultSettings())
	for _, result := range f.createConcurrently(16, "docs", "suffix") {
		testutil.RequireNoError(t, result.Err)
		if key := result.Link.Key; key != "docs" && !strings.HasPrefix(key, "docs-") {
			t.Errorf("Key = %q, expected docs with an optional suffix", key)
		}
		f.expectDestination(result.Link.Key, result.Link.URL)
	}
}

func TestCreateRejectsAliasEqualToGeneratedKey(t *testing.T) {
	t.Parallel()
	f := newFixture(t, link.DefaultSettings())
	key := f.createLink(ada, newRequest("", firstURL)).Key
	expectErrorKind(t, "Create", f.links.Create(t.Context(), ada, newRequest(key, otherURL), "").Err, problem.Conflict)
	f.expectDestination(key, firstURL)
}

func BenchmarkCreate(b *testing.B) {
	f := newFixture(b, link.DefaultSettings())
	request := newRequest("", firstURL)
	b.ReportAllocs()
	for b.Loop() {
		if err := f.links.Create(b.Context(), admin, request, "").Err; err != nil {
			b.Fatal(err)
		}
	}
}
