package web_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"terse/router/routertest"
)

func TestLinkFormDoubleClickConsumesOneUse(t *testing.T) {
	b := newBrowserTab(t, routertest.Options{}, http.StatusGone)
	var shortURL atomic.Value
	var visitCount atomic.Int64
	firstVisit := make(chan struct{})
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path != "/destination":
			fmt.Fprintf(w, `<!doctype html><a id="short" href="%s">Link</a>`, shortURL.Load())
		case visitCount.Add(1) == 1:
			// A 204 leaves the form on screen, as a slow destination does between two clicks.
			w.WriteHeader(http.StatusNoContent)
			close(firstVisit)
		default:
			fmt.Fprint(w, "<!doctype html><h1>Destination</h1>")
		}
	}))
	t.Cleanup(site.Close)
	key := b.Shorten(map[string]any{"url": site.URL + "/destination", "maxClicks": 1, "status": 307})
	shortURL.Store(b.URL + "/" + key)

	b.navigate(strings.Replace(site.URL, "127.0.0.1", "localhost", 1))
	b.click("#short")
	b.waitForText("button", "Open the link")
	b.click("button")
	select {
	case <-firstVisit:
	case <-time.After(time.Minute):
		t.Fatal("the first click did not reach the destination")
	}
	b.click("button")
	b.waitForText("h1", "Destination")
	b.Do("GET /v1/links/"+key+"/stats", nil).ExpectStatus(http.StatusOK, `"clicks":1,`, `"referrers":{"localhost":1}`)

	b.navigate("/" + key)
	b.waitForText("h1", "No longer here")
}
