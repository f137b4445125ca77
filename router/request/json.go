package request

import (
	"bytes"
	"errors"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"terse/internal/problem"
	"terse/internal/units"
)

// kindDescriptions name the JSON value that a Go kind is decoded from.
var kindDescriptions = map[reflect.Kind]string{
	reflect.String:  "a string",
	reflect.Bool:    "true or false",
	reflect.Slice:   "an array",
	reflect.Struct:  "an object",
	reflect.Int:     "a whole number",
	reflect.Int64:   "a whole number",
	reflect.Float64: "a number",
}

// ReadJSON decodes the body into target, regardless of its Content-Type.
func (c *Context) ReadJSON(target any) error {
	data, err := c.ReadBody()
	if err != nil {
		return err
	}
	return DecodeJSON(data, target)
}

// DecodeJSON decodes an object into target. It rejects unknown fields, since a
// misspelt one would otherwise be ignored silently.
func DecodeJSON(data []byte, target any) error {
	data = bytes.TrimSpace(data)
	if !bytes.HasPrefix(data, []byte("{")) {
		return problem.New(problem.Invalid, "expected a JSON object")
	}
	if err := json.Unmarshal(data, target, json.RejectUnknownMembers(true)); err != nil {
		return MapJSONError(err)
	}
	return nil
}

// MapJSONError converts a decoding error to a problem.Error that names the
// invalid field and does not mention Go types.
func MapJSONError(err error) error {
	if problemErr, ok := errors.AsType[*problem.Error](err); ok {
		return problemErr
	}
	if syntaxErr, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return problem.New(problem.Invalid, "malformed JSON at byte %d: %v", syntaxErr.ByteOffset, syntaxErr.Err)
	}
	semanticErr, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return problem.New(problem.Invalid, "malformed JSON: %v", err)
	}
	field := formatFieldPath(semanticErr.JSONPointer)
	goType := semanticErr.GoType
	switch {
	case errors.Is(err, json.ErrUnknownName):
		return problem.NewFieldError(field, "%.100q is not a field that this request takes", field)
	case goType == reflect.TypeFor[time.Time]():
		return problem.NewFieldError(field, "%s must be an RFC 3339 time, such as 2030-01-01T10:00:00Z", field)
	case goType == reflect.TypeFor[units.Duration]():
		return problem.NewFieldError(field, `%s must be a duration such as "90m" or "7d"`, field)
	case goType != nil && kindDescriptions[goType.Kind()] != "":
		return problem.NewFieldError(field, "%s: expected %s", field, kindDescriptions[goType.Kind()])
	}
	return problem.NewFieldError(field, "%s has the wrong type", field)
}

// formatFieldPath returns a dotted path without trailing array indexes: "patch.tags" for /patch/tags/3.
func formatFieldPath(pointer jsontext.Pointer) string {
	names := slices.Collect(pointer.Tokens())
	for len(names) > 1 && strings.Trim(names[len(names)-1], "0123456789") == "" {
		names = names[:len(names)-1]
	}
	return strings.Join(names, ".")
}
