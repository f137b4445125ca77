// Package patch holds the fields of JSON merge patches (RFC 7396).
package patch

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A Field leaves its target unchanged when absent. JSON null sets the zero value.
// Tag it omitzero.
type Field[T any] struct {
	Set   bool
	Value T
}

// NewField returns a Field that sets value.
func NewField[T any](value T) Field[T] { return Field[T]{Set: true, Value: value} }

// Apply stores the value in target if the field is set.
func (f Field[T]) Apply(target *T) {
	if f.Set {
		*target = f.Value
	}
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (f *Field[T]) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	f.Set = true
	return json.UnmarshalDecode(decoder, &f.Value)
}

// MarshalJSONTo implements json.MarshalerTo.
func (f Field[T]) MarshalJSONTo(encoder *jsontext.Encoder) error {
	return json.MarshalEncode(encoder, f.Value)
}
