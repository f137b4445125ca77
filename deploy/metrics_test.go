package deploy_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"

	"terse/deploy/local"
	"terse/deploy/local/localtest"
	"terse/internal/testutil"
	"terse/router/routertest"
)

// exportedMetrics holds the values of each label of each metric.
type exportedMetrics map[string]map[string][]string

var (
	samplePattern  = regexp.MustCompile(`(?m)^(\w+)(\{.*\})? \S+$`)
	matcherPattern = regexp.MustCompile(`(\w+)(=~|!~|!=|=)"([^"]*)"`)
	// tokenPattern matches a grouping, a range, or a name with its matchers or its opening parenthesis.
	tokenPattern = regexp.MustCompile(`\b(?:by|on) \(([^)]*)\)|\[\w+\]|\b([a-z]\w*)(\{[^}]*\}|\()?`)

	// These series exist only after a failure, so only their label names can be checked.
	failureOnlySeries = []string{
		`terse_http_requests_total status=~"5.."`,
		`terse_http_requests_total status="507"`,
		`terse_keygen_leases_total result="error"`,
	}
)

func (metrics exportedMetrics) addScrape(scrape string) {
	for _, line := range samplePattern.FindAllStringSubmatch(scrape, -1) {
		if metrics[line[1]] == nil {
			metrics[line[1]] = map[string][]string{"job": {"terse"}, "instance": {"node"}} // from Prometheus
		}
		for _, label := range matcherPattern.FindAllStringSubmatch(line[2], -1) {
			metrics[line[1]][label[1]] = append(metrics[line[1]][label[1]], label[3])
		}
	}
}

// scrapeMetrics sends a node a few requests, and returns the metrics that it then exports.
func scrapeMetrics(t *testing.T) exportedMetrics {
	redis := localtest.StartRedis(t, local.RedisOptions{})
	process, err := local.StartNode(t.Context(), local.NodeOptions{
		Binary: localtest.BuildTerse(t),
		Dir:    t.TempDir(),
		Env:    []string{"TERSE_ADMIN_TOKEN=" + routertest.AdminToken},
		Config: "access_log = 'access.log'\n" + local.FormatConfig(nil, redis),
	})
	testutil.RequireNoError(t, err)
	defer func() { testutil.RequireNoError(t, process.Stop()) }()
	node := routertest.NewClient(t, process.URL, routertest.AdminToken)
	node.Visit(node.Shorten(`{"url": "https://example.com/"}`)).ExpectStatus(302)
	metrics := exportedMetrics{}
	metrics.addScrape("up 1\n" + string(node.Do("GET /-/metrics", nil).ExpectStatus(200).Body))

	// StartNode supports only plain HTTP, so the node with a certificate runs in this process.
	certificate, key, err := local.NewCertificate(time.Now().Add(time.Hour))
	testutil.RequireNoError(t, err)
	pair := filepath.Join(t.TempDir(), "pair.pem")
	testutil.RequireNoError(t, os.WriteFile(pair, []byte(certificate+key), 0o600))
	tlsConfig := fmt.Sprintf("tls = { cert_file = %q, key_file = %[1]q }", pair)
	tlsNode := routertest.Start(t, routertest.Options{Config: tlsConfig})
	families, err := tlsNode.Server.Metrics.Gather()
	testutil.RequireNoError(t, err)
	var text strings.Builder
	for _, family := range families {
		_, err := expfmt.MetricFamilyToText(&text, family)
		testutil.RequireNoError(t, err)
	}
	metrics.addScrape(text.String())
	return metrics
}

// findMissing returns the metrics, labels and label values that q refers to and no node exports.
func (metrics exportedMetrics) findMissing(q query) (missing []string) {
	var grouped []string // a grouping applies to the next metric
	isFirstMetric := true
	for _, found := range tokenPattern.FindAllStringSubmatch(strings.ReplaceAll(q.expr, " by (", "( by ("), -1) {
		grouping := found[1]
		name := found[2]
		rest := found[3]
		if grouping != "" {
			grouped = append(grouped, strings.Split(grouping, ", ")...)
		}
		if name == "" || rest == "(" || slices.Contains([]string{"and", "or", "unless"}, name) {
			continue
		}
		labels, exists := metrics[name]
		if !exists {
			return append(missing, name)
		}
		for _, label := range q.displayedLabels {
			if isFirstMetric && (labels[label] == nil || grouped != nil && !slices.Contains(grouped, label)) {
				missing = append(missing, name+" to show "+label)
			}
		}
		for _, label := range grouped {
			if labels[label] == nil {
				missing = append(missing, name+" by "+label)
			}
		}
		for _, m := range matcherPattern.FindAllStringSubmatch(rest, -1) {
			series := name + " " + m[0]
			values := labels[m[1]]
			anyValue := strings.HasPrefix(m[3], "$") || slices.Contains(failureOnlySeries, series)
			if values == nil || !anyValue && !hasMatchingValue(values, m[3]) {
				missing = append(missing, series)
			}
		}
		grouped = nil
		isFirstMetric = false
	}
	if isFirstMetric {
		return []string{"any metric"}
	}
	return missing
}

func hasMatchingValue(values []string, pattern string) bool {
	return slices.ContainsFunc(values, regexp.MustCompile("^(?:"+pattern+")$").MatchString)
}

func TestNodeExportsReferencedMetrics(t *testing.T) {
	metrics := scrapeMetrics(t)
	for _, q := range append(loadAlertQueries(t), loadDashboardQueries(t)...) {
		if missing := metrics.findMissing(q); missing != nil {
			t.Errorf("the node does not export %q, used in %s", missing, q.expr)
		}
	}
	for _, page := range []string{"runbook", "monitoring", "deploy"} {
		for _, name := range findSubmatches(t, "`(terse_\\w+)`", readFile(t, "../docs/"+page+".md")) {
			if metrics[name] == nil && metrics[name+"_bucket"] == nil {
				t.Errorf("the node does not export %s, named in docs/%s.md", name, page)
			}
		}
	}
}

func TestFindMissingReportsUnknownMetricsAndLabels(t *testing.T) {
	metrics := exportedMetrics{}
	metrics.addScrape(`terse_shard_up{shard="a"} 1
terse_shard_errors_total{op="scan",shard="a"} 0
terse_redis_up 1
`)
	for expr, expected := range map[string]string{
		`terse_shard_up / rate(terse_click_total[5m])`:      "terse_click_total",
		`terse_shard_up{name="a"}`:                          `terse_shard_up name="a"`,
		`terse_shard_errors_total{op!="scans"}`:             `terse_shard_errors_total op!="scans"`,
		`sum by (shard, op) (1 - terse_shard_up)`:           "terse_shard_up by op",
		`terse_shard_up and on (shard) terse_redis_up == 0`: "terse_redis_up by shard",
		`sum by (job) (terse_shard_up)`:                     "terse_shard_up to show shard",
		`terse_redis_up`:                                    "terse_redis_up to show shard",
	} {
		actual := metrics.findMissing(query{expr, []string{"shard"}})
		if !slices.Equal(actual, []string{expected}) {
			t.Errorf("findMissing(%s) = %q, expected %q", expr, actual, expected)
		}
	}
}
