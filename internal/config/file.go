package config

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"terse/internal/units"
)

// maxTypoDistance is the largest edit distance at which a known key is suggested.
// At a larger one, unrelated short keys would match.
const maxTypoDistance = 2

// A fileEntry is a key that the config file sets. Error messages never quote
// its line, which may hold a password.
type fileEntry struct {
	key          string
	line, column int
	kind         unstable.Kind
}

func (r *rawConfig) readFile(path string) error {
	document, err := os.ReadFile(path)
	if err != nil {
		return fmt.Errorf("config file: %w", err)
	}
	document = bytes.TrimPrefix(document, []byte("\ufeff"))
	r.File = path
	types := getSettingTypes()
	entries := listFileEntries(document)
	var errs []error
	for _, entry := range entries {
		r.ShardsListed = r.ShardsListed || entry.key == "shards"
		if err := entry.validate(types); err != nil {
			errs = append(errs, fmt.Errorf("%s:%d: %w", path, entry.line, err))
		}
	}
	if errs != nil {
		return errors.Join(errs...)
	}
	err = toml.NewDecoder(bytes.NewReader(document)).DisallowUnknownFields().Decode(r)
	if decodeErr, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := decodeErr.Position()
		return fmt.Errorf("%s:%d: %s", path, line, formatDecodeError(decodeErr, entries, types))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// listFileEntries lists a document's keys in order, up to its first syntax error.
func listFileEntries(document []byte) (entries []fileEntry) {
	var parser unstable.Parser
	var visit func(prefix string, node *unstable.Node) string
	visit = func(prefix string, node *unstable.Node) string {
		switch node.Kind {
		case unstable.Array, unstable.InlineTable:
			for children := node.Children(); children.Next(); {
				visit(prefix, children.Node())
			}
		case unstable.KeyValue, unstable.Table, unstable.ArrayTable:
			for parts := node.Key(); parts.Next(); {
				prefix += string(parts.Node().Data)
				start := parser.Shape(parts.Node().Raw).Start
				entries = append(entries, fileEntry{
					key:    prefix,
					line:   start.Line,
					column: start.Column,
					kind:   unstable.Table,
				})
				prefix += "."
			}
		}
		if node.Kind == unstable.KeyValue {
			entries[len(entries)-1].kind = node.Value().Kind
			visit(prefix, node.Value())
		}
		return prefix
	}
	table := ""
	parser.Reset(document)
	for parser.NextExpression() {
		if node := parser.Expression(); node.Kind == unstable.KeyValue {
			visit(table, node)
		} else {
			table = visit("", node)
		}
	}
	return entries
}

// validate rejects an unknown key, which the decoder reports unclearly, and a
// duration without a unit, which the decoder would accept as nanoseconds.
func (e fileEntry) validate(types map[string]reflect.Type) error {
	t, known := types[e.key]
	if known {
		if e.kind != unstable.String && t == reflect.TypeFor[units.Duration]() {
			return fmt.Errorf("%s must be %s", e.key, describeType(t))
		}
		return nil
	}
	if dot := strings.LastIndexByte(e.key, '.'); dot >= 0 {
		if parent := types[e.key[:dot]]; parent == nil || parent.Kind() == reflect.Map {
			return nil // the parent has its own error, or accepts any key
		}
	}
	if suggestion := findClosestKey(e.key, slices.Sorted(maps.Keys(types))); suggestion != "" {
		return fmt.Errorf("unknown key %q; did you mean %q?", e.key, suggestion)
	}
	return fmt.Errorf("unknown key %q", e.key)
}

// formatDecodeError names the invalid key, and replaces Go's type names with descriptions.
func formatDecodeError(err *toml.DecodeError, entries []fileEntry, types map[string]reflect.Type) string {
	message := strings.TrimPrefix(err.Error(), "toml: ")
	line, column := err.Position()
	for _, e := range slices.Backward(entries) {
		if len(err.Key()) == 0 || types[e.key] == nil || e.line > line || e.line == line && e.column > column {
			continue
		}
		if strings.HasPrefix(message, "cannot ") {
			return e.key + " must be " + describeType(types[e.key])
		}
		return e.key + ": " + message
	}
	return message
}

func describeType(t reflect.Type) string {
	zero := reflect.Zero(t)
	switch {
	case t == reflect.TypeFor[units.Duration]():
		return `a duration in quotes, such as "90m" or "7d"`
	case t == reflect.TypeFor[units.Size]():
		return `a size such as "32MiB"`
	case t.Kind() == reflect.Pointer:
		return describeType(t.Elem())
	case t.Kind() == reflect.Bool:
		return "true or false"
	case zero.CanInt() || zero.CanUint():
		return "a whole number"
	case zero.CanFloat():
		return "a number"
	case t.Kind() == reflect.Slice:
		return "a list, each item " + describeType(t.Elem())
	case t.Kind() == reflect.Map || isTable(t):
		return "a table"
	}
	return "a string in quotes"
}

// findClosestKey returns the known key within maxTypoDistance of key, or else one
// of the same name in another table, or else "".
func findClosestKey(key string, known []string) (best string) {
	getLeafName := func(key string) string { return key[strings.LastIndexByte(key, '.')+1:] }
	bestDistance := maxTypoDistance + 1
	for _, candidate := range known {
		if distance := computeEditDistance(strings.ToLower(key), candidate); distance < bestDistance {
			best = candidate
			bestDistance = distance
		} else if best == "" && getLeafName(candidate) == getLeafName(key) {
			best = candidate
		}
	}
	return best
}

// computeEditDistance returns the Levenshtein distance.
func computeEditDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			substitutionCost := diagonal
			if a[i] != b[j] {
				substitutionCost++
			}
			diagonal = row[j+1]
			row[j+1] = min(substitutionCost, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
