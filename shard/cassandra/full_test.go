package cassandra_test

import (
	"flag"
	"testing"
)

var isFullRun = flag.Bool("full", false, "also test three and four Cassandra hosts, which takes minutes")

// requireFullFlag skips a test that does not fit in CI's time, unless -full is given.
func requireFullFlag(t *testing.T) {
	t.Helper()
	if !*isFullRun {
		t.Skip("takes minutes: run with -full")
	}
}
