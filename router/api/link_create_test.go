package api_test

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	whatwg "github.com/nlnwa/whatwg-url/url"

	"terse/internal/link"
	"terse/internal/testutil"
	"terse/router/routertest"
)

func TestLinkCreation(t *testing.T) {
	routertest.RunSubtests(t, options{}, routertest.Subtests{
		"PreservesDestination": testCreatePreservesDestination,
		"RejectsInvalidBody":   testCreateRejectsInvalidBody,
		"RejectsLoops":         testCreateRejectsLoops,
		"Batch":                testCreateBatch,
		"Idempotency":          testCreateIdempotency,
	})
}

func testCreatePreservesDestination(t *testing.T, node *routertest.Node) {
	long := exampleURL + strings.Repeat("x", 30_000)
	for given, expected := range map[string]string{
		exampleURL + "c%2B%2B.png?k=a%2Bb": "", exampleURL + "s?red+blue": "", exampleURL + "?flag&42=x#top": "",
		"https://example.com:7/x": "", exampleURL + "a%2Fb/https://x//y": "", long: "",
		"  " + exampleURL + "q3 plan.pdf ": exampleURL + "q3%20plan.pdf",
		"https://bücher.example.com/ü":     "https://xn--bcher-kva.example.com/%C3%BC",
		"example.com/docs":                 exampleURL + "docs",
	} {
		if expected == "" {
			expected = given
		}
		key := node.Shorten(object{"url": given})
		if !regexp.MustCompile(`^[0-9A-Za-z]{8}$`).MatchString(key) {
			t.Errorf("the key %q is not 8 base62 characters", key)
		}
		node.Visit(key).ExpectRedirect(expected).ExpectHeader("Cache-Control", "no-store")
		node.Visit(key + "?fbclid=zz").ExpectRedirect(expected)
		node.Do("PATCH /v1/links/"+key, object{"title": "edited"}).ExpectStatus(200)
		node.Visit(key).ExpectRedirect(expected)
	}
	key := node.Shorten(object{"url": exampleURL + "p?a=1#s", "forwardQuery": true})
	for range 2 { // from the store, then from memory
		node.Visit(key + "?My%20Key=2&t=1&t=2").ExpectRedirect(exampleURL + "p?a=1&My%20Key=2&t=1&t=2#s")
	}
}

func testCreateRejectsInvalidBody(_ *testing.T, node *routertest.Node) {
	for body, cause := range map[string]string{
		`{"url": "javascript:alert(1)"}`:                   "javascript",
		`{"url": "mailto:team@example.com"}`:               "links.schemes",
		`{"url": "https://example.com/a\nb"}`:              "control character",
		`{}`:                                               "url is required",
		`{"url": "a.example", "status": 200}`:              "status must be",
		`{"url": "a.example", "expires": "7d"}`:            `\"expires\" is not a field`,
		`{"url": "a.example", "expiresAt": "2030-01-01"}`:  "RFC 3339",
		`{"url": "a.example", "expiresIn": "0s"}`:          "in the future",
		`{"url": "a.example", "tags": "one"}`:              "expected an array",
		`{"url": "a.example", "title": "a\u001bb"}`:        "one line",
		`{"url": "a.example", "domain": "absent.example"}`: "terse domains add absent.example",
		`{"url": "a.example", "url": "b.example"}`:         "duplicate",
		"{\"url\": \"a.example/\xff\"}":                    "UTF-8",
		`{"url": `:                                         "malformed JSON",
		`url=a.example`:                                    "JSON object",
		`{"tags": ` + strings.Repeat("[", 100_000):         "max depth",
	} {
		node.Do("POST /v1/links", body).
			ExpectStatus(400, cause).ExpectHeader("Content-Type", "application/problem+json")
	}
}

func testCreateRejectsLoops(_ *testing.T, node *routertest.Node) {
	node.Do("POST /v1/links", object{"url": node.URL + "/self", "alias": "self"}).ExpectStatus(400, "loop")
	node.Do("POST /v1/links", object{"url": node.URL + "/nothing-yet"}).ExpectStatus(400, "loop")
	first := node.Shorten(object{"url": exampleURL})
	second := node.Shorten(object{"url": node.URL + "/" + first})
	node.Do("PATCH /v1/links/"+first, object{"url": node.URL + "/" + second + "."}).ExpectStatus(400, "loop")
	node.Shorten(object{"url": node.URL + "/pastes/some-id"})
}

func testCreateBatch(t *testing.T, node *routertest.Node) {
	body := `{"links": [{"url": "a.example"}, {"url": 7}, {"url": "b.example", "alias": "in-batch"},
		null, {"url": "data:,x"}, {"url": "c.example"}]}`
	var first, replay batchResponse
	node.Do("POST /v1/links/batch", body, "Idempotency-Key: batch").ExpectStatus(200).Decode(&first)
	node.Do("POST /v1/links/batch", body, "Idempotency-Key: batch").ExpectStatus(200).Decode(&replay)
	var statuses []int
	for i, result := range first.Results {
		statuses = append(statuses, result.Status)
		if again := replay.Results[i]; again.Status != result.Status || again.Link.Key != result.Link.Key {
			t.Errorf("replayed item %d is %+v, expected %+v", i, again, result)
		}
	}
	if expected := []int{201, 400, 201, 400, 400, 201}; !slices.Equal(statuses, expected) {
		t.Fatalf("statuses are %v, expected %v", statuses, expected)
	}
	node.Visit(first.Results[5].Link.Key).ExpectRedirect("https://c.example")
	node.Do("POST /v1/links/batch", `{"links": []}`).ExpectStatus(200, `{"results":[]}`)
	node.Do("POST /v1/links/batch", `{}`).ExpectStatus(400, "array")

	full := object{"links": slices.Repeat([]object{{"url": exampleURL}}, link.MaxBatchSize)}
	user := newRateLimitedOwner(node, "batcher")
	user.Do("POST /v1/links/batch", full).ExpectStatus(200)
	if response := user.Do("POST /v1/links/batch", full).ExpectStatus(429); response.Header.Get("Retry-After") == "" {
		t.Error("the 429 response has no Retry-After header")
	}
}

func testCreateIdempotency(t *testing.T, node *routertest.Node) {
	node.Do("POST /v1/links", object{"url": "not a url"}, "Idempotency-Key: one").ExpectStatus(400)
	body := object{"url": exampleURL, "expiresIn": "1h"}
	keys := make([]string, 10)
	var requests sync.WaitGroup
	for i := range keys {
		requests.Go(func() { keys[i] = node.Shorten(body, "Idempotency-Key: one") })
	}
	requests.Wait()
	keys = slices.Compact(keys)
	if len(keys) != 1 {
		t.Fatalf("concurrent retries created keys %v, expected one key", keys)
	}
	node.Do("POST /v1/links", object{"url": exampleURL + "other"}, "Idempotency-Key: one").ExpectStatus(409)
	if node.AsOwner("carl").Shorten(body, "Idempotency-Key: one") == keys[0] {
		t.Error("two owners share an idempotency key")
	}
	node.Do("DELETE /v1/links/"+keys[0], nil).ExpectStatus(204)
	node.Shorten(body, "Idempotency-Key: one")
	node.Visit(keys[0]).ExpectStatus(410)

	target := node.Shorten(object{"url": exampleURL})
	chained := object{"url": node.URL + "/" + target}
	key := node.Shorten(chained, "Idempotency-Key: chained")
	node.Do("DELETE /v1/links/"+target, nil).ExpectStatus(204)
	node.Do("POST /v1/links", chained, "Idempotency-Key: chained").ExpectStatus(201, key)

	node.Shorten(object{"url": exampleURL, "alias": "taken"})
	suffixed := object{"url": exampleURL, "alias": "taken", "onConflict": "suffix"}
	firstKey := node.Shorten(suffixed, "Idempotency-Key: two")
	replayedKey := node.Shorten(suffixed, "Idempotency-Key: two")
	if firstKey != replayedKey || firstKey == "taken" {
		t.Errorf("keys are %s and %s, expected the same suffixed alias twice", firstKey, replayedKey)
	}
}

func TestCreatePreservesCorpusURLs(t *testing.T) {
	corpus := testutil.ReadCorpus(t, "real-urls.txt")
	node := routertest.Start(t, options{})
	urls := strings.Split(strings.TrimSpace(string(corpus)), "\n")
	encodedCount := 0
	for batch := range slices.Chunk(urls, link.MaxBatchSize) {
		var links []object
		for _, url := range batch {
			links = append(links, object{"url": url})
		}
		var response batchResponse
		node.Do("POST /v1/links/batch", object{"links": links}).ExpectStatus(200).Decode(&response)
		for i, expected := range batch {
			if strings.ContainsFunc(expected, func(r rune) bool { return r > '~' || r == ' ' }) {
				opened, err := whatwg.Parse(expected)
				testutil.RequireNoError(t, err)
				expected = opened.Href(false)
				encodedCount++
			}
			node.Visit(response.Results[i].Link.Key).ExpectRedirect(expected)
		}
	}
	t.Logf("%d of %d URLs were percent-encoded as a browser would; the rest are unchanged", encodedCount, len(urls))
}
