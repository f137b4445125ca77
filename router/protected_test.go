package router_test

import (
	"context"
	"maps"
	"strings"
	"testing"

	"terse/router/routertest"
	"terse/shard/storetest"
)

func TestProtectedLinks(t *testing.T) {
	routertest.RunSubtests(t, options{}, routertest.Subtests{
		"PreviewHidesDestination": testPreviewHidesDestination,
		"ClickLimit":              testClickLimit,
		"Password":                testLinkPassword,
		"TokenOnly":               testTokenOnly,
	})
}

func testPreviewHidesDestination(t *testing.T, node *routertest.Node) {
	key := node.Shorten(object{"url": secretURL, "maxClicks": 1})
	previews := []routertest.Response{
		node.Do("HEAD /"+key, nil).ExpectStatus(200),
		node.Visit(key, routertest.AcceptHTML, "Sec-Purpose: prefetch").ExpectStatus(200),
		node.Do("GET /v1/links/"+key+"/qr", nil).ExpectStatus(200, "<svg"),
		node.Do("GET /v1/links/"+key+"/qr?format=png", nil).ExpectStatus(200, "PNG"),
		node.Do("POST /v1/getFullURL", object{"url": node.URL + "/" + key}).ExpectStatus(403),
	}
	for _, agent := range []string{
		"Slackbot-LinkExpanding 1.0 (+https://api.slack.com/robots)", "WhatsApp/2.23.20.0 A",
		"TelegramBot (like TwitterBot)",
		"facebookexternalhit/1.1 (+http://www.facebook.com/externalhit_uatext.php)", "Twitterbot/1.0",
		"Mozilla/5.0 (compatible; Discordbot/2.0; +https://discordapp.com)", "Slackbot-LinkExpanding 1.0",
		"Mozilla/5.0 (Windows NT 6.1; WOW64) SkypeUriPreview Preview/0.5",
		"Mozilla/5.0 (compatible; Bluesky Cardyb/1.1; +mailto:support@bsky.app)", "Viber", "WhatsApp",
		"Mozilla/5.0 (Windows NT 6.1; WOW64) AppleWebKit/534+ (KHTML, like Gecko) BingPreview/1.0b",
		"Mozilla/4.0 (compatible; ms-office; MSOffice 16)", "Microsoft Office Word 2014",
	} {
		previews = append(previews, node.Visit(key, "User-Agent: "+agent).ExpectStatus(200, "<button>"))
	}
	for _, preview := range previews {
		preview.ExpectHeader("Location", "")
		if strings.Contains(string(preview.Body), "secret") {
			t.Errorf("the response discloses the destination: %s", preview.Body)
		}
	}
	node.Visit(key, "User-Agent: curl/8.5.0").ExpectRedirect(secretURL).ExpectHeader("Cache-Control", "no-store")
	node.Visit(key).ExpectStatus(410)
	node.Do("HEAD /"+key, nil).ExpectStatus(410)
	node.Do("GET /v1/links/"+key+"/stats", nil).ExpectStatus(200, `"clicks":1,`)
}

func testClickLimit(t *testing.T, node *routertest.Node) {
	peer := node.StartPeer()
	key := node.Shorten(object{"url": secretURL, "maxClicks": 10, "status": 301})
	statuses := routertest.CountStatuses(200, func(i int) routertest.Response {
		return []*routertest.Node{node, peer}[i%2].Visit(key).ExpectHeader("Cache-Control", "no-store")
	})
	if expected := map[int]int{301: 10, 410: 190}; !maps.Equal(statuses, expected) {
		t.Errorf("status counts are %v, expected %v", statuses, expected)
	}
	node.Do("PATCH /v1/links/"+key, object{"maxClicks": 11}).ExpectStatus(200)
	peer.WithToken("").Do("POST /"+key, nil).ExpectStatus(303)
	peer.Visit(key).ExpectStatus(410)
}

func testLinkPassword(t *testing.T, node *routertest.Node) {
	peer := node.StartPeer()
	body := object{"url": secretURL, "password": "open sesame", "maxClicks": 2, "status": 307}
	created := node.Do("POST /v1/links", body, "Idempotency-Key: locked").ExpectStatus(201, `"hasPassword":true`)
	if strings.Contains(string(created.Body), "sesame") {
		t.Errorf("the response discloses the password: %s", created.Body)
	}
	node.Do("POST /v1/links", body, "Idempotency-Key: locked").ExpectStatus(201)
	body["password"] = "another"
	node.Do("POST /v1/links", body, "Idempotency-Key: locked").ExpectStatus(409)

	key := created.GetField("key")
	visitor := peer.WithToken("")
	peer.Visit(key).ExpectStatus(401)
	peer.Visit(key, routertest.AcceptHTML).ExpectStatus(401, `type="password"`)
	visitor.Do("POST /"+key, "password=wrong", routertest.AcceptHTML).
		ExpectStatus(401, `type="password"`).ExpectHeader("Location", "")
	visitor.Do("POST /"+key, "password=open+sesame").ExpectStatus(303).ExpectHeader("Location", secretURL)
	peer.Visit(key, "Terse-Password: open sesame").ExpectStatus(307)
	peer.Visit(key, "Terse-Password: open sesame").ExpectStatus(410)
	node.Do("PATCH /v1/links/"+key, `{"password": null, "maxClicks": null}`).ExpectStatus(200)
	peer.Visit(key).ExpectStatus(307)
}

func testTokenOnly(_ *testing.T, node *routertest.Node) {
	peer := node.StartPeer()
	key := node.Shorten(object{"url": secretURL})
	peer.Visit(key).ExpectStatus(302)
	node.Do("PATCH /v1/links/"+key, object{"visibility": "token"}).ExpectStatus(200)
	for range 2 {
		peer.AsOwner("anyone").Do("GET /"+key, nil).ExpectRedirect(secretURL)
		peer.Visit(key).ExpectStatus(401).ExpectHeader("Location", "")
		peer.WithToken("wrong").Do("GET /"+key, nil).ExpectStatus(401)
		peer.WithToken("").Do("HEAD /"+key, nil).ExpectStatus(401).ExpectHeader("Location", "")
	}
}

func TestPasswordFailuresCountPerClientAddress(t *testing.T) {
	const (
		failingAddress  = "X-Forwarded-For: 192.0.2.1"
		otherAddress    = "X-Forwarded-For: 2001:db8::1"
		correctPassword = "Terse-Password: right"
	)
	for proxies, expectedOtherStatus := range map[string]int{`"127.0.0.0/8"`: 302, "": 429} {
		node := routertest.Start(t, options{Config: "trusted_proxies = [" + proxies + "]"})
		key := node.Shorten(object{"url": secretURL, "password": "right"})
		for range 10 {
			node.Visit(key, failingAddress, "Terse-Password: wrong").ExpectStatus(401)
		}
		node.Visit(key, failingAddress, correctPassword).ExpectStatus(429)
		node.Visit(key, otherAddress, correctPassword).ExpectStatus(expectedOtherStatus)
	}
}

func TestVisitFailsIfLinkIsDeletedDuringPasswordCheck(t *testing.T) {
	node, store := startFaultyNode(t)
	key := node.Shorten(object{"url": secretURL, "password": "open sesame"})
	node.Visit(key).ExpectStatus(401)
	// The password check starts by reading the counter of failed attempts.
	counterPrefix := node.Server.Store.Ring().Table.GetAssignment(0).Prefix() + "pw/"
	counterRead := storetest.Match{Op: storetest.Get, Prefix: counterPrefix, Times: 1}
	store.Inject(counterRead, func(_ context.Context, read func() error) error {
		node.Do("DELETE /v1/links/"+key, nil).ExpectStatus(204)
		return read()
	})
	node.Visit(key, "Terse-Password: open sesame").ExpectStatus(410)
}

func TestPasswordFailuresIgnoreForwardedPort(t *testing.T) {
	node := routertest.Start(t, options{Config: `trusted_proxies = ["127.0.0.0/8"]`})
	key := node.Shorten(object{"url": secretURL, "password": "right"})
	for range 10 {
		node.Visit(key, "X-Forwarded-For: 198.51.100.7:50123", "Terse-Password: wrong").ExpectStatus(401)
	}
	node.Visit(key, "X-Forwarded-For: 198.51.100.7:50124", "Terse-Password: right").ExpectStatus(429)
	node.Visit(key, "X-Forwarded-For: [2001:db8::1]:443", "Terse-Password: right").ExpectStatus(302)
}

func TestLinkFormIsNeverPostedToDestination(t *testing.T) {
	node := routertest.Start(t, options{})
	key := node.Shorten(object{"url": secretURL, "status": 307, "password": "right", "maxClicks": 9})
	form := encodeLinkForm(node.Visit(key, routertest.AcceptHTML).ExpectStatus(401), "right")
	for _, patch := range []string{`{"title": "unchanged"}`, `{"password": null}`, `{"maxClicks": null}`} {
		node.Do("PATCH /v1/links/"+key, patch).ExpectStatus(200)
		node.WithToken("").Do("POST /"+key, form, routertest.FormContentType).
			ExpectStatus(303).ExpectHeader("Location", secretURL)
	}
}
