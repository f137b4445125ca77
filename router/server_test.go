package router_test

import (
	"context"
	"io"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"terse/internal/testutil"
	"terse/router/routertest"
	"terse/shard"
	"terse/shard/storetest"
)

func TestSizeErrorsNameLimit(t *testing.T) {
	node := routertest.Start(t, options{})
	filler := func(length int) string { return strings.Repeat("a", length) }
	node.Shorten(object{"url": exampleURL + filler(32<<10-len(exampleURL))})
	node.Do("POST /v1/links", object{"url": exampleURL + filler(32<<10)}).ExpectStatus(413, "32 KiB")
	node.Do("POST /v1/links", object{"url": exampleURL, "alias": filler(129)}).ExpectStatus(400, "128")
	node.Do("POST /v1/links/batch", object{"links": slices.Repeat([]object{{"url": exampleURL}}, 1001)}).
		ExpectStatus(413, "1,000")
	node.Do("POST /v1/links/batch", object{
		"links": slices.Repeat([]object{{"url": exampleURL, "password": "p"}}, 101),
	}).
		ExpectStatus(413, "100 links with")
	node.Do("POST /v1/links/batch", filler(8<<20+1)).ExpectStatus(413, "8.0 MiB")
	node.Visit("unknown", "Cookie: "+filler(31<<10)).ExpectStatus(404)
	node.Visit("unknown", "Cookie: "+filler(320<<10)).ExpectStatus(431, "32 KiB")
	node.Visit(filler(20_000)).ExpectStatus(404)
	expectRawResponse(t, dialNode(t, node, formatCreateHeaders(1<<30)+filler(8<<10)), "413", "256 KiB")
}

func TestServerRejectsSlowAndMalformedRequests(t *testing.T) {
	t.Parallel()
	node := routertest.Start(t, options{})
	silent := dialNode(t, node, "")
	slow := dialNode(t, node, "GET /x HTTP/1.1\r\nHost: x\r\nSlow: ")
	go func() { // extends the header until the node closes the connection
		for range time.Tick(200 * time.Millisecond) {
			if _, err := slow.Write([]byte("z")); err != nil {
				return
			}
		}
	}()
	expectRawResponse(t, dialNode(t, node, "\x16\x03\x01 nonsense\r\n\r\n"), "400", "not valid HTTP")

	// The body is valid JSON, but one byte shorter than its Content-Length.
	whole := `{"url": "a.example", "alias": "cut"}` + strings.Repeat(" ", 9000)
	cut := dialNode(t, node, formatCreateHeaders(len(whole)+1)+whole)
	_ = cut.(*net.TCPConn).CloseWrite()
	expectRawResponse(t, cut, "400", "truncated after")
	node.Visit("cut").ExpectStatus(404)

	expectRawResponse(t, slow, "408")
	expectRawResponse(t, silent)
	key := node.Shorten(object{"url": exampleURL})
	for range 2 { // from the store, then from memory
		expectRawResponse(t, dialNode(t, node, "GET /"+key+" HTTP/1.0\r\n\r\n"), "302", exampleURL)
	}
}

func TestPanicFailsOnlyItsRequest(t *testing.T) {
	var broken atomic.Bool
	var settings options
	settings.Node.IsBlocked = func([]byte) bool {
		if broken.Load() {
			panic("a secret detail")
		}
		return false
	}
	node := routertest.Start(t, settings)
	key := node.Shorten(object{"url": exampleURL})
	for range 2 { // from the store, then from memory
		broken.Store(true)
		if response := node.Visit(key).ExpectStatus(500); strings.Contains(string(response.Body), "secret") {
			t.Errorf("the response discloses the panic value: %s", response.Body)
		}
		broken.Store(false)
		node.Visit(key).ExpectStatus(302)
	}
}

func TestStoreOutageReturns503(t *testing.T) {
	node, store := startFaultyNode(t)
	cached, cold := node.Shorten(object{"url": exampleURL}), node.Shorten(object{"url": exampleURL})
	node.Visit(cached).ExpectStatus(302)
	store.Fail(storetest.Match{})
	node.Visit(cached).ExpectStatus(302)
	node.Visit(cold).ExpectStatus(503).ExpectHeader("Retry-After", "60")
	node.Visit("unknown", "Accept: text/html").ExpectStatus(503, "<h1>Try again")
	node.Do("POST /v1/links", object{"url": exampleURL}).ExpectStatus(503)
	node.Visit("-/ready").ExpectStatus(200)
	store.ClearFaults()
	testutil.WaitUntil(t, "the node has recovered", func() bool { return node.Visit(cold).Status != 503 })
	node.Do("GET /v1/links/"+cached+"/stats", nil).ExpectStatus(200, `"clicks":2,`)
}

func TestFullDiskReturns507(t *testing.T) {
	node, store := startFaultyNode(t)
	key := node.Shorten(object{"url": exampleURL})
	store.Inject(storetest.Match{Op: storetest.Insert}, func(context.Context, func() error) error {
		return shard.ErrFull
	})
	node.Do("POST /v1/links", object{"url": exampleURL}).ExpectStatus(507, "disk is full")
	node.Visit(key).ExpectStatus(302)
	store.ClearFaults()
}

func TestAPIListenRemovesAPIFromPublicAddress(t *testing.T) {
	node := routertest.Start(t, options{Config: `api_listen = "localhost:0"`})
	key := routertest.NewClient(t, "http://"+node.Server.Config.APIListen,
		node.Token).Shorten(object{"url": exampleURL})
	node.Visit(key).ExpectStatus(302)
	node.Visit("-/ready").ExpectStatus(200)
	node.Do("GET /v1/links/"+key, nil).ExpectStatus(404, "nothing at this path")
	node.Do("GET /-/metrics", nil).ExpectStatus(404)
}

// An idle connection is parked between requests, but must not be parked in the middle of one.
func TestConnectionSurvivesIdlePeriods(t *testing.T) {
	t.Parallel()
	const start, rest = "GET /-/healthy HTTP/1.1\r\n", "Host: x\r\n\r\n"
	connection := dialNode(t, routertest.Start(t, options{}), start+rest)
	const idleTime = 2500 * time.Millisecond // two ticks of the listener, which parks idle connections
	for _, part := range []string{start, rest + start + "Connection: close\r\n" + rest} {
		time.Sleep(idleTime)
		_, err := io.WriteString(connection, part)
		testutil.RequireNoError(t, err)
	}
	responses, err := io.ReadAll(connection)
	if strings.Count(string(responses), "HTTP/1.1 200") != 3 {
		t.Errorf("read %s (%v), expected 3 responses with status 200", responses, err)
	}
}

func TestForwardedHeadersRequireTrustedProxy(t *testing.T) {
	for proxies, expected := range map[string]string{`"127.0.0.0/8"`: "DE", `"192.0.2.1"`: "unknown"} {
		node := routertest.Start(t, options{
			Config: "trusted_proxies = [" + proxies + "]\n[stats]\ncountry_header = \"CF-IPCountry\"",
		})
		key := node.Shorten(object{"url": exampleURL})
		node.Visit(key, "CF-IPCountry: DE", "X-Forwarded-For: 192.0.2.9").ExpectStatus(302)
		node.Do("GET /v1/links/"+key+"/stats", nil).ExpectStatus(200, `"countries":{"`+expected+`":1}`)
	}
}
