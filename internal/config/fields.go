package config

import (
	"encoding"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"strings"
)

// iterateSettings yields a struct's settings by their TOML names, with those of the
// structs that it embeds.
func iterateSettings(table reflect.Value) iter.Seq2[string, reflect.Value] {
	return func(yield func(string, reflect.Value) bool) {
		for _, field := range reflect.VisibleFields(table.Type()) {
			name, _, _ := strings.Cut(field.Tag.Get("toml"), ",")
			if name != "" && name != "-" && !yield(name, table.FieldByIndex(field.Index)) {
				return
			}
		}
	}
}

func (r *rawConfig) getRootTable() reflect.Value { return reflect.ValueOf(r).Elem() }

// isTable reports whether values of t are written as a TOML table of settings.
func isTable(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && !reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

// getSettingTypes returns the type of every setting and table by its dotted key.
func getSettingTypes() map[string]reflect.Type {
	types := map[string]reflect.Type{}
	var visit func(prefix string, t reflect.Type)
	visit = func(prefix string, t reflect.Type) {
		for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
			t = t.Elem()
		}
		if isTable(t) {
			for name, value := range iterateSettings(reflect.Zero(t)) {
				types[prefix+name] = value.Type()
				visit(prefix+name+".", value.Type())
			}
		}
	}
	visit("", reflect.TypeFor[rawConfig]())
	return types
}

func (r *rawConfig) validateSections() error {
	var errs []error
	for name, value := range iterateSettings(r.getRootTable()) {
		section, ok := reflect.TypeAssert[interface{ Validate() error }](value.Addr())
		if !ok {
			continue
		}
		err := section.Validate()
		if err != nil && !strings.HasPrefix(err.Error(), name) {
			err = fmt.Errorf("%s: %w", name, err)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
