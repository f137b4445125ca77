package api_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"terse/internal/link"
	"terse/internal/link/transfer"
	"terse/internal/retrytoken"
	"terse/router/routertest"
)

func importEntries(client routertest.Client, entries ...string) routertest.Response {
	return client.Do("POST /v1/import", `{"links":[`+strings.Join(entries, ",")+`]}`)
}

func TestConcurrentImportsCreateEachLinkOnce(t *testing.T) {
	routertest.EachBackend(t, options{}, func(t *testing.T, node *routertest.Node) {
		var entries []string
		for i := range 50 {
			entries = append(entries, fmt.Sprintf(`{"key":"k%d","url":"https://example.com/%[1]d","clicks":2}`, i))
		}
		var created atomic.Int64
		var runs sync.WaitGroup
		for range 3 {
			runs.Go(func() {
				created.Add(int64(strings.Count(string(importEntries(node.Client, entries...).
					ExpectStatus(200).Body), "created")))
			})
		}
		runs.Wait()
		node.Visit("k7").ExpectRedirect("https://example.com/7")

		var linkCount, clickCount int64
		cursor := ""
		for {
			var page transfer.ExportPage
			node.Do("GET /v1/export?limit=20&cursor="+cursor, nil).ExpectStatus(200).Decode(&page)
			for _, entry := range page.Links {
				linkCount++
				clickCount += entry.Clicks.Value
			}
			if len(page.Links) == 0 || page.Next == "" {
				break
			}
			cursor = page.Next
		}
		if created.Load() != 50 || linkCount != 50 || clickCount != 101 {
			t.Errorf("%d created, %d exported with %d clicks, expected 50, 50 and 101",
				created.Load(), linkCount, clickCount)
		}
	})
}

func TestImportEnforcesUserPermissions(t *testing.T) {
	node := routertest.Start(t, options{})
	ann, bob := node.AsOwner("ann"), node.AsOwner("bob")
	node.Do("POST /v1/domains", `{"host":"go.example"}`).ExpectStatus(201)
	importEntries(bob, `{"key":"bobs","url":"https://example.com/secret","maxClicks":1}`).ExpectStatus(200, "created")

	unallocatedKey := node.Server.Keys.FormatKey(1<<40 - 1)
	for entry, expectedDetail := range map[string]string{
		`{"key":"a","url":"example.com","owner":"bob"}`:             "only an admin",
		`{"key":"a","url":"example.com","domain":"go.example"}`:     "not granted",
		`{"key":"a","url":"javascript:alert(1)"}`:                   `"field":"url"`,
		`{"key":"a","url":"example.com","hasPassword":true}`:        "neither passwordHash nor password",
		`{"key":"a","url":"example.com","passwordHash":"01"}`:       "not one that Terse exported",
		`{"key":"a","url":"example.com","clicks":-1}`:               "must lie between",
		`{"key":"pastes","url":"example.com"}`:                      "reserved path",
		`{"key":"bobs","url":"example.com","maxClicks":1,"uses":1}`: `is taken"`,
		`{"key":"` + unallocatedKey + `","url":"example.com"}`:      "created",
	} {
		importEntries(ann, entry).ExpectStatus(200, expectedDetail)
	}
	ann.Do("POST /v1/import", `{"update":true,"links":[{"key":"bobs","url":"example.com"}]}`).
		ExpectStatus(200, `is taken"`)
	ann.Do("POST /v1/import", `{"verify":true,"links":[{"key":"bobs","url":"example.com"}]}`).
		ExpectStatus(200, "no such link")
	ann.Do("GET /v1/export?owner=bob", nil).ExpectStatus(403)
	bob.Do("POST /v1/import", `{"update":true,"links":[{"key":"bobs","url":"example.com","takenDown":true}]}`).
		ExpectStatus(200, "only an admin")
	node.Do("PATCH /v1/links/bobs", `{"takenDown":true}`).ExpectStatus(200)
	bob.Do("POST /v1/import", `{"update":true,"links":[{"key":"bobs","url":"example.com"}]}`).
		ExpectStatus(200, "taken this link down")
	node.Do("PATCH /v1/links/bobs", `{"takenDown":false}`).ExpectStatus(200)
	node.Visit("bobs").ExpectRedirect("https://example.com/secret")

	issued, _ := node.Server.Keys.ParseKey(node.Shorten(`{"url":"example.com"}`))
	importEntries(ann, `{"key":"`+node.Server.Keys.FormatKey(issued+1)+`","url":"example.com","generated":true}`).
		ExpectStatus(200, "generates itself")
}

func TestImportEnforcesBatchAndRateLimits(t *testing.T) {
	ann := newRateLimitedOwner(routertest.Start(t, options{}), "ann")
	full := strings.Repeat(`{"url":""},`, link.MaxBatchSize-1) + `{"url":""}`
	importEntries(ann, full, `{"url":""}`).ExpectStatus(413)
	importEntries(ann, full).ExpectStatus(200)
	importEntries(ann, full).ExpectStatus(429)
}

func TestImportReplacesDomainFallback(t *testing.T) {
	node := routertest.Start(t, options{})
	const host = "Host: go.example"
	node.Do("POST /v1/domains", `{"host":"go.example","fallbackUrl":"https://old.example"}`).ExpectStatus(201)
	node.Visit("a%2Fb?x=1", host).
		ExpectRedirect("https://old.example/a%2Fb?x=1").ExpectHeader("Cache-Control", "no-store")
	node.Visit("sale", host).ExpectRedirect("https://old.example/sale")
	node.Visit("sale").ExpectStatus(404)

	importEntries(node.Client, `{"key":"sale","domain":"go.example","url":"https://example.com"}`,
		`{"key":"over","domain":"go.example","url":"https://example.com","expiresAt":"2020-01-01T00:00:00Z"}`).
		ExpectStatus(200)
	node.Visit("sale", host).ExpectRedirect("https://example.com")
	node.Visit("over", host).ExpectStatus(410)
}

func TestImportKeepsPendingRetryTokens(t *testing.T) {
	node := routertest.Start(t, options{})
	key := node.Shorten(object{"url": secretURL, "maxClicks": 2, "alias": "ticket"})
	idempotencyKey := "Idempotency-Key: " + retrytoken.Generate()
	node.Visit(key, idempotencyKey).ExpectRedirect(secretURL)
	entry := object{"key": key, "url": secretURL, "maxClicks": 2, "uses": 2}
	node.Do("POST /v1/import", object{"update": true, "links": []object{entry}}).ExpectStatus(http.StatusOK, "verdict")
	node.Visit(key).ExpectStatus(http.StatusGone)
	node.Visit(key, idempotencyKey).ExpectRedirect(secretURL)
}
