package compat_test

import (
	"strings"
	"testing"

	"terse/router/routertest"
)

func TestShortForms(t *testing.T) { routertest.EachBackend(t, options{}, testShortForms) }

func testShortForms(t *testing.T, node *routertest.Node) {
	parseKey := func(short string) string { return strings.TrimPrefix(short, node.URL+"/") }
	body := object{"url": exampleURL, "alias": "form", "expiration": "2040-01-01T00:00:00Z"}
	first := node.Do("POST /shorten", body).ExpectStatus(200).GetField("shorturl")
	second := node.Do("POST /shorten", body).ExpectStatus(200).GetField("shorturl")
	if parseKey(first) != "form" || !strings.HasPrefix(parseKey(second), "form-") {
		t.Errorf(`short URLs are %s and %s, expected the alias "form" without and with a suffix`, first, second)
	}
	node.Visit("form").ExpectStatus(302)
	node.Do("POST /v1/getFullURL", object{"url": first}).ExpectStatus(200, `{"url":"`+exampleURL+`"}`)
	node.Do("POST /v1/getFullURL", object{"url": exampleURL + "form"}).ExpectStatus(404)
	node.Do("GET /shorten/stats/form", nil).
		ExpectStatus(200, `"clickCount":1`, `"expiredAt":"2040-01-01T00:00:00Z"`, `"longUrl":"`+exampleURL,
			`"shortUrl":"`+first)
	node.Do("POST /v1/url/share", object{"url": exampleURL}).
		ExpectStatus(200, `"code":0`, `"message":"success"`, `"data":{"url":"`+node.URL)
	for _, route := range []string{"POST /v1/getShortURL", "POST /v1/get"} {
		shortURL := node.Do(route, object{"url": exampleURL}, "Content-Type: text/plain").
			ExpectStatus(200).GetField("url")
		node.Visit(parseKey(shortURL)).ExpectStatus(301)
	}
}
