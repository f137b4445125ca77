package api_test

import (
	"slices"
	"strings"
	"testing"

	"terse/router/routertest"
)

func TestLinkManagement(t *testing.T) {
	routertest.RunSubtests(t, options{}, routertest.Subtests{
		"Edit":          testLinkEdit,
		"Authorization": testLinkAuthorization,
		"Takedown":      testLinkTakedown,
	})
}

func testLinkEdit(_ *testing.T, node *routertest.Node) {
	key := node.Shorten(object{"url": exampleURL, "title": "kept", "tags": []string{"a", " a", "b"}})
	path := " /v1/links/" + key
	node.Visit(key).ExpectRedirect(exampleURL)
	node.Do("PATCH"+path, object{"url": exampleURL + "2"}, `If-Match: "1"`).
		ExpectStatus(200, `"title":"kept"`, `"tags":["a","b"]`).ExpectHeader("ETag", `"2"`)
	node.Visit(key).ExpectRedirect(exampleURL + "2")
	node.Do("PATCH"+path, object{"url": exampleURL + "3"}, `If-Match: "1"`).ExpectStatus(412)
	node.Do("DELETE"+path, nil, `If-Match: "1"`).ExpectStatus(412)
	node.Do("PATCH"+path, object{"url": exampleURL + "2"}).ExpectStatus(200, `"version":2`)
	node.Do("PATCH"+path, `{"url": null}`).ExpectStatus(400)
	node.Do("PATCH"+path, object{"status": 308}).ExpectStatus(200)
	node.Visit(key).ExpectStatus(308).ExpectHeader("Cache-Control", "private, max-age=90")
	node.Do("PATCH"+path, object{"disabled": true}).ExpectStatus(200)
	node.Visit(key).ExpectStatus(410, "disabled")
	node.Do("PATCH"+path, `{"disabled": null, "status": null}`).ExpectStatus(200)
	node.Visit(key).ExpectStatus(302)
	node.Do("PUT"+path, nil).ExpectStatus(405).ExpectHeader("Allow", "DELETE, GET, HEAD, PATCH")
}

func testLinkAuthorization(t *testing.T, node *routertest.Node) {
	ann, bob := node.AsOwner("ann"), node.AsOwner("bob")
	key := ann.Shorten(object{"url": exampleURL})
	absent := bob.Do("GET /v1/links/absent", nil).ExpectStatus(404)
	for _, request := range []string{
		"GET /v1/links/%", "PATCH /v1/links/%", "DELETE /v1/links/%", "GET /v1/links/%/stats", "GET /shorten/stats/%",
	} {
		request = strings.Replace(request, "%", key, 1)
		if response := bob.Do(request, "{}").ExpectStatus(404); !slices.Equal(response.Body, absent.Body) {
			t.Errorf("%s by another owner returned %s, expected %s", request, response.Body, absent.Body)
		}
		node.WithToken("").Do(request, "{}").ExpectStatus(401).ExpectHeader("WWW-Authenticate", "Bearer")
		node.WithToken("wrong").Do(request, "{}").ExpectStatus(401)
	}
	issued := node.Do("POST /v1/tokens", object{"owner": "ann", "role": "monitor"}).ExpectStatus(201)
	monitor := node.WithToken(issued.GetField("token"))
	monitor.Do("POST /v1/links", object{"url": exampleURL}).ExpectStatus(403)
	monitor.Do("GET /-/metrics", nil).ExpectStatus(200, "terse_cache_lookups_total")
	ann.Do("GET /-/metrics", nil).ExpectStatus(403)
	ann.Do("POST /v1/tokens", object{"owner": "ann", "role": "admin"}).ExpectStatus(403)
	node.Do("DELETE /v1/tokens/"+issued.GetField("id"), nil).ExpectStatus(204)
	monitor.Do("GET /-/metrics", nil).ExpectStatus(401)
}

func testLinkTakedown(_ *testing.T, node *routertest.Node) {
	peer := node.StartPeer()
	ann, bob := node.AsOwner("ann"), node.AsOwner("bob")
	key := ann.Shorten(object{"url": exampleURL + "before"})
	path := " /v1/links/" + key
	ann.Do("PATCH"+path, object{"url": exampleURL + "after"}).ExpectStatus(200)
	ann.Do("PATCH"+path, object{"owner": "bob"}).ExpectStatus(403)
	node.Do("PATCH"+path, object{"owner": "bob"}).ExpectStatus(200)
	ann.Do("GET"+path, nil).ExpectStatus(404)
	node.Do("PATCH"+path, object{"takenDown": true}).ExpectStatus(200)
	peer.Visit(key).ExpectStatus(410, "taken down")
	bob.Do("PATCH"+path, object{"disabled": false}).ExpectStatus(403)
	bob.Do("DELETE"+path, nil).ExpectStatus(403)
	for _, takedown := range []string{"PATCH", "DELETE"} { // of an alias that its owner deleted first
		ann.Shorten(object{"url": exampleURL, "alias": takedown})
		ann.Do("DELETE /v1/links/"+takedown, nil).ExpectStatus(204)
		node.Do(takedown+" /v1/links/"+takedown, object{"takenDown": true})
		ann.Do("POST /v1/links", object{"url": exampleURL, "alias": takedown}).ExpectStatus(409)
	}
	bob.Do("GET /v1/audit", nil).ExpectStatus(403)
	peer.Do("GET /v1/audit?target="+key, nil).
		ExpectStatus(200, `"link.takedown"`, `"link.transfer"`, `"actor":"ann"`, exampleURL+"before",
			exampleURL+"after")
}
