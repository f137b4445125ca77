package openapi

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// An Operation is one method of one path.
type Operation struct {
	Method      string                `json:"-"` // in upper case
	Path        string                `json:"-"` // with its parameters in braces
	ID          string                `json:"operationId"`
	Tags        []string              `json:"tags"`
	Summary     string                `json:"summary"`
	Description string                `json:"description"`
	Security    []SecurityRequirement `json:"security"`
	Parameters  []Parameter           `json:"parameters"`
	RequestBody *RequestBody          `json:"requestBody"`
	Responses   map[int]Response      `json:"responses"`
}

// A SecurityRequirement maps security schemes to scopes. An empty one allows anonymous requests.
type SecurityRequirement map[string][]string

// A Parameter is in a request's path, query or headers. Without Name and In, it is a response header.
type Parameter struct {
	Ref         string `json:"$ref"`
	Name        string `json:"name"`
	In          string `json:"in"`
	Description string `json:"description"`
	Required    bool   `json:"required"`
	Schema      Schema `json:"schema"`
}

// A RequestBody describes the body of a request.
type RequestBody struct {
	Ref         string  `json:"$ref"`
	Description string  `json:"description"`
	Content     Content `json:"content"`
}

// A Response describes the response with one status code.
type Response struct {
	Ref         string               `json:"$ref"`
	Description string               `json:"description"`
	Headers     map[string]Parameter `json:"headers"`
	Content     Content              `json:"content"`
}

// Content describes a body in each of its media types.
type Content map[string]MediaType

// A MediaType describes a body in one format.
type MediaType struct {
	Schema  Schema         `json:"schema"`
	Example jsontext.Value `json:"example"`
}

// Route returns the method and the path, such as "GET /v1/links/{key}".
func (o Operation) Route() string { return o.Method + " " + o.Path }

// RequiresScheme reports whether the named security scheme is the only one that o accepts.
func (o Operation) RequiresScheme(name string) bool {
	return len(o.Security) == 1 && o.Security[0][name] != nil
}

// BuildExamplePath returns Path with each parameter replaced by its example.
func (o Operation) BuildExamplePath() string {
	examplePath := o.Path
	for _, parameter := range o.Parameters {
		if parameter.In == "path" {
			example := strings.Trim(string(parameter.Schema.Examples[0]), `"`)
			examplePath = strings.ReplaceAll(examplePath, "{"+parameter.Name+"}", example)
		}
	}
	return examplePath
}

// resolveReferences replaces each parameter, request body and response that has
// a Ref with its component. Ref is kept, and so is a response's own description.
func (o *Operation) resolveReferences(components Components) error {
	for i, reference := range o.Parameters {
		parameter, err := resolveReference(reference, reference.Ref, components.Parameters)
		if err != nil {
			return err
		}
		parameter.Ref = reference.Ref
		o.Parameters[i] = parameter
	}
	if reference := o.RequestBody; reference != nil {
		body, err := resolveReference(*reference, reference.Ref, components.RequestBodies)
		if err != nil {
			return err
		}
		body.Ref = reference.Ref
		o.RequestBody = &body
	}
	for status, reference := range o.Responses {
		response, err := resolveReference(reference, reference.Ref, components.Responses)
		if err != nil {
			return err
		}
		response.Ref = reference.Ref
		response.Description = cmp.Or(reference.Description, response.Description)
		o.Responses[status] = response
	}
	return nil
}

// resolveReference returns the component that ref names, or inline if ref is empty.
func resolveReference[T any](inline T, ref string, components map[string]T) (T, error) {
	if ref == "" {
		return inline, nil
	}
	component, found := components[path.Base(ref)]
	if !found {
		return inline, fmt.Errorf("$ref %q names no component", ref)
	}
	return component, nil
}
