package openapi

import (
	"bytes"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

// convertYAMLToJSON keeps the order of keys, which decoding into a map would
// lose. The result is one line, spaced so that examples in it are readable.
func convertYAMLToJSON(source []byte) (jsontext.Value, error) {
	var root yaml.Node
	if err := yaml.Unmarshal(source, &root); err != nil {
		return nil, err
	}
	var output bytes.Buffer
	encoder := jsontext.NewEncoder(&output, jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true))
	err := encodeNode(encoder, &root)
	return output.Bytes(), err
}

func encodeNode(encoder *jsontext.Encoder, node *yaml.Node) error {
	switch node.Kind {
	case yaml.DocumentNode:
		return encodeNode(encoder, node.Content[0])
	case yaml.MappingNode: // its Content alternates keys and values, as JSON tokens do
		return encodeCollection(encoder, jsontext.BeginObject, node.Content, jsontext.EndObject)
	case yaml.SequenceNode:
		return encodeCollection(encoder, jsontext.BeginArray, node.Content, jsontext.EndArray)
	}
	var scalar any
	if err := node.Decode(&scalar); err != nil {
		return err
	}
	if err := json.MarshalEncode(encoder, scalar); err != nil {
		return fmt.Errorf("line %d: %w", node.Line, err)
	}
	return nil
}

func encodeCollection(encoder *jsontext.Encoder, begin jsontext.Token, nodes []*yaml.Node, end jsontext.Token) error {
	if err := encoder.WriteToken(begin); err != nil {
		return err
	}
	for _, node := range nodes {
		if err := encodeNode(encoder, node); err != nil {
			return err
		}
	}
	return encoder.WriteToken(end)
}
