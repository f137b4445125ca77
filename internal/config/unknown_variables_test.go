package config

import (
	"slices"
	"testing"
)

func TestFindUnknownVariablesSuggestsValidName(t *testing.T) {
	for name, suggestion := range map[string]string{
		"TERSE_BASE_ULR":          "TERSE_BASE_URL",
		"TERSE_REDIS_ADDR":        "TERSE_REDIS_ADDRS",
		"TERSE_REDIS_TLS_CAFILE":  "TERSE_REDIS_TLS_CA_FILE",
		"TERSE_ADMIN_TOKN":        "TERSE_ADMIN_TOKEN",
		"TERSE_REQUIRE_TOKEN":     "TERSE_LINKS_REQUIRE_TOKEN",
		"TERSE_DATA_DIR":          "TERSE_DATA",
		"terse_listen":            "TERSE_LISTEN",
		"TERSE_PORT":              "",
		"TERSE_DEPLOYMENT_REGION": "",
	} {
		expected := []UnknownVariable{{Name: name, Suggestion: suggestion}}
		if actual := FindUnknownVariables([]string{name + "=8080"}); !slices.Equal(actual, expected) {
			t.Errorf("got %v, expected %v", actual, expected)
		}
	}
}

func TestFindUnknownVariablesIgnoresValidAndInjectedNames(t *testing.T) {
	unknown := FindUnknownVariables([]string{
		"PATH=/bin", "TERSELY=1", "TERSE_EMPTY=",
		"TERSE_LISTEN=:80", "TERSE_TRUSTED_PROXIES=10.0.0.1", "TERSE_REDIS_TLS_CA_FILE=ca.pem", "TERSE_LOG_LEVEL=warn",
		"TERSE_CONFIG=a", "TERSE_ADMIN_TOKEN=a", "TERSE_ADMIN_TOKEN_FILE=a", "TERSE_SERVER=a", "TERSE_TOKEN=a",
		"TERSE_SERVICE_HOST=10.0.0.1", "TERSE_SERVICE_PORT=80", "TERSE_SERVICE_PORT_HTTP_API=80",
		"TERSE_PORT=tcp://10.0.0.1:80", "TERSE_PORT_80_TCP=tcp://10.0.0.1:80", "TERSE_PORT_80_TCP_PROTO=tcp",
		"TERSE_PORT_80_TCP_PORT=80", "TERSE_PORT_80_TCP_ADDR=10.0.0.1",
		"TERSE_REDIS_SERVICE_HOST=10.0.0.2", "TERSE_REDIS_PORT=tcp://10.0.0.2:6379",
	})
	if len(unknown) > 0 {
		t.Errorf("got %v, expected none", unknown)
	}
}
