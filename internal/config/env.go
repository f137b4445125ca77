package config

import (
	"encoding"
	"fmt"
	"reflect"
	"strconv"
	"strings"
)

func (r *rawConfig) readEnv(env Env) error { return readEnvTable(r.getRootTable(), "TERSE", env) }

// readEnvTable sets each of table's settings that has a variable: size in the
// table TERSE_CACHE is TERSE_CACHE_SIZE.
func readEnvTable(table reflect.Value, prefix string, env Env) error {
	for name, value := range iterateSettings(table) {
		if err := readEnvSetting(value, prefix+"_"+strings.ToUpper(name), env); err != nil {
			return err
		}
	}
	return nil
}

func readEnvSetting(value reflect.Value, variable string, env Env) error {
	switch {
	case isTable(value.Type()):
		return readEnvTable(value, variable, env)
	case value.Kind() == reflect.Pointer && !value.IsNil():
		return readEnvSetting(value.Elem(), variable, env)
	case value.Kind() == reflect.Pointer:
		// An optional table, such as tls, is allocated if any of its variables is set.
		optional := reflect.New(value.Type().Elem())
		return readEnvSetting(optional.Elem(), variable, func(name string) (string, bool) {
			if env.Get(name) != "" {
				value.Set(optional)
			}
			return env(name)
		})
	case env.Get(variable) == "":
		return nil
	}
	if err := parseValue(value, env.Get(variable)); err != nil {
		return fmt.Errorf("%s: %w", variable, err)
	}
	return nil
}

func parseValue(value reflect.Value, text string) error {
	if target, ok := reflect.TypeAssert[encoding.TextUnmarshaler](value.Addr()); ok {
		return target.UnmarshalText([]byte(text))
	}
	var parsed any
	var err error
	kind := value.Kind()
	switch {
	case kind == reflect.String:
		parsed = text
	case kind == reflect.Bool:
		parsed, err = strconv.ParseBool(text)
	case value.CanInt():
		parsed, err = strconv.ParseInt(text, 10, value.Type().Bits())
	case value.CanUint():
		parsed, err = strconv.ParseUint(text, 10, value.Type().Bits())
	case value.CanFloat():
		parsed, err = strconv.ParseFloat(text, value.Type().Bits())
	case kind == reflect.Slice && !isTable(value.Type().Elem()):
		return parseList(value, text)
	default:
		return fmt.Errorf("%s can be set only in the config file", describeType(value.Type()))
	}
	if err != nil {
		return fmt.Errorf("%q is not %s", text, describeType(value.Type()))
	}
	value.Set(reflect.ValueOf(parsed).Convert(value.Type()))
	return nil
}

func parseList(list reflect.Value, text string) error {
	items := strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })
	list.Set(reflect.MakeSlice(list.Type(), len(items), len(items)))
	for i, item := range items {
		if err := parseValue(list.Index(i), item); err != nil {
			return err
		}
	}
	return nil
}
