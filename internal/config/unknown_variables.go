package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const variablePrefix = "TERSE_"

// nonSettingVariables are valid although no key of the config file corresponds to them.
var nonSettingVariables = []string{
	"TERSE_CONFIG",
	"TERSE_ADMIN_TOKEN",
	"TERSE_SERVER",        // read by the client commands
	"TERSE_TOKEN",         // read by the client commands
	"TERSE_MONITOR_TOKEN", // read by deploy/compose
}

// kubernetesVariablePattern matches the NAME=value entries that Kubernetes injects for a Service named
// terse or terse-*. The value distinguishes its TERSE_PORT from an operator's TERSE_PORT=8080.
var kubernetesVariablePattern = regexp.MustCompile(
	`^\w+_(SERVICE_(HOST|PORT(_\w+)?)=|PORT_\d+_(TCP|UDP|SCTP)(_PROTO|_PORT|_ADDR)?=|PORT=(tcp|udp|sctp)://)`)

// An UnknownVariable is a TERSE_* environment variable that has no effect. It omits the
// value, which may be a secret.
type UnknownVariable struct {
	Name string
	// Suggestion is the valid name that Name resembles, if any.
	Suggestion string
}

func (v UnknownVariable) String() string {
	if v.Suggestion == "" {
		return fmt.Sprintf("unknown environment variable %s is ignored", v.Name)
	}
	return fmt.Sprintf("unknown environment variable %s; did you mean %s?", v.Name, v.Suggestion)
}

// FindUnknownVariables checks NAME=value entries, as os.Environ returns them. The result is sorted by name.
func FindUnknownVariables(environment []string) []UnknownVariable {
	validNames := listValidVariables()
	var unknown []UnknownVariable
	for _, entry := range slices.Sorted(slices.Values(environment)) {
		name, value, _ := strings.Cut(entry, "=")
		upperName := strings.ToUpper(name)
		isCandidate := value != "" && strings.HasPrefix(upperName, variablePrefix)
		if isCandidate && !slices.Contains(validNames, name) && !kubernetesVariablePattern.MatchString(entry) {
			unknown = append(unknown, UnknownVariable{Name: name, Suggestion: suggestVariable(upperName, validNames)})
		}
	}
	return unknown
}

// listValidVariables records the names that readEnv looks up, so the list cannot diverge from it.
func listValidVariables() []string {
	names := slices.Clone(nonSettingVariables)
	_ = new(rawConfig).readEnv(func(name string) (string, bool) { // fails only on a variable that is set
		names = append(names, name)
		return "", false
	})
	slices.Sort(names)
	return slices.Compact(names)
}

// suggestVariable returns the valid name within a small edit distance of name. Failing that,
// it returns one that name extends (TERSE_DATA_DIR) or whose table name omits (TERSE_REQUIRE_TOKEN).
func suggestVariable(name string, validNames []string) string {
	lowerNames := make([]string, len(validNames))
	for i, validName := range validNames {
		lowerNames[i] = strings.ToLower(validName)
	}
	if suggestion := findClosestKey(name, lowerNames); suggestion != "" {
		return strings.ToUpper(suggestion)
	}
	key := strings.TrimPrefix(name, variablePrefix)
	for _, validName := range validNames {
		if strings.HasPrefix(name, validName+"_") || strings.HasSuffix(validName, "_"+key) {
			return validName
		}
	}
	return ""
}
