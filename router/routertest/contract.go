package routertest

import (
	"bytes"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"terse/internal/alias"
	"terse/router/openapi"
)

// documentURL identifies the OpenAPI document to the schema compiler. It is never fetched.
const documentURL = "urn:terse:openapi"

// visitPath is the path of redirects.
const visitPath = "/{key}"

var (
	quotedPathParameter = regexp.MustCompile(`\\\{\w+\\\}`)
	jsonPointerEscaper  = strings.NewReplacer("~", "~0", "/", "~1")
)

// A Contract validates the status, headers, content type and body of responses
// against the OpenAPI document. It is stricter than the document, which lets
// response objects gain fields: here an undeclared field is an error.
type Contract struct {
	operations   []openapi.Operation
	pathPatterns []*regexp.Regexp // parallel to operations

	mu       sync.Mutex
	compiler *jsonschema.Compiler // caches compiled schemas
}

// LoadContract returns a Contract that all tests share, so that each schema is compiled once.
var LoadContract = sync.OnceValues(func() (*Contract, error) {
	document := openapi.New()
	documentJSON, err := document.JSON()
	if err != nil {
		return nil, err
	}
	tree, err := jsonschema.UnmarshalJSON(bytes.NewReader(documentJSON))
	if err != nil {
		return nil, err
	}
	forbidUndeclaredFields(tree)
	contract := &Contract{operations: document.Operations(), compiler: jsonschema.NewCompiler()}
	for _, operation := range contract.operations {
		contract.pathPatterns = append(contract.pathPatterns, compilePathPattern(operation.Path))
	}
	contract.compiler.AssertFormat()
	return contract, contract.compiler.AddResource(documentURL, tree)
})

// forbidUndeclaredFields modifies every schema below node that describes a
// complete value. The parts of an allOf still accept each other's fields.
func forbidUndeclaredFields(node any) {
	switch node := node.(type) {
	case []any:
		for _, child := range node {
			forbidUndeclaredFields(child)
		}
	case map[string]any:
		valueSchemas := []any{node["schema"], node["items"]}
		properties, _ := node["properties"].(map[string]any)
		for _, property := range properties {
			valueSchemas = append(valueSchemas, property)
		}
		for _, valueSchema := range valueSchemas {
			if schema, ok := valueSchema.(map[string]any); ok {
				schema["unevaluatedProperties"] = false
			}
		}
		for _, child := range node {
			forbidUndeclaredFields(child)
		}
	}
}

func compilePathPattern(path string) *regexp.Regexp {
	parameter := "[^/]+"
	if strings.HasPrefix(path, "/rest/") { // Shlink's clients do not escape the slashes in a key
		parameter = ".+"
	}
	return regexp.MustCompile("^" + quotedPathParameter.ReplaceAllString(regexp.QuoteMeta(path), parameter) + "$")
}

// findOperation returns the operation that serves a request, or nil.
func (c *Contract) findOperation(method, path string, isVisit bool) *openapi.Operation {
	if method == http.MethodHead {
		method = http.MethodGet
	}
	for i, operation := range c.operations {
		if operation.Method != method || isVisit != (operation.Path == visitPath) {
			continue
		}
		if isVisit || c.pathPatterns[i].MatchString(path) {
			return &c.operations[i]
		}
	}
	return nil
}

// ValidateResponse returns the route of request's operation, and an error if
// response violates the document. The route is empty if no operation matches.
func (c *Contract) ValidateResponse(request *http.Request, response Response) (route string, err error) {
	path := request.URL.EscapedPath()
	isVisit := len(path) > 1 && !alias.IsReserved([]byte(path))
	operation := c.findOperation(request.Method, path, isVisit)
	// If api_listen is set, the main address serves only some of the routes.
	isUnrouted := response.Status == http.StatusNotFound &&
		bytes.Contains(response.Body, []byte("nothing at this path"))
	if operation == nil || isUnrouted {
		if response.Header.Get("Content-Type") == "application/problem+json" && request.Method != http.MethodHead {
			err = c.ValidateJSON(response.Body, "components", "schemas", "Problem")
		}
		return "", err
	}
	err = c.validateOperationResponse(operation, request, response)
	if err != nil && request.Host != "" {
		// On a custom domain, every path is a visit.
		visit := c.findOperation(request.Method, path, true)
		if visit != nil && c.validateOperationResponse(visit, request, response) == nil {
			return visit.Route(), nil
		}
	}
	return operation.Route(), err
}

func (c *Contract) validateOperationResponse(
	operation *openapi.Operation, request *http.Request, response Response,
) error {
	expected, isDeclared := operation.Responses[response.Status]
	if !isDeclared {
		return fmt.Errorf("status %d is not declared", response.Status)
	}
	for name, header := range expected.Headers {
		if header.Required && response.Header.Get(name) == "" {
			return fmt.Errorf("required header %s is missing", name)
		}
	}
	if expected.Content == nil && len(response.Body) == 0 {
		return nil
	}
	mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	if _, isDeclared := expected.Content[mediaType]; !isDeclared {
		return fmt.Errorf("content type %q is not declared", mediaType)
	}
	if request.Method == http.MethodHead || !strings.HasSuffix(mediaType, "json") {
		return nil
	}
	pointer := GetPointer(*operation, expected.Ref, "responses", strconv.Itoa(response.Status))
	return c.ValidateJSON(response.Body, append(pointer, "content", mediaType, "schema")...)
}

// GetPointer returns the JSON pointer tokens of a part of operation: those of
// ref if the part is a component, and otherwise the operation's own followed by tokens.
func GetPointer(operation openapi.Operation, ref string, tokens ...string) []string {
	if ref != "" {
		return strings.Split(ref, "/")[1:]
	}
	return append([]string{"paths", operation.Path, strings.ToLower(operation.Method)}, tokens...)
}

// ValidateJSON validates text against the schema at pointer.
func (c *Contract) ValidateJSON(text []byte, pointer ...string) error {
	schema, err := c.CompileSchema(pointer...)
	if err != nil {
		return err
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return err
	}
	return schema.Validate(value)
}

// CompileSchema compiles the schema at pointer, a list of unescaped JSON pointer tokens.
func (c *Contract) CompileSchema(pointer ...string) (*jsonschema.Schema, error) {
	var fragment strings.Builder
	for _, token := range pointer {
		fragment.WriteString("/" + url.PathEscape(jsonPointerEscaper.Replace(token)))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.compiler.Compile(documentURL + "#" + fragment.String())
}

// checkContract fails the test if response violates the contract. Benchmarks skip it.
func (c Client) checkContract(request *http.Request, response Response) {
	c.t.Helper()
	if _, isBenchmark := c.t.(*testing.B); isBenchmark {
		return
	}
	contract, err := LoadContract()
	if err != nil {
		c.t.Errorf("load the OpenAPI contract: %v", err)
		return
	}
	route, err := contract.ValidateResponse(request, response)
	if err != nil {
		c.t.Errorf("%.200s: response with status %d violates %q in openapi.yaml: %.1000v\n%.500s",
			response.request, response.Status, route, err, response.Body)
	} else if response.Status < http.StatusBadRequest {
		c.succeeded.Store(route, true)
	}
}

// HasSucceeded reports whether a route of the document, such as "GET /v1/links/{key}",
// has returned a status below 400 to this Client or to one derived from it.
func (c Client) HasSucceeded(route string) bool {
	_, found := c.succeeded.Load(route)
	return found
}
