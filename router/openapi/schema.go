package openapi

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A Schema is a JSON Schema.
type Schema struct {
	Ref                  string             `json:"$ref"`
	Description          string             `json:"description"`
	Type                 typeList           `json:"type"`
	Format               string             `json:"format"`
	Enum                 []any              `json:"enum"`
	Maximum              float64            `json:"maximum"`
	MaxLength            int                `json:"maxLength"`
	MaxItems             int                `json:"maxItems"`
	Items                *Schema            `json:"items"`
	Properties           OrderedMap[Schema] `json:"properties"`
	Required             []string           `json:"required"`
	AdditionalProperties optionalSchema     `json:"additionalProperties"`
	AllOf                []Schema           `json:"allOf"`
	AnyOf                []Schema           `json:"anyOf"`
	Examples             []jsontext.Value   `json:"examples"`
}

// A typeList is written as one type name or as an array of them.
type typeList []string

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (t *typeList) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() == '[' {
		return json.UnmarshalDecode(decoder, (*[]string)(t))
	}
	*t = make(typeList, 1)
	return json.UnmarshalDecode(decoder, &(*t)[0])
}

// An optionalSchema is written as a schema or as a boolean, which leaves schema nil.
type optionalSchema struct{ schema *Schema }

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (s *optionalSchema) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != '{' {
		return decoder.SkipValue()
	}
	return json.UnmarshalDecode(decoder, &s.schema)
}
