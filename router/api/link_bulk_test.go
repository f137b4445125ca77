package api_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"terse/internal/link"
	"terse/router/routertest"
)

type bulkCounts struct{ changed, unchanged, rejected int }

// runBulk sends request for every page, and checks the sums of the pages' counts.
func runBulk(t *testing.T, client routertest.Client, request object, expected bulkCounts) {
	t.Helper()
	var actual bulkCounts
	for {
		var page link.BulkPage
		client.Do("POST /v1/links/bulk", request).ExpectStatus(http.StatusOK).Decode(&page)
		actual.changed += page.Changed
		actual.unchanged += page.Unchanged
		actual.rejected += len(page.Rejected)
		if page.Next == "" {
			break
		}
		request["cursor"] = page.Next
	}
	if actual != expected {
		t.Errorf("bulk request %v has counts %+v, expected %+v", request, actual, expected)
	}
}

func TestBulkEditAndDelete(t *testing.T) {
	routertest.EachBackend(t, options{}, func(t *testing.T, admin *routertest.Node) {
		ann := admin.AsOwner("ann")
		keys := shortenMany(ann, 300, func(i int) object {
			return object{"url": fmt.Sprint("https://old.example/", i), "tags": []string{"t"}}
		})
		bystander := admin.AsOwner("bob").Shorten(object{"url": "https://old.example/bob", "tags": []string{"t"}})
		tagged := object{"tag": "t"}
		runBulk(t, ann, object{"filter": tagged, "delete": true, "dryRun": true}, bulkCounts{changed: 300})
		ann.Visit(keys[0]).ExpectRedirect("https://old.example/299")
		admin.Do("PATCH /v1/links/"+keys[1], object{"takenDown": true}).ExpectStatus(http.StatusOK)

		before := admin.Server.Control.Position()
		runBulk(t, ann, object{"filter": tagged, "toHost": "new.example"}, bulkCounts{changed: 299, rejected: 1})
		if entries := admin.Server.Control.Position() - before; entries > 100 {
			t.Errorf("299 changes wrote %d control log entries, expected at most 100", entries)
		}
		ann.Visit(keys[0]).ExpectRedirect("https://new.example/299")
		before = admin.Server.Control.Position()
		runBulk(t, ann, object{"filter": tagged, "toHost": "new.example"}, bulkCounts{unchanged: 299, rejected: 1})
		if admin.Server.Control.Position() != before {
			t.Error("unchanged links were written to the control log")
		}
		expectListedKeys(t, ann, "destinationHost=old.example", keys[1])

		few := object{"owner": "ann", "q": "example/29"} // 29 and 290 to 299
		runBulk(t, admin.Client, object{"filter": few, "patch": object{"owner": "cy"}}, bulkCounts{changed: 11})
		expectListedKeys(t, admin.AsOwner("cy"), "", append(slices.Clone(keys[:10]), keys[270])...)
		runBulk(t, admin.Client, object{"filter": object{"owner": "cy"}, "delete": true}, bulkCounts{changed: 11})
		ann.Visit(keys[0]).ExpectStatus(http.StatusGone)
		ann.Visit(bystander).ExpectRedirect("https://old.example/bob")
		admin.Do("GET /v1/audit?limit=5", nil).ExpectStatus(http.StatusOK, "link.delete")

		for phrase, bulk := range map[string]object{
			"empty filter": {"delete": true},
			"exactly one":  {"all": true, "delete": true, "toHost": "a.example"},
			"toHost":       {"all": true, "toHost": "a.example/path"},
			"one link":     {"all": true, "patch": object{"password": "p"}},
		} {
			ann.Do("POST /v1/links/bulk", bulk).ExpectStatus(http.StatusBadRequest, phrase)
		}
		ann.Do("POST /v1/links/bulk", object{"all": true, "patch": object{"owner": "bob"}}).
			ExpectStatus(http.StatusForbidden)
		ann.Do("POST /v1/links/bulk", object{"filter": object{"owner": "bob"}, "delete": true}).
			ExpectStatus(http.StatusForbidden)
	})
}

func TestBulkReplacesOnlyHost(t *testing.T) {
	node := routertest.Start(t, options{})
	for i, test := range []struct{ url, toHost, expected string }{
		{"https://old.example", "new.example", "https://new.example"},
		{"HTTP://Old.example:81?to=//old.example/@x", "new.example", "HTTP://new.example:81?to=//old.example/@x"},
		{"http://[2001:db8::1]:81/a", "new.example:82", "http://new.example:82/a"},
		{"http://old.example:81/a#b", "2001:db8::2", "http://[2001:db8::2]:81/a#b"},
	} {
		key := node.Shorten(object{"url": test.url, "tags": []string{fmt.Sprint(i)}})
		node.Do("POST /v1/links/bulk", object{"filter": object{"tag": fmt.Sprint(i)}, "toHost": test.toHost}).
			ExpectStatus(http.StatusOK)
		node.Visit(key).ExpectRedirect(test.expected)
	}
}

func TestBulkErrorsNameNestedFields(t *testing.T) {
	node := routertest.Start(t, options{})
	node.Do("POST /v1/links/bulk", `{"filter": {"tga": "a"}}`).ExpectStatus(400, `\"filter.tga\" is not a field`)
	node.Do("POST /v1/links/bulk", `{"patch": {"tags": ["a", 1]}}`).
		ExpectStatus(400, `"field":"patch.tags"`, "expected a string")
}
