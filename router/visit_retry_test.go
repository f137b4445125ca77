package router_test

import (
	"html"
	"maps"
	"net/url"
	"regexp"
	"testing"
	"time"

	"terse/internal/retrytoken"
	"terse/internal/testutil"
	"terse/router/routertest"
)

var hiddenLinkField = regexp.MustCompile(`<input type="hidden" name="(\w+)" value="([^"]*)">`)

// encodeLinkForm returns the body that a browser posts from page.
func encodeLinkForm(page routertest.Response, password string) string {
	form := url.Values{"password": {password}}
	for _, field := range hiddenLinkField.FindAllStringSubmatch(string(page.Body), -1) {
		form.Set(field[1], html.UnescapeString(field[2]))
	}
	return form.Encode()
}

func TestRetryTokenConsumesOneUseAcrossNodes(t *testing.T) {
	var clock testutil.Clock
	routertest.EachBackend(t, options{Clock: &clock}, func(t *testing.T, node *routertest.Node) {
		const requestCount = 8
		start := time.Now()
		clock.Set(start)
		nodes := []*routertest.Node{node, node.StartPeer()}
		key := node.Shorten(object{"url": secretURL, "maxClicks": 2})
		form := encodeLinkForm(node.Visit(key, "Sec-Purpose: prefetch").ExpectStatus(200), "")
		otherForm := encodeLinkForm(node.Visit(key, "Sec-Purpose: prefetch").ExpectStatus(200), "")
		idempotencyKey := "Idempotency-Key: " + retrytoken.Generate()
		statuses := routertest.CountStatuses(2*requestCount, func(i int) routertest.Response {
			visitor := nodes[i%2].WithToken("")
			if i < requestCount {
				return visitor.Do("POST /"+key, form, routertest.FormContentType).ExpectHeader("Location", secretURL)
			}
			return visitor.Visit(key, idempotencyKey).ExpectHeader("Location", secretURL)
		})
		if expected := map[int]int{302: requestCount, 303: requestCount}; !maps.Equal(statuses, expected) {
			t.Errorf("statuses = %v, expected %v", statuses, expected)
		}
		node.WithToken("").Do("POST /"+key, otherForm, routertest.FormContentType).ExpectStatus(410)
		node.Visit(key, "Idempotency-Key: "+retrytoken.Generate()).ExpectStatus(410)
		node.Visit(key, "Idempotency-Key: 1").ExpectStatus(400, "Idempotency-Key")
		node.Visit(key).ExpectStatus(410)
		testutil.RequireNoError(t, nodes[1].Server.Clicks.Flush(t.Context()))
		node.Do("GET /v1/links/"+key+"/stats", nil).ExpectStatus(200, `"clicks":2,`)

		clock.Set(start.Add(retrytoken.Lifetime - time.Millisecond))
		nodes[1].Visit(key, idempotencyKey).ExpectRedirect(secretURL)
		clock.Set(start.Add(retrytoken.Lifetime))
		nodes[1].Visit(key, idempotencyKey).ExpectStatus(410)
	})
}

func TestRetryTokenBypassesOnlyTheLimit(t *testing.T) {
	node := routertest.Start(t, options{})
	key := node.Shorten(object{"url": secretURL, "maxClicks": 1, "password": "right"})
	idempotencyKey := "Idempotency-Key: " + retrytoken.Generate()
	node.Visit(key, idempotencyKey, "Terse-Password: right").ExpectRedirect(secretURL)
	node.Visit(key, idempotencyKey, "Terse-Password: right").ExpectRedirect(secretURL)
	node.Visit(key, idempotencyKey, "Terse-Password: wrong").ExpectStatus(401)
	node.Do("PATCH /v1/links/"+key, object{"disabled": true}).ExpectStatus(200)
	node.Visit(key, idempotencyKey, "Terse-Password: right").ExpectStatus(410, "disabled")
}

func TestRetryOnUnlimitedLinkCountsOneClickAndNoUse(t *testing.T) {
	node := routertest.Start(t, options{})
	key := node.Shorten(object{"url": secretURL, "password": "right"})
	form := encodeLinkForm(node.Visit(key, routertest.AcceptHTML).ExpectStatus(401), "right")
	for range 2 {
		node.WithToken("").Do("POST /"+key, form, routertest.FormContentType).ExpectStatus(303)
	}
	node.Do("GET /v1/links/"+key+"/stats", nil).ExpectStatus(200, `"clicks":1,`)
	node.Do("PATCH /v1/links/"+key, `{"password": null, "maxClicks": 1}`).ExpectStatus(200)
	node.Visit(key).ExpectRedirect(secretURL)
}

func TestUsedUpLinkDoesNotAskForPassword(t *testing.T) {
	node := routertest.Start(t, options{})
	key := node.Shorten(object{"url": secretURL, "maxClicks": 1, "password": "right"})
	node.Visit(key, chromeAgent, routertest.AcceptHTML).ExpectStatus(401, `type="password"`)
	node.Visit(key, "Terse-Password: right").ExpectRedirect(secretURL)
	node.Visit(key, chromeAgent, routertest.AcceptHTML).ExpectStatus(410)
	node.Visit(key, "Terse-Password: wrong").ExpectStatus(410)
}

func TestLinkFormKeepsOriginalReferrer(t *testing.T) {
	node := routertest.Start(t, options{})
	for referrer, expected := range map[string]string{
		"https://news.example/story?id=1": "news.example", "": "direct", "http://192.0.2.1/": "other",
	} {
		key := node.Shorten(object{"url": secretURL, "password": "right"})
		postForm := func(body string) routertest.Response {
			return node.WithToken("").Do("POST /"+key, body, routertest.FormContentType, routertest.AcceptHTML,
				"Host: short.example", "Referer: http://short.example/"+key)
		}
		page := node.Visit(key, routertest.AcceptHTML, "Referer: "+referrer).ExpectStatus(401)
		page = postForm(encodeLinkForm(page, "wrong")).ExpectStatus(401)
		postForm(encodeLinkForm(page, "right")).ExpectStatus(303)
		node.Do("GET /v1/links/"+key+"/stats", nil).ExpectStatus(200, `"referrers":{"`+expected+`":1}`)
		postForm("password=right").ExpectStatus(303)
		node.Do("GET /v1/links/"+key+"/stats", nil).ExpectStatus(200, `"direct":`)
	}
}
