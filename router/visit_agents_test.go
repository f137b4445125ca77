package router_test

import (
	"slices"
	"testing"

	"github.com/go-json-experiment/json"

	"terse/internal/testutil"
	"terse/router/routertest"
)

const chromeAgent = "User-Agent: Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 " +
	"(KHTML, like Gecko) Chrome/131.0.0.0 Safari/537.36"

// readCrawlerAgents returns the headers of the public list's entries whose tags match.
func readCrawlerAgents(t *testing.T, matchTags func(tags []string) bool) []string {
	t.Helper()
	corpus := testutil.ReadCorpus(t, "crawler-user-agents.json")
	var entries []struct{ Instances, Tags []string }
	testutil.RequireNoError(t, json.Unmarshal(corpus, &entries, json.MatchCaseInsensitiveNames(true)))
	var agents []string
	for _, entry := range entries {
		if matchTags(entry.Tags) {
			agents = append(agents, entry.Instances...)
		}
	}
	if len(agents) == 0 {
		t.Fatal("no entry of the list has matching tags")
	}
	return agents
}

func TestStatsCountPublicCrawlerListAsBots(t *testing.T) {
	agents := readCrawlerAgents(t, func(tags []string) bool { return !slices.Contains(tags, "http-library") })
	node := routertest.Start(t, options{})
	key := node.Shorten(object{"url": exampleURL})
	for _, agent := range agents {
		node.Visit(key, "User-Agent: "+agent).ExpectStatus(302)
	}
	var stats struct {
		Bots int `json:"bots"`
	}
	node.Do("GET /v1/links/"+key+"/stats", nil).ExpectStatus(200).Decode(&stats)
	t.Logf("%d of %d crawlers count as bots", stats.Bots, len(agents))
	if stats.Bots*100 < len(agents)*95 {
		t.Error("fewer than 95% of the crawlers count as bots")
	}
}

func TestPublicPreviewerListConsumesNoUse(t *testing.T) {
	agents := readCrawlerAgents(t, func(tags []string) bool { return slices.Contains(tags, "social-preview") })
	node := routertest.Start(t, options{})
	key := node.Shorten(object{"url": secretURL, "maxClicks": 2})
	for _, agent := range agents {
		if response := node.Visit(key, "User-Agent: "+agent); response.Status != 200 {
			t.Errorf("%q got status %d, expected 200", agent, response.Status)
		}
	}
}

func TestLimitedLinkRedirectsOnlyBrowsersAndTools(t *testing.T) {
	node := routertest.Start(t, options{})
	for _, test := range []struct {
		headers                          []string
		statusWithOneUse, statusWithMore int
	}{
		{[]string{"User-Agent: curl/8.5.0", "Accept: */*"}, 302, 302},
		{[]string{"User-Agent: "}, 302, 302},
		{[]string{"User-Agent: curl/8.5.0", routertest.AcceptHTML}, 200, 302},
		{[]string{chromeAgent, routertest.AcceptHTML}, 200, 302},
		{[]string{chromeAgent, "Accept: */*"}, 200, 302},
		{[]string{chromeAgent, routertest.AcceptHTML, "Sec-Purpose: prefetch"}, 200, 200},
		{[]string{chromeAgent + " NameNobodyListed/1.0"}, 200, 200},
		{[]string{"User-Agent: Discourse Forum Onebox v3.4.0"}, 200, 200},
		{[]string{"User-Agent: meta-externalfetcher/1.1"}, 200, 200},
	} {
		for maxClicks, expected := range map[int]int{1: test.statusWithOneUse, 2: test.statusWithMore} {
			key := node.Shorten(object{"url": secretURL, "maxClicks": maxClicks})
			if status := node.Visit(key, test.headers...).Status; status != expected {
				t.Errorf("%q with maxClicks %d got status %d, expected %d", test.headers, maxClicks, status, expected)
			}
			if expected == 200 {
				node.WithToken("").Do("POST /"+key, nil, test.headers...).ExpectStatus(303)
			}
		}
	}
	key := node.Shorten(object{"url": secretURL, "password": "right"})
	node.Visit(key, "User-Agent: BillingService/2", "Terse-Password: right").ExpectRedirect(secretURL)
}

func TestStatsCountPrefetchesAsBots(t *testing.T) {
	node := routertest.Start(t, options{})
	key := node.Shorten(object{"url": exampleURL})
	// The first round finds the agent uncached, and the second cached.
	for _, expected := range []string{`"clicks":3,"bots":2,`, `"clicks":6,"bots":4,`} {
		node.Visit(key, chromeAgent, "Sec-Purpose: prefetch;prerender").ExpectStatus(302)
		node.Visit(key, chromeAgent, "Purpose: prefetch").ExpectStatus(302)
		node.Visit(key, chromeAgent).ExpectStatus(302)
		node.Do("GET /v1/links/"+key+"/stats", nil).ExpectStatus(200, expected, `"browsers":{"Chrome":`)
	}
}
