// Package openapi embeds openapi.yaml, the OpenAPI 3.1 description of the HTTP
// API, and renders it as JSON and as a reference page.
//
// The Go types model only the fields that the page and the tests read. The JSON
// is converted from the YAML itself, so it has every field.
package openapi

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

//go:embed openapi.yaml
var sourceYAML []byte

// A Document is a parsed OpenAPI document.
type Document struct {
	Info struct {
		Title       string `json:"title"`
		Description string `json:"description"`
	} `json:"info"`
	// Security is the default for operations.
	Security   []SecurityRequirement             `json:"security"`
	Tags       []Tag                             `json:"tags"`
	Paths      OrderedMap[OrderedMap[Operation]] `json:"paths"`
	Components Components                        `json:"components"`

	sourceJSON jsontext.Value
}

// Components are the definitions that a $ref can name.
type Components struct {
	Parameters    map[string]Parameter   `json:"parameters"`
	RequestBodies map[string]RequestBody `json:"requestBodies"`
	Responses     map[string]Response    `json:"responses"`
	Schemas       map[string]Schema      `json:"schemas"`
}

// A Tag is a group of operations.
type Tag struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Operations are in document order, with every $ref resolved except those of schemas.
	Operations []Operation `json:"-"`
}

// New parses the embedded document, which takes milliseconds, so call it on
// first use and not at start-up. It panics if openapi.yaml is malformed.
func New() *Document {
	document, err := parseDocument(sourceYAML)
	if err != nil {
		panic(fmt.Errorf("parse openapi.yaml: %w", err))
	}
	return document
}

func parseDocument(source []byte) (*Document, error) {
	sourceJSON, err := convertYAMLToJSON(source)
	if err != nil {
		return nil, err
	}
	document := &Document{sourceJSON: sourceJSON}
	if err := json.Unmarshal(sourceJSON, document); err != nil {
		return nil, err
	}
	for _, path := range document.Paths {
		for _, method := range path.Value {
			operation := method.Value
			operation.Method = strings.ToUpper(method.Name)
			operation.Path = path.Name
			if err := document.addOperation(operation); err != nil {
				return nil, fmt.Errorf("%s: %w", operation.Route(), err)
			}
		}
	}
	return document, nil
}

// addOperation resolves operation's references and appends it to its tag.
func (d *Document) addOperation(operation Operation) error {
	if operation.Security == nil {
		operation.Security = d.Security
	}
	if err := operation.resolveReferences(d.Components); err != nil {
		return err
	}
	index := slices.IndexFunc(d.Tags, func(tag Tag) bool { return slices.Equal(operation.Tags, []string{tag.Name}) })
	if index < 0 {
		return fmt.Errorf("tags is %q, expected exactly one declared tag", operation.Tags)
	}
	d.Tags[index].Operations = append(d.Tags[index].Operations, operation)
	return nil
}

// Operations returns all operations, grouped by tag.
func (d *Document) Operations() []Operation {
	var operations []Operation
	for _, tag := range d.Tags {
		operations = append(operations, tag.Operations...)
	}
	return operations
}

// JSON returns the document as indented JSON.
func (d *Document) JSON() ([]byte, error) {
	return json.Marshal(d.sourceJSON, jsontext.WithIndent("  "))
}
