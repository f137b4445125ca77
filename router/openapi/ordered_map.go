package openapi

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// An OrderedMap is a JSON object whose members stay in document order.
type OrderedMap[V any] []Member[V]

// A Member is one entry of an OrderedMap.
type Member[V any] struct {
	Name  string
	Value V
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (m *OrderedMap[V]) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if _, err := decoder.ReadToken(); err != nil {
		return err
	}
	for decoder.PeekKind() != '}' {
		var member Member[V]
		if err := json.UnmarshalDecode(decoder, &member.Name); err != nil {
			return err
		}
		if err := json.UnmarshalDecode(decoder, &member.Value); err != nil {
			return err
		}
		*m = append(*m, member)
	}
	_, err := decoder.ReadToken()
	return err
}
