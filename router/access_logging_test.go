package router_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"

	"terse/internal/testutil"
	"terse/router/routertest"
	"terse/shard/storetest"
)

// newAccessLogOptions returns the options of a node with an access log, and a function that reads that log.
func newAccessLogOptions(t *testing.T) (settings options, read func() string) {
	file := filepath.Join(t.TempDir(), "access.log")
	return options{Config: fmt.Sprintf("access_log = %q\ntrusted_proxies = ['127.0.0.1']", file)}, func() string {
		text, err := os.ReadFile(file)
		testutil.RequireNoError(t, err)
		return string(text)
	}
}

func TestAccessLogRecordsRequests(t *testing.T) {
	settings, read := newAccessLogOptions(t)
	node := routertest.Start(t, settings)
	ann := node.AsOwner("ann")
	ann.Shorten(object{"url": exampleURL, "alias": "a"})
	ann.Shorten(object{"url": exampleURL, "alias": "é"})
	node.Visit("a").ExpectStatus(302)
	node.Visit("a?b=c", "X-Forwarded-For: 198.51.100.1, 192.0.2.7").ExpectStatus(302) // from memory
	node.Visit("%C3%A9").ExpectStatus(302)
	node.Visit("a%0A%22forged").ExpectStatus(404)
	expectRawResponse(t, dialNode(t, node, formatClosingRequest("BREW /v1/nothing", "")), "404")
	expectRawResponse(t,
		dialNode(t, node,
			"POST /pastes HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\nContent-Length: 1000000000\r\n\r\n"), "413")
	node.Stop()

	var actual []string
	for text := range strings.Lines(read()) {
		var line struct {
			Time                              time.Time
			Client, Method, Route, Key, Owner string
			Status                            int
		}
		err := json.Unmarshal([]byte(text), &line, json.MatchCaseInsensitiveNames(true))
		if err != nil || line.Time.IsZero() {
			t.Errorf("line %s is invalid or has no time: %v", text, err)
		}
		actual = append(actual,
			fmt.Sprintf("%s %s %s %d %q %q", line.Client, line.Method, line.Route, line.Status, line.Key, line.Owner))
	}
	expected := []string{
		`127.0.0.1 POST /v1/tokens 201 "" "admin"`,
		`127.0.0.1 POST /v1/links 201 "" "ann"`,
		`127.0.0.1 POST /v1/links 201 "" "ann"`,
		`127.0.0.1 GET /{key} 302 "a" ""`,
		`192.0.2.7 GET /{key} 302 "a" ""`,
		`127.0.0.1 GET /{key} 302 "é" ""`,
		`127.0.0.1 GET /{key} 404 "" ""`,
		`127.0.0.1 other unknown 404 "" ""`,
		`127.0.0.1 POST /pastes 413 "" ""`,
	}
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Error(diff)
	}
}

func TestStartRejectsUnwritableAccessLog(t *testing.T) {
	_, err := routertest.TryStart(t, options{Config: "access_log = 'absent/access.log'"})
	if !strings.Contains(fmt.Sprint(err), "access_log: open ") {
		t.Errorf("TryStart returned %v, expected an error that names access_log", err)
	}
}

// secretMarker is part of every secret that TestLogsContainNoSecrets chooses.
const secretMarker = "hushhush"

func TestLogsContainNoSecrets(t *testing.T) {
	settings, readAccessLog := newAccessLogOptions(t)
	store := useFaultyStore(t, &settings)
	log := captureLog(&settings)
	node := routertest.Start(t, settings)
	ann := node.AsOwner("ann")

	session := node.Do("POST /-/session", object{"token": ann.Token}, sameOriginHeader).
		ExpectStatus(204).Header.Get("Set-Cookie")
	session, _, _ = strings.Cut(session, ";")
	_, sessionSecret, _ := strings.Cut(session, "=")
	node.Visit("v1/me", "Cookie: "+session).ExpectStatus(200)
	secrets := []string{secretMarker, node.Token, ann.Token, sessionSecret}

	url := exampleURL + secretMarker + "?key=" + secretMarker
	var paths []string
	for _, link := range []object{
		{"password": secretMarker}, {"visibility": "token"}, {"maxClicks": 100}, {"disabled": true},
	} {
		link["url"] = url
		link["title"] = secretMarker
		key := ann.Shorten(link, "Idempotency-Key: "+secretMarker+fmt.Sprint(len(paths)))
		secrets = append(secrets, key)
		paths = append(paths, key, "v1/links/"+key, "v1/links/"+key+"/stats")
	}
	for _, paste := range []object{{}, {"visibility": "private"}, {"password": secretMarker}, {"burn": true}} {
		paste["text"] = secretMarker
		paste["title"] = secretMarker
		id := ann.Do("POST /pastes", paste, routertest.JSONContentType).ExpectStatus(201).GetField("id")
		secrets = append(secrets, id)
		paths = append(paths, "pastes/"+id, "pastes/"+id+"/view", "paste/"+id)
	}
	paths = append(paths, ann.Shorten(object{
		"url":          url,
		"forwardQuery": true,
	}), secretMarker, "v1/"+secretMarker, "-/oidc/callback")
	sendAllRequests := func() {
		for _, client := range []routertest.Client{ann, node.WithToken(""), node.WithToken(secretMarker)} {
			for _, path := range paths {
				client.Do("GET /"+path+"?code="+secretMarker, nil, "Terse-Password: "+secretMarker, "Referer: "+url,
					"User-Agent: "+secretMarker, "Cookie: a="+secretMarker)
			}
			client.Do("POST /v1/links", object{"url": url, "password": secretMarker})
			client.Do("POST /v1/links", `{"url": `+secretMarker)
			client.Do("POST /pastes?title="+secretMarker, secretMarker, "Terse-Password: "+secretMarker)
			client.Do("GET /v1/links?q="+secretMarker, nil)
		}
	}
	sendAllRequests()
	for _, malformed := range []string{
		secretMarker + "\r\n\r\n",
		"GET /" + secretMarker + " " + secretMarker + "\r\n\r\n",
		"GET /" + secretMarker + "\x01 HTTP/1.1\r\nHost: x\r\n\r\n",
		"GET http://" + secretMarker + ":" + secretMarker + "/ HTTP/1.1\r\nHost: x\r\n\r\n",
		"GET / HTTP/1.1\r\nHost: x:" + secretMarker + "\r\n\r\n",
		"GET / HTTP/1.1\r\nHost: x\r\nAuthorization Bearer " + secretMarker + "\r\n\r\n",
		"GET / HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer " + secretMarker + "\x00\r\n\r\n",
		"POST / HTTP/1.1\r\nHost: x\r\nContent-Length: " + secretMarker + "\r\n\r\n",
		"POST / HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: " + secretMarker + "\r\n\r\n",
		"GET / HTTP/1.1\r\nHost: x\r\nCookie: " + strings.Repeat(secretMarker, 8<<10) + "\r\n\r\n",
		formatClosingRequest(secretMarker+" /", ""),
	} {
		expectRawResponse(t, dialNode(t, node, malformed), "HTTP/1.1 4")
	}
	// An error that is not an outage is logged, with all the context that its callers added.
	// Health checks still pass, since a shard that is marked down would turn these errors into outages.
	store.Inject(storetest.Match{Prefix: "\x00stamp"}, func(_ context.Context, apply func() error) error {
		return apply()
	})
	store.Inject(storetest.Match{}, func(context.Context, func() error) error { return os.ErrInvalid })
	sendAllRequests()
	store.ClearFaults()
	node.Stop()

	logs := log.String() + readAccessLog()
	for _, phrase := range []string{
		"level=DEBUG", "a request failed", `"route":"/pastes/{id}","status":200`, `"route":"/{key}","status":302`,
	} {
		if !strings.Contains(logs, phrase) {
			t.Errorf("the logs do not contain %s", phrase)
		}
	}
	for line := range strings.Lines(logs) {
		for _, secretValue := range secrets {
			if strings.Contains(strings.ToLower(line), strings.ToLower(secretValue)) {
				t.Fatalf("log line contains the secret %q: %s", secretValue, line)
			}
		}
	}
}
