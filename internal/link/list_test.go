package link_test

import (
	"slices"
	"testing"

	"terse/internal/domain"
	"terse/internal/link"
	"terse/internal/patch"
	"terse/internal/problem"
	"terse/internal/testutil"
)

func (f *fixture) expectListed(filter link.Filter, expectedKeys ...string) {
	f.t.Helper()
	if actual := f.listKeys(admin, filter); !slices.Equal(actual, expectedKeys) {
		f.t.Errorf("List(%+v) = %q, expected %q", filter, actual, expectedKeys)
	}
}

func TestListAppliesFilters(t *testing.T) {
	t.Parallel()
	f := newFixture(t, link.DefaultSettings())
	grant := domain.Patch{Owners: patch.NewField([]string{"ada"})}
	_, _, err := f.node.Domains.Add(t.Context(), admin, "go.example", grant)
	testutil.RequireNoError(t, err)
	tagged := link.Options{URL: firstURL, Tags: []string{"work"}}
	f.createLink(ada, link.Request{Alias: "tagged", Options: tagged})
	f.createLink(ada, link.Request{Alias: "titled", Options: link.Options{URL: otherURL, Title: "Annual Report"}})
	f.createLink(ada, link.Request{Alias: "custom", Domain: "go.example", Options: tagged})
	f.createLink(bob, link.Request{Alias: "bobs", Options: tagged})

	f.expectListed(link.Filter{Owner: "ada"}, "custom", "titled", "tagged")
	f.expectListed(link.Filter{Owner: "ada", Tag: "work"}, "custom", "tagged")
	f.expectListed(link.Filter{Owner: "ada", Domain: "GO.example"}, "custom")
	f.expectListed(link.Filter{Owner: "ada", Domain: "sho.example"}, "titled", "tagged")
	f.expectListed(link.Filter{Owner: "ada", Domain: "sho.example", Tag: "work"}, "tagged")
	f.expectListed(link.Filter{Owner: "ada", DestinationHost: "example.org"}, "titled")
	f.expectListed(link.Filter{Owner: "ada", Q: "REPORT"}, "titled")
	f.expectListed(link.Filter{Owner: "ada", Tag: "absent"})
	f.expectListed(link.Filter{Owner: link.AllOwners, Tag: "work"}, "bobs", "custom", "tagged")
}

func TestListReflectsEditsAndDeletes(t *testing.T) {
	t.Parallel()
	f := newFixture(t, link.DefaultSettings())
	key := f.createLink(ada, link.Request{Options: link.Options{URL: firstURL, Tags: []string{"old"}}}).Key

	f.editLink(ada, key, link.Patch{OptionsPatch: link.OptionsPatch{Tags: patch.NewField([]string{"new"})}})
	f.expectListed(link.Filter{Owner: "ada", Tag: "old"})
	f.expectListed(link.Filter{Owner: "ada", Tag: "new"}, key)

	f.editLink(admin, key, link.Patch{Owner: patch.NewField("bob")})
	f.expectListed(link.Filter{Owner: "ada"})
	f.expectListed(link.Filter{Owner: "bob"}, key)

	f.deleteLink(bob, key)
	f.expectListed(link.Filter{Owner: link.AllOwners})
}

func TestListPaginatesNewestFirst(t *testing.T) {
	t.Parallel()
	f := newFixture(t, link.DefaultSettings())
	var keys []string
	for _, alias := range []string{"", "a", "", "", "b", ""} {
		keys = append(keys, f.createLink(ada, newRequest(alias, firstURL)).Key)
	}
	slices.Reverse(keys)
	query := link.Query{Limit: 2}
	for expected := range slices.Chunk(keys, query.Limit) {
		page, err := f.links.List(t.Context(), ada, query)
		testutil.RequireNoError(t, err)
		if actual := extractKeys(page.Links); !slices.Equal(actual, expected) {
			t.Fatalf("page = %q, expected %q", actual, expected)
		}
		query.Cursor = page.Next
	}
	if query.Cursor != "" {
		t.Errorf("Next of the last page = %q, expected none", query.Cursor)
	}
}

func TestListRejectsInvalidQuery(t *testing.T) {
	t.Parallel()
	f := newFixture(t, link.DefaultSettings())
	for _, c := range []struct {
		name     string
		query    link.Query
		expected problem.Kind
	}{
		{"another owner", link.Query{Filter: link.Filter{Owner: "bob"}}, problem.Forbidden},
		{"all owners", link.Query{Filter: link.Filter{Owner: link.AllOwners}}, problem.Forbidden},
		{"host with a path", link.Query{Filter: link.Filter{DestinationHost: "example.com/a"}}, problem.Invalid},
		{"limit above the maximum", link.Query{Limit: link.MaxPageSize + 1}, problem.Invalid},
		{"malformed cursor", link.Query{Cursor: "?"}, problem.Invalid},
	} {
		_, err := f.links.List(t.Context(), ada, c.query)
		expectErrorKind(t, "List with "+c.name, err, c.expected)
	}
}
