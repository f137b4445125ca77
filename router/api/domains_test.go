package api_test

import (
	"strings"
	"testing"

	"terse/router/routertest"
)

func TestCustomDomains(t *testing.T) {
	routertest.RunSubtests(t, options{}, routertest.Subtests{
		"Lifecycle":   testDomainLifecycle,
		"FallbackURL": testDomainFallbackURL,
	})
}

func testDomainLifecycle(_ *testing.T, node *routertest.Node) {
	peer := node.StartPeer()
	const host = "Host: GO.example:443"
	ann, bob := node.AsOwner("ann"), node.AsOwner("bob")
	ann.Do("POST /v1/domains", object{"host": "go.example"}).ExpectStatus(403)
	node.Do("POST /v1/domains", object{"host": "https://go.example/"}).ExpectStatus(400, "host name")
	node.Do("POST /v1/domains", object{"host": "Go.Example"}, host).ExpectStatus(409, "shut off the API")
	node.Do("POST /v1/domains", object{
		"host":    "Go.Example",
		"owners":  []string{"ann"},
		"rootUrl": exampleURL + "root",
	}).ExpectStatus(201)
	node.Do("POST /v1/domains", object{"host": "go.example"}).ExpectStatus(409)
	bob.Do("POST /v1/links", object{"url": exampleURL, "domain": "go.example"}).ExpectStatus(403)
	bob.Do("GET /v1/domains/go.example", nil).ExpectStatus(404)

	ann.Do("POST /v1/links", object{"url": exampleURL + "custom", "alias": "both", "domain": "go.example"}).
		ExpectStatus(201,
			`"shortUrl":"`+strings.Replace(node.URL, "127.0.0.1", "go.example", 1)+`/both"`)
	bob.Shorten(object{"url": exampleURL + "default", "alias": "both"})
	generated := ann.Shorten(object{"url": exampleURL, "domain": "go.example"})
	for range 2 {
		peer.Visit("both", host).ExpectRedirect(exampleURL + "custom")
		peer.Visit("both", "Host: unknown.example").ExpectRedirect(exampleURL + "default")
		peer.Visit(generated, host).ExpectStatus(302)
		peer.Visit(generated).ExpectStatus(404)
	}
	ann.Do("GET /v1/links/both?domain=go.example", nil).ExpectStatus(200, "custom")
	peer.Visit("", host).ExpectRedirect(exampleURL + "root")
	peer.Do("GET /v1/me", nil, host).ExpectStatus(404)

	node.Do("PATCH /v1/domains/go.example", object{"notFoundUrl": "https://go.example/oops"}).ExpectStatus(400, "loop")
	node.Do("PATCH /v1/domains/go.example", object{"notFoundUrl": exampleURL + "oops"}).ExpectStatus(200, "rootUrl")
	peer.Visit("absent", host).ExpectRedirect(exampleURL + "oops")

	node.Do("DELETE /v1/domains/go.example", nil).ExpectStatus(204)
	peer.Visit("both", host).ExpectStatus(404)
	node.Do("POST /v1/domains", object{"host": "go.example"}).ExpectStatus(201)
	peer.Visit("both", host).ExpectRedirect(exampleURL + "custom")
	ann.Do("PATCH /v1/links/both?domain=go.example", object{"url": exampleURL}).ExpectStatus(403, "not granted")
}

func testDomainFallbackURL(_ *testing.T, node *routertest.Node) {
	peer := node.StartPeer()
	const host = "Host: moved.example"
	node.Do("POST /v1/domains", object{"host": "moved.example", "fallbackUrl": "https://old.example"}).ExpectStatus(201)
	peer.Visit("a%2Fb?x=1", host).ExpectRedirect("https://old.example/a%2Fb?x=1")
	peer.Visit("/evil.example", host).ExpectRedirect("https://old.example//evil.example")
	node.Shorten(object{"url": exampleURL, "alias": "here", "domain": "moved.example"})
	node.Do("DELETE /v1/links/here?domain=moved.example", nil).ExpectStatus(204)
	peer.Visit("here", host).ExpectStatus(410)
}
