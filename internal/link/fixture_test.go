package link_test

import (
	"context"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"terse/internal/auth"
	"terse/internal/config"
	"terse/internal/link"
	"terse/internal/node"
	"terse/internal/problem"
	"terse/internal/testutil"
	"terse/internal/units"
	"terse/shard/cluster"
)

const (
	baseURL  = "https://sho.example"
	firstURL = "https://example.com/first"
	otherURL = "https://example.org/other"
)

var (
	ada   = auth.Principal{Owner: "ada", Role: auth.User}
	bob   = auth.Principal{Owner: "bob", Role: auth.User}
	admin = auth.Principal{Owner: "admin", Role: auth.Admin}
)

// A fixture is a link service on an in-memory store, with a stopped clock.
type fixture struct {
	t     testing.TB
	node  *node.Node
	links *link.Service
	clock *testutil.Clock
}

func newFixture(t testing.TB, settings link.Settings) *fixture {
	t.Helper()
	emptyEnv := func(string) (string, bool) { return "", false }
	cfg, err := config.Load("", emptyEnv, config.Overrides{Listen: "127.0.0.1:0", BaseURL: baseURL, Data: t.TempDir()})
	testutil.RequireNoError(t, err)
	cfg.Links = settings
	clock := &testutil.Clock{}
	clock.Set(time.Now().Truncate(time.Millisecond))
	opened, err := node.Open(t.Context(), cfg, node.Options{Now: clock.Now, Cluster: cluster.Options{FS: vfs.NewMem()}})
	testutil.RequireNoError(t, err)
	t.Cleanup(func() { testutil.RequireNoError(t, opened.Close(context.Background())) })
	return &fixture{t: t, node: opened, links: opened.Links, clock: clock}
}

// newRequest requests a generated key if alias is empty.
func newRequest(alias, url string) link.Request {
	return link.Request{Options: link.Options{URL: url}, Alias: alias}
}

func newExpiringRequest(alias string, lifetime time.Duration) link.Request {
	request := newRequest(alias, firstURL)
	request.ExpiresIn = new(units.Duration(lifetime))
	return request
}

// createLink first advances the clock by a millisecond, so that lists have a defined order.
func (f *fixture) createLink(principal auth.Principal, request link.Request) link.Link {
	f.t.Helper()
	f.clock.Advance(time.Millisecond)
	result := f.links.Create(f.t.Context(), principal, request, "")
	testutil.RequireNoError(f.t, result.Err)
	return result.Link
}

func (f *fixture) getLink(key string) link.Link {
	f.t.Helper()
	stored, err := f.links.Get(f.t.Context(), admin, link.Ref{Key: key})
	testutil.RequireNoError(f.t, err)
	return stored
}

func (f *fixture) editLink(principal auth.Principal, key string, changes link.Patch) link.Link {
	f.t.Helper()
	edited, _, err := f.links.Edit(f.t.Context(), principal, link.Ref{Key: key}, changes, nil)
	testutil.RequireNoError(f.t, err)
	return edited
}

func (f *fixture) deleteLink(principal auth.Principal, key string) {
	f.t.Helper()
	_, err := f.links.Delete(f.t.Context(), principal, link.Ref{Key: key}, nil)
	testutil.RequireNoError(f.t, err)
}

func (f *fixture) listKeys(principal auth.Principal, filter link.Filter) []string {
	f.t.Helper()
	page, err := f.links.List(f.t.Context(), principal, link.Query{Filter: filter, Limit: link.MaxPageSize})
	testutil.RequireNoError(f.t, err)
	return extractKeys(page.Links)
}

func extractKeys(links []link.Link) (keys []string) {
	for _, listed := range links {
		keys = append(keys, listed.Key)
	}
	return keys
}

func (f *fixture) expectDestination(key, expected string) {
	f.t.Helper()
	target, _, err := f.links.Resolve(f.t.Context(), key, "")
	if err != nil || string(target.URL) != expected {
		f.t.Errorf("Resolve(%q) = %q, %v, expected %q", key, target.URL, err, expected)
	}
}

func (f *fixture) expectResolveError(key string, expected problem.Kind) {
	f.t.Helper()
	_, _, err := f.links.Resolve(f.t.Context(), key, "")
	expectErrorKind(f.t, "Resolve of "+key, err, expected)
}

func expectErrorKind(t testing.TB, operation string, err error, expected problem.Kind) {
	t.Helper()
	if actual := problem.KindOf(err); actual != expected {
		t.Errorf("%s returned %v of kind %d, expected kind %d", operation, err, actual, expected)
	}
}
