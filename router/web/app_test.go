package web_test

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"terse/internal/testutil"
	"terse/router/routertest"
)

type object = map[string]any

// uploadPaste returns the path of the new paste.
func uploadPaste(client routertest.Client, query string, text any) string {
	response := client.Do("POST /pastes"+query, text, "Accept: application/json").ExpectStatus(201)
	return "/pastes/" + response.GetField("id")
}

func TestLinkLifecycle(t *testing.T) {
	b := newBrowserTab(t, routertest.Options{}, 400, 401, 410)
	destination := startDestinationServer(t)
	b.navigate("/")
	b.submitForm("#signin", "token", "wrong")
	b.waitForText("[name=token] + .error", "not known")
	b.signIn(b.AsOwner("ada").Token)
	b.waitForText("#empty", "No links yet")
	b.waitUntil(`document.cookie === ""`)

	b.submitForm("#shorten", "url", destination+"/one", "alias", "docs.", "title", "Kept")
	b.waitForText("[name=alias] + .error", "Alias")
	b.waitUntil(`document.activeElement.name === "alias" && document.forms.shorten.elements.title.value === "Kept"`)
	b.fillForm("#shorten", "alias", "a/地図")
	b.runActions(chromedp.KeyEvent("\r"))
	b.waitUntil(`document.querySelector("#result img")?.naturalWidth`)
	shortURL := b.clickAndReadClipboard("#result .primary")

	b.navigate(shortURL)
	b.waitForText("h1", "Landed on /one")
	b.navigate("/")
	b.waitForText(".clicks", "1 click")
	b.click(".clicks")
	b.waitForText(`.column[data-clicks="1"]`, "")
	b.waitForText("#breakdowns", "Linux")

	b.click("[title=Edit]")
	b.submitForm("#edit", "url", destination+"/two", "password", "sesame")
	b.waitForText("#list", "/two")
	b.navigate(shortURL)
	b.submitForm("form", "password", "sesame")
	b.waitForText("h1", "Landed on /two")

	b.navigate("/")
	b.click("[title=Delete]")
	b.submitForm("#confirm")
	b.waitForText("#empty", "No links yet")
	b.navigate(shortURL)
	b.waitForText("main", "This link was deleted")

	b.navigate("/")
	b.click("#sign-out")
	b.waitForText("#signin", "")
}

func TestFormShowsValidationErrors(t *testing.T) {
	b := newBrowserTab(t, routertest.Options{}, 400, 401)
	destination := startDestinationServer(t)
	b.signIn(b.Token)
	b.submitForm("#shorten", "url", destination, "maxClicks", "0")
	b.waitUntil(`document.activeElement.name === "maxClicks"`)
	b.submitForm("#shorten", "url", "http://[", "maxClicks", "")
	b.waitForText("[name=url] + .error", "The URL ")
	b.fillForm("#shorten", "url", destination)
	b.waitUntil(`!document.querySelector(".error, [aria-invalid]")`)

	b.evaluate(`fetch("/-/session", {method: "DELETE"})`)
	b.submitForm("#shorten")
	b.waitForText(".error", "Your session has ended")
}

func TestListPreservesKeyboardFocus(t *testing.T) {
	b := newBrowserTab(t, routertest.Options{})
	destination := startDestinationServer(t)
	for range 26 {
		b.Shorten(object{"url": destination})
	}
	b.signIn(b.Token)
	pressEnterOn := func(selector string) {
		b.waitForText(selector, "")
		b.evaluate(`document.querySelector("` + selector + `").focus()`)
		b.runActions(chromedp.KeyEvent("\r"))
	}
	pressEnterOn("#more")
	b.waitUntil(`document.activeElement.matches("#list li:nth-child(26)")`)
	pressEnterOn("[title=Delete]")
	b.runActions(chromedp.KeyEvent("\t\r"))
	b.waitUntil(`document.activeElement.id === "list" && document.activeElement.childElementCount === 25`)
}

func TestListFiltersAndPaginates(t *testing.T) {
	b := newBrowserTab(t, routertest.Options{})
	destination := startDestinationServer(t)
	oneTimeKey := b.Shorten(object{"url": destination, "tags": []string{"rare"}, "maxClicks": 1})
	for range 29 {
		b.Shorten(object{"url": destination})
	}
	invitationURL, err := b.Server.CreateInvitationURL(t.Context(), b.Token)
	testutil.RequireNoError(t, err)
	b.navigate(invitationURL)
	b.waitUntil(`document.querySelectorAll("#list li").length === 25 && !location.hash`)
	b.click("#more")
	b.waitUntil(`document.querySelectorAll("#list li").length === 30 && document.querySelector("#more").hidden`)
	b.fillForm("#filter", "tag", "rare")
	b.waitUntil(`document.querySelectorAll("#list li").length === 1 && location.search === "?tag=rare"`)
	b.click(".clicks")
	b.waitForText("#totals", "All clicks0")
	b.Visit(oneTimeKey).ExpectRedirect(destination) // showing the link in the app did not consume its use
}

func TestPasteEditorCreatesHighlightedPaste(t *testing.T) {
	b := newBrowserTab(t, routertest.Options{})
	b.signIn(b.Token)
	b.navigate("/-/pastes")
	b.submitForm("#editor", "text", "if true; then\r\n\techo '<name>'\r\nfi",
		"language", "sh", "visibility", "private")
	b.click("#result a")
	b.waitForHighlighting()
	b.waitForText("#text .k", "then")
	const script = "if true; then\n\techo '<name>'\nfi"
	stored := b.Do("GET "+strings.TrimSuffix(b.evaluate("location.pathname"), "/view"), nil).Body
	if copied := b.clickAndReadClipboard("#copy"); copied != script || string(stored) != script {
		t.Errorf("copied %q, stored %q, expected %q", copied, stored, script)
	}
	b.click("#L2")
	b.waitForText(":target", "2")
}

func TestBurnPasteWithPasswordIsShownOnce(t *testing.T) {
	b := newBrowserTab(t, routertest.Options{}, 401, 410)
	b.signIn(b.Token)
	b.navigate("/-/pastes")
	b.click("[name=burn]")
	b.submitForm("#editor", "text", "only once", "password", "sésame")
	b.waitForText("#list", "Burns after reading")
	viewURL := b.clickAndReadClipboard("#result .primary")
	b.navigate(viewURL)
	b.submitForm("form", "password", "wrong")
	b.waitForText("h1", "Password needed")
	b.submitForm("form", "password", "sésame")
	b.waitForText("#text", "only once")
	b.navigate(viewURL)
	b.waitForText("main", "could be read once")
}

func TestPasteEditorUploadsBinaryFile(t *testing.T) {
	b := newBrowserTab(t, routertest.Options{})
	b.signIn(b.Token)
	const binary = "caf\xe9\x00\xff\r\n"
	file := filepath.Join(t.TempDir(), "bytes.bin")
	testutil.RequireNoError(t, os.WriteFile(file, []byte(binary), 0o600))
	b.navigate("/-/pastes")
	b.runActions(chromedp.SetUploadFiles(chromedp.CSS("#file"), []string{file}))
	b.waitForText("#attached", "bytes.bin")
	b.submitForm("#editor", "password", "地図")
	pastePath := strings.TrimSuffix(strings.TrimPrefix(b.clickAndReadClipboard("#result .primary"), b.URL), "/view")
	b.Do("POST "+pastePath+"/reveal", object{"password": "地図"}).ExpectStatus(200, binary)
}

func TestPastePageCopiesExactText(t *testing.T) {
	b := newBrowserTab(t, routertest.Options{})
	for text, expected := range map[string]string{
		"<name>":          "<name>",
		"\na\r\nb\rc\n":   "\na\r\nb\rc\n",
		"caf\xe9\x00\xff": "caf\uFFFD\x00\uFFFD",
	} {
		b.navigate(uploadPaste(b.Client, "?language=html", text) + "/view")
		if copied := b.clickAndReadClipboard("#copy"); copied != expected {
			t.Errorf("%q is copied as %q, expected %q", text, copied, expected)
		}
	}
}

func TestPastePageTruncatesLargeText(t *testing.T) {
	b := newBrowserTab(t, routertest.Options{})
	text := strings.Repeat("var x = 1 // fifteen and sixteen\n", 1<<20)[:32<<20]
	b.navigate(uploadPaste(b.Client, "?language=go", text) + "/view")
	b.waitForText(".banner", "only the first")
	b.waitUntil(`document.querySelectorAll(".numbers a").length === 10000 && !document.querySelector("#text span")`)
}

func TestPastePageWorksWithoutJavaScript(t *testing.T) {
	b := newBrowserTab(t, routertest.Options{})
	b.disableScripts()
	viewPath := uploadPaste(b.Client, "?language=go", "package main") + "/view"
	testutil.WaitUntil(t, "the paste is highlighted", func() bool {
		return strings.Contains(string(b.Do("GET "+viewPath, nil).Body), "<span class=k>")
	})
	b.navigate(viewPath)
	b.waitUntil(`document.querySelector("#text .k").textContent === "package"`)
	b.waitUntil(`document.querySelector("#copy").hidden`)
}

func TestPagesEscapeMarkup(t *testing.T) {
	const markup = `"'></title></pre><i id=live>x</i>`
	b := newBrowserTab(t, routertest.Options{}, 400, 410)
	destination := startDestinationServer(t)
	expectEscaped := func(selector string) {
		t.Helper()
		b.waitForText(selector, markup)
		b.waitUntil(`!document.querySelector("#live")`)
	}
	b.signIn(b.Token)
	b.submitForm("#shorten", "url", destination+"/?"+markup, "title", markup, "tags", markup, "alias", "m")
	expectEscaped("#list bdi")
	expectEscaped("#list .tag")
	b.Visit("m", "Referer: "+destination+"/"+markup).ExpectStatus(302)
	b.click(".clicks")
	b.waitForText("#totals", "All clicks1")
	expectEscaped("#list")
	b.click("[title=Edit]")
	b.submitForm("#edit", "title", markup+"!")
	b.waitForText("#list", markup+"!")
	b.navigate("/-/audit")
	b.click("summary")
	b.waitForText("ins", "<i id=live>")
	b.navigate("/?q=" + url.QueryEscape(markup))
	expectEscaped("#list")

	b.navigate("/-/pastes")
	b.submitForm("#editor", "title", markup, "text", markup, "language", "html")
	expectEscaped("#list")
	b.click("#list a")
	expectEscaped("#text")
	expectEscaped("h1")

	b.navigate("/-/tokens")
	b.click("#add")
	b.submitForm("#edit", "owner", "ada", "name", markup)
	expectEscaped("#list")
	ada := b.WithToken(b.clickAndReadClipboard("#result .primary"))
	ada.Do("GET /v1/me", nil).ExpectStatus(200, "ada")
	b.click("[title=Revoke]")
	b.submitForm("#confirm")
	b.waitUntil(`!document.querySelector("dialog[open]")`)
	ada.Do("GET /v1/me", nil).ExpectStatus(401)

	b.navigate("/-/domains")
	b.click("#add")
	b.submitForm("#edit", "host", markup)
	b.waitForText("[name=host] + .error", "")
	b.submitForm("#edit", "host", "go.example", "owners", "*")
	b.waitForText("#list", "go.example")

	b.navigate("/-/blocklist")
	b.click("#add")
	b.submitForm("#edit", "add", "127.0.0.1")
	b.waitForText("#list", "1 host")
	b.navigate("/m")
	b.waitForText("h1", "Blocked")

	b.navigate("/-/cluster")
	b.waitForText("#shards", "100%")
	b.waitForText("#nodes", "Reporting")
}
