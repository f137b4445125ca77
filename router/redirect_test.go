package router_test

import (
	"strings"
	"testing"
	"time"

	"terse/internal/testutil"
	"terse/router/routertest"
)

func TestCachedRedirectAllocatesNothing(t *testing.T) {
	node := routertest.Start(t, options{})
	const headers = "Host: x\r\nUser-Agent: curl/8\r\nReferer: https://a.example/\r\n\r\n"
	request := []byte("GET /" + node.Shorten(object{"url": exampleURL}) + " HTTP/1.1\r\n" + headers)
	connection := dialNode(t, node, "")
	response := make([]byte, 1024)
	allocations := testing.AllocsPerRun(5000, func() {
		_, _ = connection.Write(request)
		_, _ = connection.Read(response)
	})
	if allocations != 0 || !strings.HasPrefix(string(response), "HTTP/1.1 302") {
		t.Errorf("%v allocations for %.40q, expected 0 and a 302", allocations, response)
	}
}

func TestRedirectEndsAtExpiry(t *testing.T) {
	var clock testutil.Clock
	node := routertest.Start(t, options{Clock: &clock})
	end := time.Date(2130, 1, 1, 7, 0, 0, 0, time.UTC)
	key := node.Shorten(object{"url": exampleURL, "status": 301, "expiresAt": "2130-01-01T10:00:00+03:00"})
	node.Do("PATCH /v1/links/"+key, object{"title": "x"}).ExpectStatus(200, `"expiresAt":"2130-01-01T07:00:00Z"`)
	clock.Set(end.Add(-5 * time.Second))
	node.Visit(key).ExpectStatus(301).ExpectHeader("Cache-Control", "private, max-age=5")
	clock.Set(end.Add(-time.Millisecond))
	node.Visit(key).ExpectStatus(301).ExpectHeader("Cache-Control", "no-store")
	clock.Set(end)
	node.Visit(key).ExpectStatus(410, "expired")
	node.Do("GET /shorten/stats/"+key, nil).ExpectStatus(200, `"clickCount":2`)
	node.Do("PATCH /v1/links/"+key, `{"expiresAt": null}`).ExpectStatus(200)
	node.Visit(key).ExpectStatus(301)
}

func TestRedirectAppliesLinkSettings(t *testing.T) {
	var clock testutil.Clock
	settings := options{Config: `[links]
status = 307
max_lifetime = "1d"
expired_status = 404
require_token = true
schemes = ["https", "mailto"]`}
	settings.Clock = &clock
	node := routertest.Start(t, settings)
	node.Do("POST /v1/links", object{"url": exampleURL, "expiresIn": "2d"}).ExpectStatus(400, "links.max_lifetime")
	key := node.Shorten(object{"url": "mailto:team@example.com"})
	node.Do("PATCH /v1/links/"+key, `{"expiresAt": null}`).ExpectStatus(200, "expiresAt")
	for range 2 {
		node.Do("GET /"+key, nil).ExpectStatus(307).ExpectHeader("Location", "mailto:team@example.com")
		node.Visit(key).ExpectStatus(401).ExpectHeader("Location", "")
	}
	node.Visit("unknown").ExpectStatus(401)
	clock.Set(time.Now().Add(25 * time.Hour))
	node.Do("GET /"+key, nil).ExpectStatus(404)
}

func TestAllowHeaderListsLinkMethods(t *testing.T) {
	node := routertest.Start(t, options{})
	node.Do("PUT /"+node.Shorten(object{"url": exampleURL}), nil).ExpectStatus(405).ExpectHeader("Allow", "GET, HEAD")
	node.Do("PUT /"+node.Shorten(object{"url": exampleURL, "maxClicks": 1}), nil).
		ExpectStatus(405).ExpectHeader("Allow", "GET, HEAD, POST")
}

func TestRedirectPreservesMethodFor307And308(t *testing.T) {
	node := routertest.Start(t, options{})
	visitor := node.WithToken("")
	for _, status := range []int{307, 308} {
		public := node.Shorten(object{"url": exampleURL, "status": status})
		limited := node.Shorten(object{"url": secretURL, "status": status, "maxClicks": 4})
		locked := node.Shorten(object{"url": secretURL, "status": status, "password": "right"})
		visitor.Do("OPTIONS /"+public, nil).ExpectStatus(status)
		visitor.Do("OPTIONS /"+limited, nil).ExpectStatus(200).ExpectHeader("Location", "")
		for _, method := range []string{"POST", "PUT", "PATCH", "DELETE"} {
			visitor.Do(method+" /"+public, "a=%zz", routertest.FormContentType).
				ExpectStatus(status).ExpectHeader("Location", exampleURL)
			visitor.Do(method+" /"+limited, object{"event": "paid"}).
				ExpectStatus(status).ExpectHeader("Location", secretURL)
			visitor.Do(method+" /"+locked, "data", "Terse-Password: right").ExpectStatus(status)
			visitor.Do(method+" /"+locked, nil).ExpectStatus(401)
		}
		visitor.Do("PUT /"+limited, nil).ExpectStatus(410)
		node.Do("GET /v1/links/"+public+"/stats", nil).ExpectStatus(200, `"clicks":4,`)
	}
	visitor.Do("POST /"+node.Shorten(object{"url": exampleURL}), "a=1", routertest.FormContentType).ExpectStatus(405)
}

func TestVisitIgnoresTrailingSpaceAndInvisibleCharacters(t *testing.T) {
	node := routertest.Start(t, options{})
	for _, key := range []string{
		node.Shorten(object{"url": exampleURL}), node.Shorten(object{"url": exampleURL, "alias": "docs"}),
	} {
		for _, suffix := range []string{
			"%20", "%C2%A0", "%E2%80%8B", "%E2%80%8E", "%EF%BB%BF", "%E3%80%80", "%0D%0A", "%09", ".%20", "%E2%80%8B).",
		} {
			node.Visit(key + suffix).ExpectRedirect(exampleURL)
		}
		node.Visit(key + "%20x").ExpectStatus(404)
		node.Visit(key + "%00%20").ExpectStatus(404)
	}
}
