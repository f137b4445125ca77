package router_test

import (
	"bytes"
	"strings"
	"testing"

	"terse/internal/qr"
	"terse/internal/testutil"
	"terse/router/routertest"
)

func expandURL(client routertest.Client, shortURL string) routertest.Response {
	return client.Do("POST /v1/getFullURL", object{"url": shortURL})
}

func encodeQRAsSVG(t *testing.T, text string) []byte {
	t.Helper()
	code, err := qr.Encode(text)
	testutil.RequireNoError(t, err)
	var svg bytes.Buffer
	testutil.RequireNoError(t, code.WriteSVG(&svg))
	return svg.Bytes()
}

func TestCustomDomainShortURLKeepsBasePort(t *testing.T) {
	for baseURL, origin := range map[string]string{
		"http://sho.example:8080":  "http://go.example:8080",
		"https://sho.example:8443": "https://go.example:8443",
		"https://sho.example:80":   "https://go.example:80",
		"http://[::1]:8080":        "http://go.example:8080",
		"https://sho.example:443":  "https://go.example",
		"http://sho.example":       "http://go.example",
	} {
		t.Run(baseURL, func(t *testing.T) {
			node := routertest.Start(t, options{Config: "base_url = '" + baseURL + "'"})
			shortURL := origin + "/sale"
			field := `"shortUrl":"` + shortURL + `"`
			node.Do("POST /v1/domains", object{"host": "go.example"}).ExpectStatus(201)
			node.Do("POST /v1/links", object{"url": exampleURL, "alias": "sale", "domain": "go.example"}).
				ExpectStatus(201, field)
			node.Do("GET /v1/links", nil).ExpectStatus(200, field)
			node.Do("GET /v1/export", nil).ExpectStatus(200, shortURL)
			node.Do("GET /rest/v3/short-urls/sale?domain=go.example", nil, "X-Api-Key: "+node.Token).
				ExpectStatus(200, field)
			expandURL(node.Client, shortURL).ExpectStatus(200, exampleURL)
			node.Do("PATCH /v1/links/sale?domain=go.example", object{"url": shortURL}).ExpectStatus(400, "loop")

			code := node.Do("GET /v1/links/sale/qr?domain=go.example&format=svg", nil).ExpectStatus(200)
			if !bytes.Equal(code.Body, encodeQRAsSVG(t, shortURL)) {
				t.Errorf("the QR code does not encode %s", shortURL)
			}
		})
	}
}

// startWithCustomDomain stores the alias "sale" on the default domain and on go.example.
func startWithCustomDomain(t *testing.T) *routertest.Node {
	node := routertest.Start(t, options{Config: "base_url = 'https://sho.example'"})
	node.Do("POST /v1/domains", object{"host": "go.example", "rootUrl": exampleURL + "root"}).ExpectStatus(201)
	node.Shorten(object{"url": exampleURL + "default", "alias": "sale"})
	node.Shorten(object{"url": exampleURL + "custom", "alias": "sale", "domain": "go.example"})
	return node
}

const wwwHostHeader = "Host: www.go.example"

func TestWWWHostServesCustomDomain(t *testing.T) {
	node := startWithCustomDomain(t)
	node.Shorten(object{"url": exampleURL, "alias": "default-only"})
	for _, header := range []string{wwwHostHeader, wwwHostHeader, "Host: WWW.Go.Example.:8080"} {
		node.Visit("sale", header).ExpectRedirect(exampleURL + "custom")
		node.Visit("default-only", header).ExpectStatus(404)
		node.Visit("", header).ExpectRedirect(exampleURL + "root")
		node.Do("GET /v1/me", nil, header).ExpectStatus(404)
	}
	for _, host := range []string{"www.sho.example", "wwwgo.example", "www.www.go.example", "www.."} {
		node.Visit("sale", "Host: "+host).ExpectRedirect(exampleURL + "default")
	}
	expandURL(node.Client, "https://www.go.example/sale").ExpectStatus(200, exampleURL+"custom")
	node.Do("GET /v1/links/sale?domain=www.go.example", nil).ExpectStatus(200, `"shortUrl":"https://go.example/sale"`)
	node.Do("POST /v1/links", object{"url": exampleURL, "domain": "www.go.example"}).
		ExpectStatus(400, "alias of go.example")

	node.Do("DELETE /v1/domains/go.example", nil).ExpectStatus(204)
	node.Visit("sale", wwwHostHeader).ExpectStatus(404)
	expandURL(node.Client, "https://www.go.example/sale").ExpectStatus(404)
}

func TestRegisteredWWWHostTakesPrecedence(t *testing.T) {
	node := startWithCustomDomain(t)
	node.Do("POST /v1/domains", object{"host": "www.go.example"}).ExpectStatus(201)
	node.Visit("sale", wwwHostHeader).ExpectStatus(404)
	node.Shorten(object{"url": exampleURL + "www", "alias": "sale", "domain": "www.go.example"})
	node.Visit("sale", wwwHostHeader).ExpectRedirect(exampleURL + "www")
	expandURL(node.Client, "https://www.go.example/sale").ExpectStatus(200, exampleURL+"www")
	node.Do("DELETE /v1/domains/www.go.example", nil).ExpectStatus(204)
	node.Visit("sale", wwwHostHeader).ExpectStatus(404)
}

func TestBaseURLOnWWWHostTakesPrecedence(t *testing.T) {
	node := routertest.Start(t, options{Config: "base_url = 'https://www.go.example'"})
	domain := object{"host": "go.example"}
	node.Do("POST /v1/domains", domain, wwwHostHeader).ExpectStatus(201)
	node.Shorten(object{"url": exampleURL + "default", "alias": "sale"})
	node.Visit("sale", wwwHostHeader).ExpectRedirect(exampleURL + "default")
	node.Do("GET /v1/links/sale?domain=www.go.example", nil, wwwHostHeader).ExpectStatus(200)
}

func TestAddDomainRejectsRequestFromItsWWWHost(t *testing.T) {
	node := routertest.Start(t, options{})
	node.Do("POST /v1/domains", object{"host": "go.example"}, wwwHostHeader).ExpectStatus(409, "shut off the API")
}

func TestDestinationOnWWWHostIsAcceptedAndNeverLoops(t *testing.T) {
	node := routertest.Start(t, options{Config: "base_url = 'https://sho.example'"})
	const site = "https://www.go.example"
	node.Do("POST /v1/domains", object{"host": "go.example", "rootUrl": site, "notFoundUrl": site + "/missing"}).
		ExpectStatus(201)
	node.Shorten(object{"url": site + "/pricing?plan=1", "alias": "pricing", "domain": "go.example"})
	node.Shorten(object{"url": site + "/pricing", "alias": "prices", "domain": "go.example"})
	node.Shorten(object{"url": site + "/about", "alias": "about"})
	for range 2 { // the second iteration finds the links in the cache
		node.Visit("about").ExpectRedirect(site + "/about")
		node.Visit("pricing", "Host: go.example").ExpectRedirect(site + "/pricing?plan=1")
		node.Visit("", "Host: go.example").ExpectRedirect(site)
		node.Visit("unknown", "Host: go.example").ExpectRedirect(site + "/missing")

		node.Visit("prices", wwwHostHeader).ExpectRedirect(site + "/pricing")
		for _, path := range []string{"pricing", "pricing.", "", "unknown"} {
			node.Visit(path, wwwHostHeader).ExpectStatus(404, "would loop")
		}
	}
	node.Do("PATCH /v1/domains/go.example", object{"notFoundUrl": nil, "fallbackUrl": site + "/old"}).ExpectStatus(200)
	node.Visit("unknown", "Host: go.example").ExpectRedirect(site + "/old/unknown")
	node.Visit("unknown", wwwHostHeader).ExpectStatus(404, "would loop")
}

func TestCachedRedirectOnWWWHostAllocatesNothing(t *testing.T) {
	connection := dialNode(t, startWithCustomDomain(t), "")
	request := []byte("GET /sale HTTP/1.1\r\n" + wwwHostHeader + ":8080\r\nUser-Agent: curl/8\r\n\r\n")
	response := make([]byte, 1024)
	allocationCount := testing.AllocsPerRun(5000, func() {
		_, _ = connection.Write(request)
		_, _ = connection.Read(response)
	})
	if allocationCount != 0 || !strings.Contains(string(response), exampleURL+"custom") {
		t.Errorf("%v allocations for %.200q, expected 0 and the custom domain's link", allocationCount, response)
	}
}
