package api_test

import (
	"maps"
	"strings"
	"testing"

	"terse/keygen"
	"terse/router/routertest"
)

func TestAliases(t *testing.T) {
	routertest.RunSubtests(t, options{}, routertest.Subtests{
		"Syntax":              testAliasSyntax,
		"ConcurrentCreation":  testAliasConcurrentCreation,
		"Reuse":               testAliasReuse,
		"InGeneratedKeySpace": testAliasInGeneratedKeySpace,
	})
}

func testAliasSyntax(t *testing.T, node *routertest.Node) {
	for alias, path := range map[string]string{
		"SaLe7": "SaLe7", "sale7": "sale7", "地図": "%E5%9C%B0%E5%9B%B3", "admin": "admin", "007": "007",
		"team/docs": "team/docs", "cafe\u0301": "caf%C3%A9", "batch": "batch", "batched": "batched",
	} {
		created := node.Do("POST /v1/links", object{"url": exampleURL + path, "alias": alias}).ExpectStatus(201)
		if shortURL := created.GetField("shortUrl"); shortURL != node.URL+"/"+path {
			t.Errorf("alias %s has short URL %s, expected path %s", alias, shortURL, path)
		}
		for _, tail := range []string{"", "", ".", "/", ")."} {
			node.Visit(path + tail).ExpectRedirect(exampleURL + path)
		}
		node.Do("GET /v1/links/"+strings.ReplaceAll(path, "/", "%2F"), nil).ExpectStatus(200, exampleURL+path)
	}
	node.Visit("cafe%CC%81").ExpectStatus(302)
	node.Visit("SALE7").ExpectStatus(404)
	for _, alias := range []string{"promo?v=2", "pastes", "docs.", "v1/x"} {
		node.Do("POST /v1/links", object{"url": exampleURL, "alias": alias}).ExpectStatus(400, `"field":"alias"`)
	}
	longest := strings.Repeat("é", 64)
	node.Shorten(object{"url": exampleURL, "alias": longest})
	key := node.Shorten(object{"url": exampleURL, "alias": longest, "onConflict": "suffix"})
	if len(key) > 128 || key == longest {
		t.Errorf("the suffixed alias is %q, expected a new alias of at most 128 bytes", key)
	}
}

func testAliasConcurrentCreation(t *testing.T, node *routertest.Node) {
	statuses := routertest.CountStatuses(20, func(int) routertest.Response {
		return node.Do("POST /v1/links", object{"url": exampleURL, "alias": "race"})
	})
	if expected := map[int]int{201: 1, 409: 19}; !maps.Equal(statuses, expected) {
		t.Errorf("status counts are %v, expected %v", statuses, expected)
	}
}

func testAliasReuse(_ *testing.T, node *routertest.Node) {
	ann, bob := node.AsOwner("ann"), node.AsOwner("bob")
	ann.Shorten(object{"url": exampleURL + "old", "alias": "printed"})
	ann.Visit("printed").ExpectStatus(302)
	ann.Do("DELETE /v1/links/printed", nil).ExpectStatus(204)
	ann.Do("DELETE /v1/links/printed", nil).ExpectStatus(204)
	ann.Do("GET /v1/links/printed", nil).ExpectStatus(410)
	ann.Visit("printed").ExpectStatus(410)
	bob.Do("POST /v1/links", object{"url": exampleURL, "alias": "printed"}).ExpectStatus(409)
	ann.Shorten(object{"url": exampleURL + "new", "alias": "printed"})
	ann.Visit("printed").ExpectRedirect(exampleURL + "new")
	ann.Do("GET /v1/links/printed/stats", nil).ExpectStatus(200, `"clicks":1,`)

	node.Do("DELETE /v1/links/printed", nil).ExpectStatus(204)
	ann.Do("POST /v1/links", object{"url": exampleURL, "alias": "printed"}).ExpectStatus(409)
}

func testAliasInGeneratedKeySpace(_ *testing.T, node *routertest.Node) {
	keys := node.Server.Keys
	issued, _ := keys.ParseKey(node.Shorten(object{"url": exampleURL}))
	node.Do("POST /v1/links", object{"url": exampleURL, "alias": keys.FormatKey(issued + 1)}).ExpectStatus(409)
	unleased := keys.FormatKey(keygen.ID(1 << 39))
	node.Shorten(object{"url": exampleURL + "mine", "alias": unleased})
	node.Visit(unleased).ExpectRedirect(exampleURL + "mine")
}
