package api_test

import (
	"flag"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"terse/internal/auth"
	"terse/internal/link"
	"terse/internal/testutil"
	"terse/router/routertest"
)

func TestListFilters(t *testing.T) {
	routertest.EachBackend(t, options{}, func(t *testing.T, admin *routertest.Node) {
		ann, bob := admin.AsOwner("ann"), admin.AsOwner("bob")
		ann.Do("GET /v1/links", nil).ExpectStatus(http.StatusOK, `{"links":[]}`)
		admin.Do("POST /v1/domains", object{"host": "go.example", "owners": []string{"ann"}}).
			ExpectStatus(http.StatusCreated)
		plain := ann.Shorten(object{"url": "https://Example.com:8443/Plain"})
		tagged := ann.Shorten(object{
			"url":   "https://bücher.example/",
			"tags":  []string{"Spring", "a&b"},
			"title": "Große Ärger",
		})
		other := bob.Shorten(object{"url": "https://example.com/bob", "tags": []string{"Spring"}})
		ann.Shorten(object{
			"url":    "https://example.com/sale",
			"alias":  "sale",
			"domain": "go.example",
			"tags":   []string{"Spring"},
		})
		ipv6 := ann.Shorten(object{"url": "http://[2001:db8::1]/"})

		expectListedKeys(t, ann, "limit=1", ipv6, "sale", tagged, plain)
		expectListedKeys(t, bob, "owner=bob", other)
		expectListedKeys(t, ann, "tag=Spring", "sale", tagged)
		expectListedKeys(t, ann, "tag=a%26b", tagged)
		expectListedKeys(t, ann, "domain=GO.example", "sale")
		expectListedKeys(t, ann, "domain=127.0.0.1", ipv6, tagged, plain)
		expectListedKeys(t, ann, "destinationHost=EXAMPLE.com.", "sale", plain)
		expectListedKeys(t, ann, "destinationHost="+url.QueryEscape("bücher.example"), tagged)
		expectListedKeys(t, ann, "destinationHost=2001:db8::1", ipv6)
		expectListedKeys(t, ann, "destinationHost=example.com&tag=Spring", "sale")
		expectListedKeys(t, ann, "q=plain", plain)
		expectListedKeys(t, ann, "q="+url.QueryEscape("äRGER"), tagged)
		expectListedKeys(t, ann, "q=sprin", "sale", tagged)
		expectListedKeys(t, ann, "q="+strings.ToUpper(ipv6), ipv6)
		expectListedKeys(t, admin.Client, "")
		expectListedKeys(t, admin.Client, "owner=bob", other)
		expectListedKeys(t, admin.Client, "owner=*&limit=2", ipv6, "sale", other, tagged, plain)
		expectListedKeys(t, admin.Client, "owner=*&destinationHost=example.com", "sale", other, plain)
		expectListedKeys(t, admin.Client, "owner=*&tag=Spring", "sale", other, tagged)

		if next := ann.Do("GET /v1/links?limit=4", nil).GetField("next"); next != "" {
			t.Errorf("the last page has cursor %q, expected none", next)
		}
		ann.Visit(plain).ExpectStatus(http.StatusFound)
		ann.Do("GET /v1/links?q=plain&clicks=true", nil).ExpectStatus(http.StatusOK, `"clicks":1`)
		ann.Do("GET /v1/links?tag=a%26b&clicks=true", nil).ExpectStatus(http.StatusOK, `"clicks":0`)

		ann.WithToken("").Do("GET /v1/links", nil).ExpectStatus(http.StatusUnauthorized)
		ann.Do("GET /v1/links?owner=bob", nil).ExpectStatus(http.StatusForbidden)
		ann.Do("GET /v1/links?owner=*", nil).ExpectStatus(http.StatusForbidden)
		for _, invalidQuery := range []string{
			"limit=1001", "limit=x", "cursor=x", "clicks=some", "domain=a..b", "destinationHost=https://a.example/",
			"q=%00",
		} {
			field, _, _ := strings.Cut(invalidQuery, "=")
			ann.Do("GET /v1/links?"+invalidQuery, nil).ExpectStatus(http.StatusBadRequest, field)
		}
	})
}

func TestListFindsRareMatches(t *testing.T) {
	routertest.EachBackend(t, options{}, func(t *testing.T, node *routertest.Node) {
		keys := shortenMany(node.Client, 9000, func(i int) object {
			if i%4000 == 0 {
				return object{"url": "https://rare.example/needle", "tags": []string{"rare", "common"}}
			}
			return object{"url": fmt.Sprintf("https://host%d.example/", i), "tags": []string{"common"}}
		})
		expectListedKeys(t, node.Client, "limit=1000", keys...)
		for _, query := range []string{
			"tag=rare", "destinationHost=rare.example", "tag=common&destinationHost=rare.example",
		} {
			var page link.Page
			node.Do("GET /v1/links?"+query, nil).Decode(&page)
			if len(page.Links) != 3 || page.Next != "" {
				t.Errorf("%s: first page has %d links and cursor %q, expected 3 and none",
					query, len(page.Links), page.Next)
			}
		}
		if node.Do("GET /v1/links?q=needle", nil).GetField("next") == "" {
			t.Error("the first page has no cursor, expected the search to scan a bounded number of links")
		}
		expectListedKeys(t, node.Client, "q=needle", keys[999], keys[4999], keys[8999])
	})
}

var listSize = flag.Int("list-size", 100_000, "links under one owner in BenchmarkList")

func BenchmarkList(b *testing.B) {
	node := routertest.Start(b, options{})
	owner := auth.Principal{Owner: "big", Role: auth.Admin}
	requests := make([]link.Request, link.MaxBatchSize)
	var oldest link.Page
	for createdCount := 0; createdCount < *listSize; createdCount += len(requests) {
		for i := range requests {
			requests[i].Options = link.Options{
				URL:  fmt.Sprintf("https://site%d.example/an/ordinary/path", createdCount+i),
				Tags: []string{"common"},
			}
			if (createdCount+i)%(*listSize/100) == 0 {
				requests[i].Options = link.Options{URL: "https://rare.example/", Tags: []string{"rare", "common"}}
			}
		}
		_, err := node.Server.Links.CreateBatch(b.Context(), owner, requests, "")
		testutil.RequireNoError(b, err)
		if createdCount == 0 {
			oldest, err = node.Server.Links.List(b.Context(), owner, link.Query{})
			testutil.RequireNoError(b, err)
		}
	}
	for _, test := range []struct{ name, query string }{
		{"first", ""},
		{"deep", "cursor=" + oldest.Next},
		{"rare-tag", "tag=rare"},
		{"rare-host", "destinationHost=rare.example"},
		{"rare-host-common-tag", "destinationHost=rare.example&tag=common"},
		{"clicks", "clicks=true"},
		{"search", "q=nowhere"},
	} {
		b.Run(test.name, func(b *testing.B) {
			for b.Loop() {
				node.Do("GET /v1/links?owner=big&"+test.query, nil).ExpectStatus(http.StatusOK, `"next"`)
			}
		})
	}
}
