package api_test

import (
	"testing"

	"terse/router/routertest"
)

func TestBlocklist(t *testing.T) { routertest.EachBackend(t, options{}, testBlocklist) }

func testBlocklist(_ *testing.T, node *routertest.Node) {
	peer := node.StartPeer()
	var keys []string
	for _, url := range []string{
		"https://bad.example/x", "HTTPS://www.BAD.example.:8443", "https://good.example@bad.example?/",
		"http://0xC0.0.2.7/", "http://[::ffff:192.0.2.7]/",
	} {
		key := node.Shorten(object{"url": url})
		peer.Visit(key).ExpectStatus(302)
		keys = append(keys, key)
	}
	node.AsOwner("ann").Do("PUT /v1/blocklist/feed", "bad.example").ExpectStatus(403)
	node.Do("PUT /v1/blocklist/feed", "# feed\n0.0.0.0 bad.example\n").ExpectStatus(200, `"hosts":1`)
	node.Do("PATCH /v1/blocklist/manual", object{"add": []string{"192.0.2.7"}}).ExpectStatus(200)
	node.Do("PUT /v1/blocklist/feed", "<html>").ExpectStatus(400)
	for _, key := range keys {
		peer.Visit(key).ExpectStatus(410, "blocked")
	}
	peer.Do("POST /v1/links", object{"url": "a.bad.example"}).ExpectStatus(400, "blocklist")
	peer.Visit(peer.Shorten(object{"url": "https://notbad.example/bad.example"})).ExpectStatus(302)
	peer.Do("GET /v1/blocklist/feed", nil).ExpectStatus(200, "bad.example\n")

	node.Do("DELETE /v1/blocklist/feed", nil).ExpectStatus(204)
	peer.Visit(keys[0]).ExpectStatus(302)
	peer.Visit(keys[3]).ExpectStatus(410)
	node.Do("PATCH /v1/blocklist/manual", object{"remove": []string{"192.0.2.7"}}).ExpectStatus(200)
	peer.Do("GET /v1/blocklist", nil).ExpectStatus(200, `{"lists":[]}`)
}
