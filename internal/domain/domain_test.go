package domain_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/google/go-cmp/cmp"

	"terse/internal/auth"
	"terse/internal/config"
	"terse/internal/destination"
	"terse/internal/domain"
	"terse/internal/node"
	"terse/internal/patch"
	"terse/internal/problem"
	"terse/internal/testutil"
	"terse/shard/cluster"
)

const customHost = "go.example"

var (
	ada   = auth.Principal{Owner: "ada", Role: auth.User}
	bob   = auth.Principal{Owner: "bob", Role: auth.User}
	admin = auth.Principal{Owner: "admin", Role: auth.Admin}
)

// newRegistry returns a Registry at https://sho.example:8443, with customHost granted to ada.
func newRegistry(t *testing.T) *domain.Registry {
	t.Helper()
	emptyEnv := func(string) (string, bool) { return "", false }
	overrides := config.Overrides{Listen: "127.0.0.1:0", BaseURL: "https://sho.example:8443", Data: t.TempDir()}
	cfg, err := config.Load("", emptyEnv, overrides)
	testutil.RequireNoError(t, err)
	opened, err := node.Open(t.Context(), cfg, node.Options{Cluster: cluster.Options{FS: vfs.NewMem()}})
	testutil.RequireNoError(t, err)
	t.Cleanup(func() { testutil.RequireNoError(t, opened.Close(context.Background())) })
	addDomain(t, opened.Domains, customHost, "ada")
	return opened.Domains
}

func newGrant(owners ...string) domain.Patch { return domain.Patch{Owners: patch.NewField(owners)} }

func addDomain(t *testing.T, registry *domain.Registry, host string, owners ...string) domain.Domain {
	t.Helper()
	added, _, err := registry.Add(t.Context(), admin, host, newGrant(owners...))
	testutil.RequireNoError(t, err)
	return added
}

// expectErrorKind takes kind 0 for no error.
func expectErrorKind(t *testing.T, operation string, err error, expected problem.Kind) {
	t.Helper()
	if actual := problem.KindOf(err); actual != expected || expected == 0 && err != nil {
		t.Errorf("%s returned %v of kind %d, expected kind %d", operation, err, actual, expected)
	}
}

func TestAddCanonicalizesHostAndOwners(t *testing.T) {
	t.Parallel()
	registry := newRegistry(t)
	added := addDomain(t, registry, "BÜCHER.example.:443", "bob", "ada", "bob")
	expected := domain.Domain{Host: "xn--bcher-kva.example", Owners: []string{"ada", "bob"}}
	if diff := cmp.Diff(expected, added); diff != "" {
		t.Errorf("Add (-expected +actual):\n%s", diff)
	}
	if actual, expected := registry.GetOrigin(added.Host), "https://xn--bcher-kva.example:8443"; actual != expected {
		t.Errorf("GetOrigin = %q, expected %q", actual, expected)
	}
}

func TestAddRejectsInvalidDomain(t *testing.T) {
	t.Parallel()
	registry := newRegistry(t)
	for _, c := range []struct {
		name, host string
		changes    domain.Patch
		expected   problem.Kind
	}{
		{"no host", "", domain.Patch{}, problem.Invalid},
		{"URL", "https://new.example", domain.Patch{}, problem.Invalid},
		{"empty label", "new..example", domain.Patch{}, problem.Invalid},
		{"long host", strings.Repeat("a.", 127) + "example", domain.Patch{}, problem.Invalid},
		{"existing domain", "GO.example", domain.Patch{}, problem.Conflict},
		{"default domain", "sho.example", domain.Patch{}, problem.Conflict},
		{"empty owner", "new.example", newGrant(""), problem.Invalid},
		{"loop", "new.example", domain.Patch{RootURL: patch.NewField("https://new.example/a")}, problem.Invalid},
		{"query", "new.example", domain.Patch{FallbackURL: patch.NewField("https://old.example/?a")}, problem.Invalid},
	} {
		_, _, err := registry.Add(t.Context(), admin, c.host, c.changes)
		expectErrorKind(t, "Add with "+c.name, err, c.expected)
	}
	if domains := registry.List(admin); len(domains) != 2 {
		t.Errorf("List = %+v, expected only the default domain and %s", domains, customHost)
	}
}

func TestChangesRequireAdmin(t *testing.T) {
	t.Parallel()
	registry := newRegistry(t)
	_, _, err := registry.Add(t.Context(), ada, "new.example", domain.Patch{})
	expectErrorKind(t, "Add", err, problem.Forbidden)
	_, _, err = registry.Edit(t.Context(), ada, customHost, newGrant("bob"))
	expectErrorKind(t, "Edit", err, problem.Forbidden)
	_, err = registry.Remove(t.Context(), ada, customHost)
	expectErrorKind(t, "Remove", err, problem.Forbidden)
}

func TestRequireGrant(t *testing.T) {
	t.Parallel()
	registry := newRegistry(t)
	addDomain(t, registry, "open.example", "*")
	for _, c := range []struct {
		principal          auth.Principal
		host, expectedHost string
		expectedKind       problem.Kind
	}{
		{ada, "GO.example:8443", customHost, 0},
		{admin, customHost, customHost, 0},
		{bob, "open.example", "open.example", 0},
		{bob, "", "", 0},
		{bob, "sho.example", "", 0},
		{bob, customHost, "", problem.Forbidden},
		{ada, "absent.example", "", problem.Invalid},
		{ada, "www." + customHost, "", problem.Invalid},
	} {
		host, err := registry.RequireGrant(c.principal, c.host)
		expectErrorKind(t, "RequireGrant of "+c.host, err, c.expectedKind)
		if host != c.expectedHost {
			t.Errorf("RequireGrant(%s, %q) = %q, expected %q", c.principal.Owner, c.host, host, c.expectedHost)
		}
	}
}

func TestEditReplacesGrants(t *testing.T) {
	t.Parallel()
	registry := newRegistry(t)
	_, _, err := registry.Edit(t.Context(), admin, customHost, newGrant("bob"))
	testutil.RequireNoError(t, err)
	_, err = registry.RequireGrant(bob, customHost)
	testutil.RequireNoError(t, err)
	_, err = registry.RequireGrant(ada, customHost)
	expectErrorKind(t, "RequireGrant for ada", err, problem.Forbidden)
}

func TestListHidesOtherOwnersAndTheirDomains(t *testing.T) {
	t.Parallel()
	registry := newRegistry(t)
	addDomain(t, registry, "shared.example", "ada", "bob")
	expected := []domain.Domain{
		{Host: "sho.example", Default: true, Owners: []string{"*"}},
		{Host: "shared.example", Owners: []string{"bob"}},
	}
	if diff := cmp.Diff(expected, registry.List(bob)); diff != "" {
		t.Errorf("List (-expected +actual):\n%s", diff)
	}
	_, err := registry.Get(bob, customHost)
	expectErrorKind(t, "Get", err, problem.NotFound)
}

func TestRemoveMarksDomainUntilItIsAddedAgain(t *testing.T) {
	t.Parallel()
	registry := newRegistry(t)
	for range 2 {
		_, err := registry.Remove(t.Context(), admin, customHost)
		testutil.RequireNoError(t, err)
	}
	if found := registry.FindByHostHeader([]byte(customHost)); found.Host != customHost || !found.Removed {
		t.Errorf("FindByHostHeader = %+v, expected the removed domain and not the default one", found)
	}
	_, err := registry.RequireGrant(admin, customHost)
	expectErrorKind(t, "RequireGrant", err, problem.Invalid)
	_, _, err = registry.Edit(t.Context(), admin, customHost, newGrant("bob"))
	expectErrorKind(t, "Edit", err, problem.NotFound)

	added, _, err := registry.Add(t.Context(), admin, customHost, domain.Patch{})
	if err != nil || added.Removed || slices.Contains(added.Owners, "ada") {
		t.Errorf("Add = %+v, %v, expected a served domain without its old grants", added, err)
	}
}

func TestRemoveRejectsDefaultAndUnknownDomains(t *testing.T) {
	t.Parallel()
	registry := newRegistry(t)
	for host, expected := range map[string]problem.Kind{
		"sho.example":    problem.Conflict,
		"absent.example": problem.NotFound,
	} {
		_, err := registry.Remove(t.Context(), admin, host)
		expectErrorKind(t, "Remove of "+host, err, expected)
	}
}

func TestFindByHostHeader(t *testing.T) {
	t.Parallel()
	registry := newRegistry(t)
	addDomain(t, registry, "both.example")
	addDomain(t, registry, "www.both.example")
	for header, expected := range map[string]string{
		"go.example":       customHost,
		"GO.example.:8443": customHost,
		"www.go.example":   customHost,
		"www.both.example": "www.both.example",
		"sho.example:8443": "",
		"sub.go.example":   "",
		"":                 "",
	} {
		if actual := registry.FindByHostHeader([]byte(header)).Host; actual != expected {
			t.Errorf("FindByHostHeader(%q) = %q, expected %q", header, actual, expected)
		}
	}
}

func TestFindByDestination(t *testing.T) {
	t.Parallel()
	registry := newRegistry(t)
	for _, c := range []struct {
		url, expectedHost string
		expectedIsServed  bool
	}{
		{"https://sho.example:8443/a", "", true},
		{"https://go.example:8443/a", customHost, true},
		{"http://go.example/a", customHost, true},
		{url: "https://sho.example/a"},
		{url: "https://go.example:9000/a"},
		{url: "https://www.go.example/a"},
		{url: "https://other.example/a"},
	} {
		parsed, err := destination.Normalize(c.url, []string{"http", "https"})
		testutil.RequireNoError(t, err)
		host, isServed := registry.FindByDestination(parsed)
		if isServed != c.expectedIsServed || isServed && host != c.expectedHost {
			t.Errorf("FindByDestination(%q) = %q, %t, expected %q, %t",
				c.url, host, isServed, c.expectedHost, c.expectedIsServed)
		}
	}
}
