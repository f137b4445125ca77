package router_test

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"terse/router/openapi"
	"terse/router/routertest"
)

// queryIgnoringOperation matches visits, paste reads, health checks and pages.
var queryIgnoringOperation = regexp.MustCompile(
	`^(\w+ /\{key\}|(GET|POST) /pastes/\{id\}.*|GET /(robots.txt|-/(healthy|ready|.*api.*|oidc/.*)|rest.*/health))$`)

func TestAPIAcceptsExactlyDocumentedQueryParameters(t *testing.T) {
	node := routertest.Start(t, options{})
	pathParameter := regexp.MustCompile(`\{\w+\}`)
	for _, operation := range openapi.New().Operations() {
		if queryIgnoringOperation.MatchString(operation.Route()) {
			continue
		}
		request := pathParameter.ReplaceAllString(operation.Route(), "absent") + "?"
		apiKey := "X-Api-Key: " + node.Token
		node.Do(request+"misspelt=1", nil, apiKey).ExpectStatus(http.StatusBadRequest, "misspelt")

		documented := url.Values{}
		for _, parameter := range operation.Parameters {
			if parameter.In == "query" {
				documented.Set(parameter.Name, "")
			}
		}
		if len(documented) == 0 {
			continue
		}
		response := node.Do(request+documented.Encode(), nil, apiKey)
		if strings.Contains(string(response.Body), "unknown query parameter") {
			t.Errorf("%s rejects a documented parameter: %s", operation.Route(), response.Body)
		}
	}
}

func TestListRejectsUnknownAndRepeatedFilters(t *testing.T) {
	node := routertest.Start(t, options{})
	node.Do("GET /v1/links?tags=x", nil).ExpectStatus(http.StatusBadRequest, `\"tags\"`, "owner, tag, domain")
	node.Do("GET /v1/links?tag=x&tag=y", nil).ExpectStatus(http.StatusBadRequest, "repeated")
	node.Do("GET /v1/links?&tag=x&", nil).ExpectStatus(http.StatusOK)
}

func TestDeleteWithMisspeltDomainKeepsLink(t *testing.T) {
	node := routertest.Start(t, options{})
	key := node.Shorten(object{"url": exampleURL})
	node.Do("DELETE /v1/links/"+key+"?host=go.example", nil).ExpectStatus(http.StatusBadRequest)
	node.Visit(key).ExpectRedirect(exampleURL)
}

func TestVisitsAndPasteReadsIgnoreQueryParameters(t *testing.T) {
	node := routertest.Start(t, options{})
	key := node.Shorten(object{"url": exampleURL})
	node.Visit(key + "?fbclid=zz").ExpectRedirect(exampleURL)
	id := node.Do("POST /pastes", "text", "Accept: application/json").ExpectStatus(http.StatusCreated).GetField("id")
	for _, path := range []string{"pastes/" + id, "pastes/" + id + "/view", "", "-/ready"} {
		node.Visit(path + "?fbclid=zz").ExpectStatus(http.StatusOK)
	}
}
