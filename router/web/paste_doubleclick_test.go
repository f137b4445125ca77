package web_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"terse/internal/testutil"
	"terse/router/routertest"
)

// The proxy withholds the first reveal's response until the browser abandons it, as a slow network does.
func TestDoubleClickShowsBurnPasteWithoutJavaScript(t *testing.T) {
	browser := newBrowserTab(t, routertest.Options{})
	target, err := url.Parse(browser.URL)
	testutil.RequireNoError(t, err)
	var revealCount atomic.Int32
	revealed := make(chan struct{})
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ModifyResponse = func(response *http.Response) error {
		if response.Request.Method == http.MethodPost && revealCount.Add(1) == 1 {
			close(revealed)
			<-response.Request.Context().Done()
		}
		return nil
	}
	listener := httptest.NewServer(proxy)
	t.Cleanup(listener.Close)
	t.Cleanup(listener.CloseClientConnections)

	pasteURL := strings.TrimSpace(string(browser.Do("POST /pastes?burn", "the secret").Body))
	view := strings.TrimPrefix(pasteURL, browser.URL) + "/view"
	browser.disableScripts()
	browser.navigate(listener.URL + view)
	const getButtonCenter = `(box => [box.x + box.width / 2, box.y + box.height / 2])
		(document.querySelector("button").getBoundingClientRect())`
	position, err := chromedp.Run(browser.ctx, chromedp.Evaluate[[]float64](getButtonCenter))
	testutil.RequireNoError(t, err)
	clickButton := func(clickCount int64) {
		for _, event := range []input.DispatchMouseEventParams{{Type: "mousePressed"}, {Type: "mouseReleased"}} {
			event.X, event.Y = position[0], position[1]
			event.Button = "left"
			event.ClickCount = clickCount
			_, err := chromedp.Call(browser.ctx, input.DispatchMouseEvent, event)
			testutil.RequireNoError(t, err)
		}
	}
	clickButton(1)
	<-revealed
	clickButton(2)
	browser.waitForText("#text", "the secret")
	if count := revealCount.Load(); count != 2 {
		t.Errorf("the browser sent %d reveals, expected 2", count)
	}
	browser.WithToken("").Do("POST "+view, nil).ExpectStatus(http.StatusGone)
}
