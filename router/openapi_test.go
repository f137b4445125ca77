package router_test

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"terse/internal/idempotency"
	"terse/internal/testutil"
	"terse/router/openapi"
	"terse/router/routertest"
)

func loadContract(t *testing.T) *routertest.Contract {
	t.Helper()
	contract, err := routertest.LoadContract()
	testutil.RequireNoError(t, err)
	return contract
}

func TestOpenAPIMatchesRouteTable(t *testing.T) {
	server := routertest.Start(t, options{}).Server
	routes := server.RouteTable()
	webRoutes := server.WebRouteTable()
	// Visits bypass the route table.
	routes["GET /{key}"] = false
	routes["POST /{key}"] = false
	for _, operation := range openapi.New().Operations() {
		route := operation.Route()
		requiresToken, isServed := routes[route]
		if !isServed {
			t.Errorf("%s is in openapi.yaml but not in the route table", route)
		} else if requiresToken != operation.RequiresScheme("bearer") {
			t.Errorf("%s: the route table has requiresToken=%t, and openapi.yaml the opposite", route, requiresToken)
		}
		delete(routes, route)
	}
	for route := range routes {
		// The web app's GET routes serve pages and assets, which are not part of the API.
		_, isWebRoute := webRoutes[route]
		if !isWebRoute || !strings.HasPrefix(route, "GET ") {
			t.Errorf("%s is in the route table but not in openapi.yaml", route)
		}
	}
}

// checkSchema compiles the schema at pointer, which validates it against JSON
// Schema 2020-12, and validates media's examples against it.
func checkSchema(t *testing.T, media openapi.MediaType, pointer ...string) {
	t.Helper()
	contract := loadContract(t)
	if _, err := contract.CompileSchema(pointer...); err != nil {
		t.Error(err)
	}
	for _, example := range append(media.Schema.Examples, media.Example) {
		if example == nil {
			continue
		}
		if err := contract.ValidateJSON(example, pointer...); err != nil {
			t.Errorf("invalid example at %v: %v", pointer, err)
		}
	}
}

func checkContent(t *testing.T, content openapi.Content, pointer []string) {
	t.Helper()
	for mediaType, media := range content {
		if media.Schema.Type != nil || media.Schema.Ref != "" || media.Schema.AllOf != nil {
			checkSchema(t, media, slices.Concat(pointer, []string{"content", mediaType, "schema"})...)
		}
	}
}

func TestOpenAPISchemasAndExamplesAreValid(t *testing.T) {
	document := openapi.New()
	for name, schema := range document.Components.Schemas {
		checkSchema(t, openapi.MediaType{Schema: schema}, "components", "schemas", name)
	}
	for _, operation := range document.Operations() {
		for i, parameter := range operation.Parameters {
			pointer := routertest.GetPointer(operation, parameter.Ref, "parameters", strconv.Itoa(i))
			checkSchema(t, openapi.MediaType{Schema: parameter.Schema}, append(pointer, "schema")...)
		}
		if body := operation.RequestBody; body != nil {
			checkContent(t, body.Content, routertest.GetPointer(operation, body.Ref, "requestBody"))
		}
		for status, response := range operation.Responses {
			pointer := routertest.GetPointer(operation, response.Ref, "responses", strconv.Itoa(status))
			checkContent(t, response.Content, pointer)
		}
	}
}

func TestOpenAPIOperationsAreWellFormed(t *testing.T) {
	seenIDs := map[string]bool{}
	for _, operation := range openapi.New().Operations() {
		route := operation.Route()
		if operation.ID == "" || seenIDs[operation.ID] || operation.Summary == "" {
			t.Errorf("%s needs a summary and a unique operationId", route)
		}
		seenIDs[operation.ID] = true

		seenParameters := map[string]bool{}
		for _, parameter := range operation.Parameters {
			if seenParameters[parameter.In+parameter.Name] {
				t.Errorf("%s: parameter %s is repeated", route, parameter.Name)
			}
			seenParameters[parameter.In+parameter.Name] = true
			if parameter.In == "path" && !strings.Contains(operation.Path, "{"+parameter.Name+"}") {
				t.Errorf("%s: parameter %s is not in the path", route, parameter.Name)
			}
		}
		if strings.Contains(operation.BuildExamplePath(), "{") {
			t.Errorf("%s has an undeclared path parameter", route)
		}
		for _, status := range []int{http.StatusRequestHeaderFieldsTooLarge, http.StatusInternalServerError} {
			if _, isDeclared := operation.Responses[status]; !isDeclared {
				t.Errorf("%s does not declare status %d, which any request can get", route, status)
			}
		}
	}
}

func TestOpenAPIMatchesIdempotencyKeyLimit(t *testing.T) {
	maxLength := openapi.New().Components.Parameters["IdempotencyKey"].Schema.MaxLength
	if maxLength != idempotency.MaxKeyLength {
		t.Errorf("maxLength of Idempotency-Key is %d, expected %d", maxLength, idempotency.MaxKeyLength)
	}
}

func TestContractDetectsMismatches(t *testing.T) {
	const me = `"owner": "ada", "role": "user"`
	const unconfirmed = `"staleUntil": "2030-01-01T10:00:00Z", "silentNodes": []`
	const domain = `"host": "go.example", "owners": []`
	for _, test := range []struct {
		request         string
		status          int
		mediaType, body string
		expectedError   string
	}{
		{"GET /v1/me", 200, "application/json", `{` + me + `}`, ""},
		{"GET /v1/me", 418, "application/json", `{` + me + `}`, "status"},
		{"GET /v1/me", 200, "text/plain", `{` + me + `}`, "content type"},
		{"GET /v1/me", 200, "application/json", `{"owner": "ada"}`, "role"},
		{"GET /v1/me", 200, "application/json", `{` + me + `, "secret": 1}`, "secret"},
		{"GET /v1/me", 401, "application/problem+json", `{}`, "detail"},
		{"GET /v1/domains", 200, "application/json", `{"domains": [{` + domain + `, "secret": 1}]}`, "secret"},
		{"POST /v1/domains", 202, "application/json", `{` + domain + `, ` + unconfirmed + `}`, ""},
		{"POST /v1/domains", 202, "application/json", `{` + domain + `}`, "staleUntil"},
		{"POST /v1/domains", 202, "application/json", `{` + domain + `, ` + unconfirmed + `, "secret": 1}`, "secret"},
		{"GET /sale", 302, "", "", "header"},
	} {
		method, path, _ := strings.Cut(test.request, " ")
		request := httptest.NewRequestWithContext(t.Context(), method, path, nil)
		request.Host = ""
		_, err := loadContract(t).ValidateResponse(request, routertest.Response{
			Status: test.status,
			Header: http.Header{"Content-Type": {test.mediaType}},
			Body:   []byte(test.body),
		})
		expectSuccess := test.expectedError == ""
		if (err == nil) != expectSuccess || err != nil && !strings.Contains(err.Error(), test.expectedError) {
			t.Errorf("%+v: ValidateResponse returned %v", test, err)
		}
	}
}

func TestReferencePageIsCompleteAndSelfContained(t *testing.T) {
	response := routertest.Start(t, options{}).Visit("-/api").ExpectStatus(http.StatusOK)
	page := string(response.Body)
	policy := response.Header.Get("Content-Security-Policy")
	if !strings.HasPrefix(policy, "default-src 'none'; style-src 'self';") {
		t.Errorf("Content-Security-Policy is %q, expected it to allow only own styles", policy)
	}
	if found := regexp.MustCompile(`<script|<style| style=| src=|href="\w*:?//`).FindString(page); found != "" {
		t.Errorf("the page contains %q, expected no script, inline style or external resource", found)
	}
	var anchors []string
	for _, operation := range openapi.New().Operations() {
		anchors = append(anchors, operation.ID)
	}
	for _, link := range regexp.MustCompile(`href="#([^"]*)"`).FindAllStringSubmatch(page, -1) {
		anchors = append(anchors, link[1])
	}
	for _, anchor := range anchors {
		if count := strings.Count(page, ` id="`+anchor+`"`); count != 1 {
			t.Errorf("#%s is on the page %d times, expected 1", anchor, count)
		}
	}
}
