package web_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"terse/internal/retry"
	"terse/internal/testutil"
	"terse/router/routertest"
)

const (
	// browserTimeout is generous because it only bounds a test that is going to fail.
	browserTimeout      = time.Minute
	browserPollInterval = 15 * time.Millisecond
)

var stopBrowser = func() {}

func TestMain(m *testing.M) {
	code := m.Run()
	stopBrowser()
	os.Exit(code)
}

// startChromium starts the browser that all tests share. chromedp disables its sandbox only for root.
var startChromium = sync.OnceValues(func() (context.Context, error) {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath("chromium"),
		chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("hide-scrollbars", true),
	)
	allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, cancel := chromedp.NewContext(allocator)
	stopBrowser = func() {
		cancel()
		stopAllocator()
	}
	return ctx, chromedp.Do(ctx)
})

// A browserTab shows the pages of its own node.
type browserTab struct {
	*routertest.Node
	t   testing.TB
	ctx context.Context
}

// newBrowserTab fails the test on any console warning or error, except a failed request with one of expectedStatuses.
func newBrowserTab(t testing.TB, options routertest.Options, expectedStatuses ...int) browserTab {
	if testing.Short() {
		t.Skip("needs Chromium")
	}
	browser, err := startChromium()
	testutil.RequireNoError(t, err)
	node := routertest.Start(t, options)
	ctx, cancel := chromedp.NewContext(browser)
	messages := chromedp.Console(ctx)
	var consoleReader sync.WaitGroup
	consoleReader.Go(func() {
		for message, err := range messages {
			if err != nil || message.Type == chromedp.ConsoleDebug || message.Type == chromedp.ConsoleInfo {
				continue
			}
			isExpected := slices.ContainsFunc(expectedStatuses, func(status int) bool {
				return message.Source == "network" && strings.Contains(message.Text, fmt.Sprint("status of ", status))
			})
			if !isExpected {
				t.Errorf("unexpected console message: %s (%s)", message, message.URL)
			}
		}
	})
	t.Cleanup(func() {
		cancel()
		consoleReader.Wait()
	})
	focus := emulation.SetFocusEmulationEnabledParams{Enabled: true}
	_, err = chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, focus)
	testutil.RequireNoError(t, err)
	return browserTab{Node: node, t: t, ctx: ctx}
}

func (b browserTab) disableScripts() {
	b.t.Helper()
	parameters := emulation.SetScriptExecutionDisabledParams{Value: true}
	_, err := chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, parameters)
	testutil.RequireNoError(b.t, err)
}

func (b browserTab) runActions(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, browserTimeout)
	defer cancel()
	testutil.RequireNoError(b.t, chromedp.Do(ctx, actions...))
}

// navigate takes a URL, or a path on the node.
func (b browserTab) navigate(target string) {
	b.t.Helper()
	if strings.HasPrefix(target, "/") {
		target = b.URL + target
	}
	b.runActions(chromedp.Navigate(target))
}

// waitUntil waits for a JavaScript expression to be truthy, across page loads.
func (b browserTab) waitUntil(format string, args ...any) {
	b.t.Helper()
	expression := fmt.Sprintf(format, args...)
	condition := chromedp.Evaluate[bool](`document.readyState === "complete" && Boolean(` + expression + `)`)
	ctx, cancel := context.WithTimeout(b.ctx, browserTimeout)
	defer cancel()
	err := retry.Poll(ctx, browserPollInterval, func() error {
		isTrue, err := chromedp.Run(b.ctx, condition)
		if err == nil && !isTrue {
			return errors.New("the expression is false")
		}
		return err
	})
	if err != nil {
		pageText := b.evaluate("document.body.innerText")
		b.t.Fatalf("timed out waiting for %s: %v\npage text: %.1500s", expression, err, pageText)
	}
}

// evaluate awaits a JavaScript expression and converts its value to a string.
func (b browserTab) evaluate(expression string) string {
	b.t.Helper()
	action := chromedp.Evaluate[string]("Promise.resolve("+expression+").then(String)", chromedp.EvalAwaitPromise)
	value, err := chromedp.Run(b.ctx, action)
	testutil.RequireNoError(b.t, err)
	return value
}

// waitForText waits for a visible element that matches selector and contains text.
func (b browserTab) waitForText(selector, text string) {
	b.t.Helper()
	b.waitUntil(`[...document.querySelectorAll(%q)].some(e => e.checkVisibility() && e.textContent.includes(%q))`,
		selector, text)
}

// waitForHighlighting reloads a paste's page until it has a highlighted keyword.
// On a busy machine, the first response may not wait for the lexer.
func (b browserTab) waitForHighlighting() {
	b.t.Helper()
	b.waitForText("#text", "")
	testutil.WaitUntil(b.t, "the paste is highlighted", func() bool {
		if b.evaluate(`document.querySelector("#text .k") !== null`) == "true" {
			return true
		}
		b.navigate(b.evaluate("location.pathname"))
		return false
	})
}

func (b browserTab) click(selector string) {
	b.t.Helper()
	b.waitForText(selector, "")
	b.evaluate(fmt.Sprintf(`document.querySelector(%q).click()`, selector))
}

// fillForm takes alternating field names and values.
func (b browserTab) fillForm(formSelector string, namesAndValues ...string) {
	b.t.Helper()
	const setValue = `Object.assign(document.querySelector(%q), {value: %q})
		.dispatchEvent(new Event("input", {bubbles: true}))`
	b.waitForText(formSelector, "")
	for pair := range slices.Chunk(namesAndValues, 2) {
		b.evaluate(fmt.Sprintf(setValue, formSelector+" [name="+pair[0]+"]", pair[1]))
	}
}

func (b browserTab) submitForm(formSelector string, namesAndValues ...string) {
	b.t.Helper()
	b.fillForm(formSelector, namesAndValues...)
	b.click(formSelector + " button:not([type=button])")
}

func (b browserTab) signIn(token string) {
	b.t.Helper()
	b.navigate("/")
	b.submitForm("#signin", "token", token)
	b.waitForText("#sign-out", "")
}

// clickAndReadClipboard returns the text that a button writes to the clipboard.
func (b browserTab) clickAndReadClipboard(selector string) string {
	b.t.Helper()
	b.evaluate(`window.copied = undefined`)
	b.evaluate(`navigator.clipboard.writeText = async (text) => { window.copied = text }`)
	b.click(selector)
	b.waitUntil("window.copied !== undefined")
	return b.evaluate("window.copied")
}

// startDestinationServer returns the URL of a server for links to redirect to.
func startDestinationServer(t testing.TB) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "<!doctype html><h1>Landed on %s</h1>", r.URL.EscapedPath())
	}))
	t.Cleanup(server.Close)
	return server.URL
}
