package testutil

import (
	"os"
	"testing"
)

// RequireSlowSuite skips a test unless SLOW_TESTS is set, as `make test-full` does.
func RequireSlowSuite(t testing.TB) {
	t.Helper()
	if os.Getenv("SLOW_TESTS") == "" {
		t.Skip("slow test: run `make test-full`")
	}
}
