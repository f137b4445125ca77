package deploy_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"

	"terse/internal/testutil"
)

func runPromtool(t *testing.T, args ...string) {
	t.Helper()
	if testing.Short() {
		t.Skip("needs promtool, which -short excludes")
	}
	if output, err := exec.Command("promtool", args...).CombinedOutput(); err != nil {
		t.Fatalf("promtool, from the package prometheus: %v\n%s", err, output)
	}
}

// A query is PromQL, and the labels that its legend or summary displays.
type query struct {
	expr            string
	displayedLabels []string
}

func findDisplayedLabels(text string) (labels []string) {
	for _, match := range regexp.MustCompile(`\{\{ ?(?:\$labels\.)?(\w+) ?\}\}`).FindAllStringSubmatch(text, -1) {
		labels = append(labels, match[1])
	}
	return labels
}

// loadDashboardQueries returns the queries of the panels and the variables, as Grafana would send them.
func loadDashboardQueries(t *testing.T) (queries []query) {
	t.Helper()
	var dashboard struct {
		Templating struct {
			List []struct{ Type, Query string }
		}
		Panels []struct {
			Targets []struct{ Expr, LegendFormat string }
		}
	}
	content := []byte(readFile(t, "monitoring/dashboard.json"))
	testutil.RequireNoError(t, json.Unmarshal(content, &dashboard, json.MatchCaseInsensitiveNames(true)))
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			expr := strings.ReplaceAll(target.Expr, "$__rate_interval", "1m")
			queries = append(queries, query{expr, findDisplayedLabels(target.LegendFormat)})
		}
	}
	if len(queries) == 0 {
		t.Fatal("the dashboard has no queries")
	}
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			expr := findSubmatches(t, `^label_values\((.+), \w+\)$`, variable.Query)[0]
			queries = append(queries, query{expr, findSubmatches(t, `(\w+)\)$`, variable.Query)})
		}
	}
	return queries
}

func loadAlertQueries(t *testing.T) (queries []query) {
	t.Helper()
	for _, rule := range strings.Split(readFile(t, "monitoring/alerts.yml"), "- alert:")[1:] {
		expr := findSubmatches(t, `(?s)expr: \|?(.+?)\n +(?:for|labels):`, rule)[0]
		queries = append(queries, query{expr, findDisplayedLabels(rule)})
	}
	return queries
}

func TestPromtoolAcceptsMonitoringFiles(t *testing.T) {
	runPromtool(t, "test", "rules", "monitoring/alerts_test.yml")
	runPromtool(t, "check", "config", "--syntax-only", "compose/prometheus.yml")

	rules := "groups:\n- name: dashboard\n  rules:\n"
	for i, query := range loadDashboardQueries(t) {
		rules += fmt.Sprintf("  - {record: query%d, expr: %s}\n", i, strconv.Quote(query.expr))
	}
	panels := filepath.Join(t.TempDir(), "panels.yml")
	testutil.RequireNoError(t, os.WriteFile(panels, []byte(rules), 0o600))
	runPromtool(t, "check", "rules", "--lint-fatal", "monitoring/alerts.yml", panels)
}

func TestAlertsHaveTestsAndRunbookSections(t *testing.T) {
	findNames := func(pattern, file string) []string {
		return slices.Compact(slices.Sorted(slices.Values(findSubmatches(t, pattern, readFile(t, file)))))
	}
	alerts := findNames(`- alert: (\w+)`, "monitoring/alerts.yml")
	if diff := cmp.Diff(alerts, findNames(`(?m)^### (Terse\w+)$`, "../docs/runbook.md")); diff != "" {
		t.Errorf("-alerts +runbook:\n%s", diff)
	}
	if diff := cmp.Diff(alerts, findNames(`- alertname: (\w+)`, "monitoring/alerts_test.yml")); diff != "" {
		t.Errorf("-alerts +tests:\n%s", diff)
	}
}
