package config

import (
	"fmt"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"strings"

	"terse/internal/logfile"
)

var pathSettingPattern = regexp.MustCompile(`^(data|path)$|_(file|dir|log|database)$`)

// GetDefaultDataDirectory returns Terse's subdirectory of the user's data directory, or "" if
// the user has no home.
func GetDefaultDataDirectory(env Env) string {
	return getUserDirectory(env, "XDG_DATA_HOME", ".local/share")
}

// GetUserConfigDirectory returns Terse's subdirectory of the user's configuration directory,
// or "" if the user has no home.
func GetUserConfigDirectory(env Env) string {
	return getUserDirectory(env, "XDG_CONFIG_HOME", ".config")
}

// getUserDirectory follows the XDG convention, in which homeRelativeDefault applies if xdgVariable is unset.
func getUserDirectory(env Env, xdgVariable, homeRelativeDefault string) string {
	joinIfSet := func(base, subdirectory string) string {
		if base == "" {
			return ""
		}
		return filepath.Join(base, subdirectory, "terse")
	}
	switch {
	case filepath.IsAbs(env.Get(xdgVariable)):
		return joinIfSet(env.Get(xdgVariable), "")
	case runtime.GOOS == "windows":
		return joinIfSet(env.Get("LOCALAPPDATA"), "")
	case runtime.GOOS == "darwin":
		return joinIfSet(env.Get("HOME"), "Library/Application Support")
	}
	return joinIfSet(env.Get("HOME"), homeRelativeDefault)
}

// resolvePaths makes every path that is set so far absolute, relative to baseDirectory.
func (r *rawConfig) resolvePaths(baseDirectory string, env Env) error {
	for _, setting := range findPathSettings("", r.getRootTable()) {
		path := setting.String()
		if homeRelative, ok := strings.CutPrefix(path, "~/"); ok && env.Get("HOME") != "" {
			path = filepath.Join(env.Get("HOME"), homeRelative)
		} else if !filepath.IsAbs(path) {
			path = filepath.Join(baseDirectory, path)
		}
		path, err := filepath.Abs(path)
		if err != nil {
			return fmt.Errorf("resolve %s: %w", setting, err)
		}
		setting.SetString(path)
	}
	return nil
}

func findPathSettings(name string, value reflect.Value) (paths []reflect.Value) {
	value = reflect.Indirect(value)
	switch value.Kind() {
	case reflect.String:
		isStdout := name == "access_log" && value.String() == logfile.Stdout
		if !isStdout && value.String() != "" && pathSettingPattern.MatchString(name) {
			paths = append(paths, value)
		}
	case reflect.Slice:
		for _, item := range value.Seq2() {
			paths = append(paths, findPathSettings(name, item)...)
		}
	case reflect.Struct:
		for name, field := range iterateSettings(value) {
			paths = append(paths, findPathSettings(name, field)...)
		}
	}
	return paths
}
