package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"terse/deploy/local"
	"terse/internal/testutil"
)

func TestRunCommandReturnsExitCode(t *testing.T) {
	for script, expected := range map[string]int{"true": 0, "exit 3": 3, "kill -9 $$": 137} {
		exitCode, err := runCommand(exec.CommandContext(t.Context(), "sh", "-c", script))
		if err != nil || exitCode != expected {
			t.Errorf("runCommand(%q) = %d, %v; expected %d", script, exitCode, err, expected)
		}
	}
}

func TestRunRejectsMissingCommand(t *testing.T) {
	for _, argv := range [][]string{nil, {"no-such-command"}} {
		if _, err := run(t.Context(), argv); err == nil {
			t.Errorf("run(%q) returned no error", argv)
		}
	}
}

func TestRunCleansUpAfterFailedCommand(t *testing.T) {
	testutil.RequireSlowSuite(t)
	addrFile := filepath.Join(t.TempDir(), "addr")
	tempDir := t.TempDir()
	t.Setenv("TMPDIR", tempDir)
	script := `printf %s "$` + local.SharedCassandraVariable + `" >"$0"; exit 3`
	exitCode, err := run(t.Context(), []string{"sh", "-c", script, addrFile})
	if err != nil || exitCode != 3 {
		t.Fatalf("run = %d, %v; expected exit code 3", exitCode, err)
	}
	addr, err := os.ReadFile(addrFile)
	if err != nil || len(addr) == 0 {
		t.Fatalf("the command received the address %q, %v", addr, err)
	}
	testutil.RequireNoError(t, local.CheckPortsFree(string(addr)))
	if entries, err := os.ReadDir(tempDir); err != nil || len(entries) > 0 {
		t.Errorf("TMPDIR holds %v, %v; expected it to be empty", entries, err)
	}
}
