package main

import (
	"strings"
	"testing"
)

func TestConfigCheckNamesUnknownVariables(t *testing.T) {
	path := writeTempFile(t, "")
	sh := newShell(t)
	t.Setenv("TERSE_DEPLOYMENT_REGION", "east")
	sh.expectSuccess("config check --config "+path, "is valid", "TERSE_DEPLOYMENT_REGION is ignored")

	t.Setenv("TERSE_ADMIN_TOKN", "secret-value")
	result := sh.run("config", "check", "--config", path)
	result.expectOutput(t, exitFailure, "", "TERSE_ADMIN_TOKN; did you mean TERSE_ADMIN_TOKEN?")
	if strings.Contains(result.stderr, "secret-value") {
		t.Errorf("stderr contains the variable's value: %s", result.stderr)
	}
}

func TestServeNamesUnknownVariables(t *testing.T) {
	t.Setenv("TERSE_BASE_ULR", "https://sho.example")
	sh := newShell(t)
	sh.run("serve", "--listen", "invalid").expectOutput(t, exitFailure, "", "did you mean TERSE_BASE_URL?")

	// A data directory that is a file stops the node after its configuration has loaded.
	path := writeTempFile(t, "")
	result := sh.run("serve", "--listen", "127.0.0.1:0", "--data", path)
	result.expectOutput(t, exitFailure, "", "name=TERSE_BASE_ULR suggestion=TERSE_BASE_URL")
}
