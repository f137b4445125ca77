package deploy_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"terse/internal/config"
	"terse/internal/testutil"
)

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	testutil.RequireNoError(t, err)
	return string(content)
}

// findSubmatches returns the first group of each match of pattern in text. It fails the test if there is none.
func findSubmatches(t *testing.T, pattern, text string) (found []string) {
	t.Helper()
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	if len(found) == 0 {
		t.Fatalf("nothing matches %s in %.500s", pattern, text)
	}
	return found
}

func parseDuration(t *testing.T, text string) time.Duration {
	t.Helper()
	parsed, err := model.ParseDuration(text)
	testutil.RequireNoError(t, err)
	return time.Duration(parsed)
}

func TestShippedConfigsAllowGracefulShutdown(t *testing.T) {
	const shutdownTimeout = 24 * time.Second // the server's timeouts for draining, closing and flushing the access log
	for manifest, gracePeriodPattern := range map[string]string{
		"compose/compose.yaml":  `stop_grace_period: (\d+)s`,
		"kubernetes/nodes.yaml": `terminationGracePeriodSeconds: (\d+)`,
		"systemd/terse.service": `TimeoutStopSec=(\d+)`,
	} {
		t.Run(filepath.Dir(manifest), func(t *testing.T) {
			dir := t.TempDir()
			for _, secret := range []string{"admin-token", "cassandra-password", "redis-password"} {
				testutil.RequireNoError(t, os.WriteFile(filepath.Join(dir, secret), []byte("secret"), 0o600))
			}
			text := readFile(t, filepath.Join(filepath.Dir(manifest), "terse.toml"))
			text = strings.ReplaceAll(text, "/run/secrets/terse", dir)
			file := filepath.Join(dir, "terse.toml")
			testutil.RequireNoError(t, os.WriteFile(file, []byte(text), 0o600))
			cfg, err := config.Load(file, func(string) (string, bool) { return "", false }, config.Overrides{Data: dir})
			testutil.RequireNoError(t, err)
			gracePeriod := parseDuration(t, findSubmatches(t, gracePeriodPattern, readFile(t, manifest))[0]+"s")
			required := time.Duration(cfg.DrainDelay) + shutdownTimeout
			if gracePeriod <= required {
				t.Errorf("%s kills a node after %s, expected more than %s", manifest, gracePeriod, required)
			}
		})
	}
}
