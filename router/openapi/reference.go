package openapi

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

//go:embed reference.html
var referenceHTML string

// Stylesheet is the CSS of the reference page, which links to it as api.css.
//
//go:embed reference.css
var Stylesheet string

// Reference renders the document as an HTML page that needs no script.
func (d *Document) Reference() ([]byte, error) {
	page, err := template.New("reference").Funcs(template.FuncMap{
		"formatAnchor":      func(name string) string { return strings.ReplaceAll(strings.ToLower(name), " ", "-") },
		"splitParagraphs":   func(text string) []string { return strings.Split(text, "\n\n") },
		"parseSpans":        parseSpans,
		"describeType":      describeType,
		"listFields":        listFields,
		"resolveSchema":     d.resolveSchema,
		"formatExample":     d.formatExample,
		"formatCurlCommand": formatCurlCommand,
		"getComponentName":  path.Base,
	}).Parse(referenceHTML)
	if err != nil {
		return nil, err
	}
	var output bytes.Buffer
	err = page.Execute(&output, d)
	return output.Bytes(), err
}

// A span is inline content: plain text, code, or a link to the schema named Text.
type span struct {
	Text         string
	IsCode       bool
	IsSchemaLink bool
}

// parseSpans splits text at backticks, the only inline Markdown that descriptions use.
func parseSpans(text string) []span {
	var spans []span
	for i, part := range strings.Split(text, "`") {
		spans = append(spans, span{Text: part, IsCode: i%2 == 1})
	}
	return spans
}

// describeType summarizes schema's type. It omits null and the empty values,
// which the document's introduction covers.
func describeType(schema Schema) []span {
	switch {
	case schema.Ref != "":
		return []span{{Text: path.Base(schema.Ref), IsSchemaLink: true}}
	case schema.AllOf != nil:
		return describeTypes(schema.AllOf, " and ")
	case schema.AnyOf != nil:
		return describeTypes(slices.DeleteFunc(slices.Clone(schema.AnyOf), isNullType), " or ")
	case schema.Type == nil:
		return []span{{Text: "any"}}
	case schema.Items != nil:
		prefix := "list of " + formatLimit("up to %s ", float64(schema.MaxItems))
		return append([]span{{Text: prefix}}, describeType(*schema.Items)...)
	case schema.AdditionalProperties.schema != nil:
		return append([]span{{Text: "map to "}}, describeType(*schema.AdditionalProperties.schema)...)
	case schema.Enum != nil:
		return describeEnum(schema.Enum)
	case schema.Format == "date-time":
		return []span{{Text: "time"}}
	case schema.Maximum != 0:
		return []span{{Text: schema.Type[0] + formatLimit(" up to %s", schema.Maximum)}}
	}
	return []span{{Text: schema.Type[0] + formatLimit(" of up to %s", float64(schema.MaxLength))}}
}

func isNullType(schema Schema) bool { return slices.Equal(schema.Type, typeList{"null"}) }

// formatLimit returns "" if limit is 0.
func formatLimit(format string, limit float64) string {
	if limit == 0 {
		return ""
	}
	return fmt.Sprintf(format, strconv.FormatFloat(limit, 'f', -1, 64))
}

func describeTypes(schemas []Schema, conjunction string) []span {
	var spans []span
	for _, schema := range schemas {
		spans = append(spans, span{Text: conjunction})
		spans = append(spans, describeType(schema)...)
	}
	return spans[1:]
}

func describeEnum(values []any) []span {
	var spans []span
	for _, value := range values {
		if value != nil && value != "" && value != 0.0 {
			spans = append(spans, span{Text: " "}, span{Text: fmt.Sprint(value), IsCode: true})
		}
	}
	return spans[1:]
}

type field struct {
	Name     string
	Schema   Schema
	Required bool
}

// listFields returns the properties that schema declares inline, not those behind a $ref.
func listFields(schema Schema) []field {
	var fields []field
	for _, property := range schema.Properties {
		required := slices.Contains(schema.Required, property.Name)
		fields = append(fields, field{Name: property.Name, Schema: property.Value, Required: required})
	}
	for _, part := range schema.AllOf {
		fields = append(fields, listFields(part)...)
	}
	return fields
}

func (d *Document) resolveSchema(schema Schema) (Schema, error) {
	return resolveReference(schema, schema.Ref, d.Components.Schemas)
}

// formatExample returns schema's first example as indented JSON, or "" if it has none.
func (d *Document) formatExample(schema Schema) (string, error) {
	resolved, err := d.resolveSchema(schema)
	if err != nil || len(resolved.Examples) == 0 {
		return "", err
	}
	indented, err := json.Marshal(resolved.Examples[0], jsontext.WithIndent("  "))
	return string(indented), err
}

// formatCurlCommand builds a command from operation's examples, which must not contain a single quote.
func formatCurlCommand(operation Operation) string {
	command := "curl"
	if operation.Method != http.MethodGet {
		command += " -X " + operation.Method
	}
	lines := []string{command + ` "$TERSE_SERVER` + operation.BuildExamplePath() + `"`}
	if operation.RequiresScheme("bearer") {
		lines = append(lines, `-H "Authorization: Bearer $TERSE_TOKEN"`)
	} else if operation.RequiresScheme("apiKey") {
		lines = append(lines, `-H "X-Api-Key: $TERSE_TOKEN"`)
	}
	if operation.RequestBody != nil {
		if body, isJSON := operation.RequestBody.Content["application/json"]; isJSON {
			lines = append(lines, "--json '"+string(body.Example)+"'")
		} else {
			lines = append(lines, "--data-binary @FILE")
		}
	}
	return strings.Join(lines, " \\\n  ")
}
