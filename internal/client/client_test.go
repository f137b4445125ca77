package client

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"terse/internal/testutil"
)

// A stubServer handles each request with its next handler, and repeats the last one.
type stubServer struct {
	*httptest.Server
	mu       sync.Mutex
	requests []string // the URI, idempotency key and body of each
}

func startStubServer(t *testing.T, handlers ...http.HandlerFunc) (*Client, *stubServer) {
	server := &stubServer{}
	server.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		summary := fmt.Sprintf("%s %s %s", r.RequestURI, r.Header.Get("Idempotency-Key"), body)
		server.mu.Lock()
		defer server.mu.Unlock()
		server.requests = append(server.requests, summary)
		handlers[min(len(server.requests), len(handlers))-1](w, r)
	}))
	t.Cleanup(server.Close)
	api, err := New(server.URL, "secret")
	testutil.RequireNoError(t, err)
	return api, server
}

func (s *stubServer) getRequests() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// respondWith takes an optional header as a name and a value.
func respondWith(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if header != nil {
			w.Header().Set(header[0], header[1])
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func abortConnection(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func TestCreateLinkRetriesWithSameIdempotencyKey(t *testing.T) {
	t.Parallel()
	api, server := startStubServer(t,
		abortConnection, respondWith(429, "", "Retry-After", "1"), respondWith(201, `{"key":"k"}`))
	response, err := api.CreateLink(t.Context(), CreateLinkRequest{URL: "u"})
	requests := server.getRequests()
	if err != nil || response.Value.Key != "k" || len(requests) != 3 {
		t.Fatalf("CreateLink = %+v, %v after %q, expected key k after 3 requests", response, err, requests)
	}
	if len(slices.Compact(requests)) != 1 || len(strings.Fields(requests[0])) != 3 {
		t.Errorf("requests = %q, expected the same idempotency key and body in each", server.getRequests())
	}
}

func TestDoReportsFailures(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name             string
		handler          http.HandlerFunc
		expectedMessage  string
		expectedAttempts int
	}{
		{
			"problem document", respondWith(403, `{"title":"Forbidden","detail":"only admins may"}`),
			"only admins may (403 Forbidden)", 1,
		},
		{"throttled", respondWith(429, `{"detail":"slow down"}`), "slow down (429 Too Many Requests)", maxAttempts},
		{
			"long Retry-After", respondWith(429, `{"detail":"slow down"}`, "Retry-After", "3600"),
			"try again in 1h0m0s", 1,
		},
		{"redirect", respondWith(307, "", "Location", "/elsewhere"), "redirects to /elsewhere", 1},
		{"proxy error page", respondWith(502, "<html>"), "may be a proxy", 1},
		{"success without JSON", respondWith(200, "<html>"), "did not respond as a Terse server does:", 1},
		{"aborted connection", abortConnection, "no response from", 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			api, server := startStubServer(t, c.handler)
			_, err := api.CreateToken(t.Context(), CreateTokenRequest{})
			attempts := len(server.getRequests())
			if err == nil || !strings.Contains(err.Error(), c.expectedMessage) || attempts != c.expectedAttempts {
				t.Errorf("CreateToken returned %v after %d attempts, expected %q after %d",
					err, attempts, c.expectedMessage, c.expectedAttempts)
			}
		})
	}
}

func TestDoDoesNotRetryStreamedBody(t *testing.T) {
	api, server := startStubServer(t, respondWith(429, ""))
	request := Request{Method: http.MethodPost, Path: "/", Body: io.MultiReader(strings.NewReader("once"))}
	_, err := Do[any](t.Context(), api, request)
	if GetStatus(err) != http.StatusTooManyRequests || len(server.getRequests()) != 1 {
		t.Errorf("Do returned %v after %q, expected 429 after 1 request", err, server.getRequests())
	}
}

func TestDoSuggestsServeIfConnectionIsRefused(t *testing.T) {
	api, server := startStubServer(t, abortConnection)
	server.Close()
	if _, err := api.GetIdentity(t.Context()); err == nil || !strings.Contains(err.Error(), "terse serve") {
		t.Errorf(`Me returned %v, expected an error containing "terse serve"`, err)
	}
}

func TestLocateKeepsDomainOfShortURL(t *testing.T) {
	api, _ := startStubServer(t,
		respondWith(404, "{}"), respondWith(200, `{"shortUrl":"https://sho.example/a/%C3%A9"}`))
	for _, step := range []struct {
		url      string
		expected Ref // zero for an error
	}{
		{"https://other.example/b", Ref{"b", "other.example"}},
		{"https://SHO.example/a/%C3%A9?fbclid=zz", Ref{"a/é", ""}},
		{"https://other.example/a/é", Ref{"a/é", "other.example"}},
		{"https://sho.example/", Ref{}},
	} {
		actual, err := api.ResolveRef(t.Context(), step.url, "")
		if actual != step.expected || (err != nil) != (actual == Ref{}) {
			t.Errorf("Locate(%q) = %+v, %v, expected %+v", step.url, actual, err, step.expected)
		}
	}
}

func TestNewRejectsInvalidServerOrToken(t *testing.T) {
	for _, c := range []struct{ server, token string }{
		{"sho.example", "t"},
		{"https://u:hunter2@sho.example", "t"},
		{"https://sho.example?", "t"},
		{"https://sho.example", "hunter2\nx"},
	} {
		if _, err := New(c.server, c.token); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("New(%q, %q) returned %v, expected an error without the secret", c.server, c.token, err)
		}
	}
}
