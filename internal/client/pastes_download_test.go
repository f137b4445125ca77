package client

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"terse/internal/testutil"
	"terse/router/routertest"
)

// A responseFault alters a response on its way to the client.
type responseFault func(*http.Response)

// startFaultyProxy returns a client whose first responses, after the server has produced them, pass through faults.
func startFaultyProxy(t *testing.T, server *routertest.Node, faults ...responseFault) *Client {
	target, err := url.Parse(server.URL)
	testutil.RequireNoError(t, err)
	var responseCount atomic.Int32
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ModifyResponse = func(response *http.Response) error {
		if index := int(responseCount.Add(1)) - 1; index < len(faults) {
			faults[index](response)
		}
		return nil
	}
	listener := httptest.NewServer(proxy)
	t.Cleanup(listener.Close)
	api, err := New(listener.URL, server.Token)
	testutil.RequireNoError(t, err)
	return api
}

func truncateAfter(byteCount int64) responseFault {
	return func(response *http.Response) {
		truncated := io.MultiReader(io.LimitReader(response.Body, byteCount), iotest.ErrReader(io.ErrUnexpectedEOF))
		response.Body = struct {
			io.Reader
			io.Closer
		}{truncated, response.Body}
	}
}

func TestRevealPasteResumesAfterLostResponses(t *testing.T) {
	t.Parallel()
	server := routertest.Start(t, routertest.Options{})
	text := strings.Repeat("0123456789a", 50_000)
	unavailable := func(response *http.Response) { response.StatusCode = http.StatusServiceUnavailable }
	for name, faults := range map[string][]responseFault{
		"no response":     {truncateAfter(0)},
		"503 after burn":  {unavailable},
		"truncated twice": {truncateAfter(300_000), truncateAfter(100_000)},
	} {
		pasteURL := strings.TrimSpace(string(server.Do("POST /pastes?burn=1", text).Body))
		api := startFaultyProxy(t, server, faults...)
		var output bytes.Buffer
		if err := api.RevealPaste(t.Context(), &output, pasteURL, ""); err != nil || output.String() != text {
			t.Errorf("%s: RevealPaste returned %d bytes and %v, expected %d bytes", name,
				output.Len(), err, len(text))
		}
		if err := api.RevealPaste(t.Context(), io.Discard, pasteURL, ""); GetStatus(err) != http.StatusGone {
			t.Errorf("%s: a second reveal returned %v, expected 410", name, err)
		}
	}
}

func TestCopyPasteReportsPersistentTruncation(t *testing.T) {
	t.Parallel()
	server := routertest.Start(t, routertest.Options{})
	pasteURL := strings.TrimSpace(string(server.Do("POST /pastes", strings.Repeat("a", 300_000)).Body))
	fault := truncateAfter(100_000)
	err := startFaultyProxy(t, server, fault, fault, fault, fault).CopyPaste(t.Context(), io.Discard, pasteURL)
	if err == nil || !strings.Contains(err.Error(), "truncated after") {
		t.Errorf("CopyPaste returned %v, expected a truncation error", err)
	}
}
