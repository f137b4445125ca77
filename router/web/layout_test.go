package web_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"terse/internal/node"
	"terse/internal/testutil"
	"terse/router/routertest"
	"terse/router/web"
	"terse/shard"
)

var (
	screenshotDirectory = flag.String("screenshots", "", "write a screenshot of every page to this `directory`")
	linkCount           = flag.Int("links", 1000, "how many links exist when the list page is measured")
)

// checkLayout checks that the page does not scroll horizontally. With -screenshots,
// it also saves the page at two widths and in both color schemes.
func (b browserTab) checkLayout(name string) {
	b.t.Helper()
	b.waitUntil(`!document.querySelector("[aria-busy]")`)
	b.waitUntil(`document.documentElement.scrollWidth <= innerWidth`)
	if *screenshotDirectory == "" {
		return
	}
	for _, width := range []int64{1100, 390} {
		b.runActions(chromedp.EmulateViewport(width, 760))
		for _, scheme := range []string{"light", "dark"} {
			features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
			parameters := emulation.SetEmulatedMediaParams{Features: features}
			_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, parameters)
			testutil.RequireNoError(b.t, err)
			image, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
			testutil.RequireNoError(b.t, err)
			path := filepath.Join(*screenshotDirectory, fmt.Sprintf("%s-%d-%s.png", name, width, scheme))
			testutil.RequireNoError(b.t, os.WriteFile(path, image, 0o644))
		}
	}
}

func (b browserTab) checkAllPageLayouts(state string) {
	for _, page := range web.Pages {
		b.navigate(page.Path + "?key=launch")
		b.waitForText("main :is(li, .empty)", "")
		b.checkLayout(page.Name + "-" + state)
	}
}

func TestPagesFitNarrowViewport(t *testing.T) {
	var clock testutil.Clock
	options := routertest.Options{Config: `base_url = "https://sho.example"`, Node: node.Options{Now: clock.Now}}
	b := newBrowserTab(t, options, 401, 404, 409)
	b.runActions(chromedp.EmulateViewport(390, 760))
	b.navigate("/")
	b.checkLayout("signin")
	b.signIn(b.Token)
	b.checkAllPageLayouts("empty")

	const destination = "https://example.com" // displayed but never requested
	b.Shorten(object{
		"url":       destination + "/investors/reports/latest/quarterly-results-and-outlook.pdf",
		"password":  "sesame",
		"alias":     "report",
		"expiresIn": "7d",
	})
	b.Shorten(object{"url": destination + "/jobs", "alias": "jobs", "title": "Open roles", "disabled": true})
	b.Shorten(object{"url": destination + "/docs/getting-started", "tags": []string{"docs"}})
	b.Shorten(object{
		"url":   destination + "/blog/introducing-terse",
		"alias": "launch",
		"title": "Launch post",
		"tags":  []string{"blog", "launch"},
	})
	referrers := []string{"news.example", "blog.example", "news.example", "mail.example"}
	clock.Advance(-30 * 24 * time.Hour)
	for daysAgo := 29; daysAgo >= 0; daysAgo-- {
		clock.Advance(24 * time.Hour)
		clickCount := 3 + daysAgo*7%11 + (30-daysAgo)/3 // uneven, and rising
		for i := range clickCount {
			b.Visit("launch", "Referer: https://"+referrers[i%len(referrers)]+"/",
				"User-Agent: Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0")
		}
	}
	source, err := os.ReadFile("viewer.go")
	testutil.RequireNoError(b.t, err)
	codePath := uploadPaste(b.Client, "?title=viewer.go&language=go", source)
	burnPath := uploadPaste(b.Client, "?burn", "once")
	b.AsOwner("ada")
	b.Do("POST /v1/domains", object{"host": "go.example", "owners": []string{"ada"}, "rootUrl": destination}).
		ExpectStatus(201)
	b.Do("PATCH /v1/blocklist/manual", object{"add": []string{"bad.example"}}).ExpectStatus(200)
	b.checkAllPageLayouts("full")

	for name, path := range map[string]string{
		"viewer":   codePath + "/view#L20-L22",
		"burn":     burnPath + "/view",
		"password": "/report",
		"unknown":  "/unknown",
		"api":      "/-/api",
	} {
		b.navigate(path)
		b.checkLayout(name)
	}
	b.navigate("/")
	b.submitForm("#shorten", "url", destination, "alias", "launch")
	b.waitForText(".error", "")
	b.checkLayout("error")
	b.navigate("/")
	b.submitForm("#shorten", "url", destination+"/pricing")
	b.waitForText("#list", "/pricing")
	b.checkLayout("result")
	b.click("[title=Edit]")
	b.checkLayout("edit")

	createLinks(b, destination, 3*linkBatchSize) // enough to keep a throttled move in progress
	shards := append(slices.Clone(b.Server.Config.Shards),
		shard.Spec{Name: "b", Path: t.TempDir()}, shard.Spec{Name: "c", Path: t.TempDir()})
	b.Do("POST /v1/shards/apply", object{"shards": shards, "rate": 1})
	b.navigate(web.ClusterPath)
	b.waitForText("#summary", "3 shards")
	b.checkLayout("move")
	b.navigate("about:blank")
	b.Stop() // before the shard directories are removed
}

// linkBatchSize is the most links that one request may create.
const linkBatchSize = 1000

func createLinks(b browserTab, destination string, count int) {
	batch := object{"links": slices.Repeat([]object{{"url": destination}}, linkBatchSize)}
	for range count / linkBatchSize {
		b.Do("POST /v1/links/batch", batch).ExpectStatus(200)
	}
}

func openFullListPage(t testing.TB) browserTab {
	b := newBrowserTab(t, routertest.Options{})
	createLinks(b, startDestinationServer(t)+"/a/page", *linkCount)
	b.signIn(b.Token)
	b.waitUntil(`document.querySelectorAll("#list li").length === 25`)
	return b
}

func TestListPageSizeIsBounded(t *testing.T) {
	const maxPageSize = 150_000
	b := openFullListPage(t)
	const sumBodySizes = `performance.getEntries().reduce((sum, entry) => sum + (entry.decodedBodySize ?? 0), 0)`
	size, err := strconv.Atoi(b.evaluate(sumBodySizes))
	testutil.RequireNoError(t, err)
	if size > maxPageSize {
		t.Errorf("the page loads %d bytes before compression, expected at most %d", size, maxPageSize)
	}
}

// BenchmarkListPageLoad reports the time from navigation until the rows are painted.
func BenchmarkListPageLoad(b *testing.B) {
	tab := openFullListPage(b)
	var totalMilliseconds float64
	for b.Loop() {
		tab.navigate("/")
		tab.waitUntil(`performance.getEntriesByName("listed").length`)
		milliseconds, err := strconv.ParseFloat(tab.evaluate(`performance.getEntriesByName("listed")[0].startTime`), 64)
		testutil.RequireNoError(b, err)
		totalMilliseconds += milliseconds
	}
	b.ReportMetric(totalMilliseconds/float64(b.N), "ms/paint")
}
