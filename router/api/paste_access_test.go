package api_test

import (
	"bytes"
	"fmt"
	"net/http"
	"path"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"terse/internal/testutil"
	"terse/router/routertest"
)

func TestPasteAccess(t *testing.T) {
	routertest.RunSubtests(t, options{Config: smallPasteConfig}, routertest.Subtests{
		"RangesAndETags":   testPasteRangesAndETags,
		"ViewPage":         testPasteViewPage,
		"BurnAfterReading": testPasteBurnAfterReading,
		"Private":          testPrivatePaste,
		"ListAndTakedown":  testPasteListAndTakedown,
	})
}

func testPasteRangesAndETags(t *testing.T, node *routertest.Node) {
	text := generateRandomBytes(600_000)
	get := "GET " + node.UploadPaste("", text)
	tag := node.Do(get, nil).Header.Get("ETag")
	for requested, part := range map[string][2]int{
		"0-0":           {0, 1},
		"262140-530000": {262_140, 530_001},
		"-5":            {599_995, 600_000},
		"599000-999999": {599_000, 600_000},
	} {
		response := node.Do(get, nil, "Range: bytes="+requested, "If-Range: "+tag).
			ExpectHeader("Content-Range", fmt.Sprintf("bytes %d-%d/600000", part[0], part[1]-1))
		expectPasteText(t, response, http.StatusPartialContent, text[part[0]:part[1]])
	}
	expectPasteText(t, node.Do(get, nil, "Range: bytes=0-1", `If-Range: "other"`), http.StatusOK, text)
	expectPasteText(t, node.Do(get, nil, "Range: bytes=0-1,5-6"), http.StatusOK, text)
	node.Do(get, nil, "Range: bytes=600000-").
		ExpectStatus(http.StatusRequestedRangeNotSatisfiable).ExpectHeader("Content-Range", "bytes */600000")
	node.Do(get, nil, `If-None-Match: "other", W/`+tag).ExpectStatus(http.StatusNotModified)
	node.Do(strings.Replace(get, "GET", "DELETE", 1), nil).ExpectStatus(http.StatusNoContent)
	node.Do(get, nil, "If-None-Match: "+tag).
		ExpectStatus(http.StatusGone, "deleted").ExpectHeader("Cache-Control", "no-store")
}

func testPasteViewPage(t *testing.T, node *routertest.Node) {
	getViewPage := func(query string, text any) routertest.Response {
		return node.WithToken("").Do("GET "+node.UploadPaste(query, text)+"/view", nil, routertest.AcceptHTML)
	}
	page := getViewPage("?title=%3Cb%3E&language=go", "\n<name></pre>").
		ExpectStatus(http.StatusOK, "<title>&lt;b&gt;</title>", ">\n\n&lt;name&gt;&lt;/pre&gt;</pre>")
	if policy := page.Header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") {
		t.Errorf("Content-Security-Policy is %q, expected default-src 'none'", policy)
	}
	getViewPage("", []byte{0x63, 0x61, 0x66, 0xE9, 0x00, 0xFF}).
		ExpectStatus(http.StatusOK, "caf\uFFFD\uFFFD\uFFFD</pre>")
	huge := getViewPage("", strings.Repeat("a", 2<<20)).ExpectStatus(http.StatusOK, "only the first 1.0 MiB")
	const maxPageSize = 1<<20 + 4096 // the truncated text and the markup around it
	if len(huge.Body) > maxPageSize {
		t.Errorf("the page has %d bytes, expected at most %d", len(huge.Body), maxPageSize)
	}
}

func testPasteBurnAfterReading(t *testing.T, node *routertest.Node) {
	address := node.UploadPaste("?burn&title=classified", "classified", "Terse-Password: right")
	visitor := node.WithToken("")
	for _, reader := range []routertest.Client{visitor, node.Client} {
		reader.Do("HEAD "+address, nil).ExpectStatus(http.StatusForbidden).ExpectHeader("ETag", "")
		reader.Do("GET "+address, nil, routertest.AcceptHTML).ExpectStatus(http.StatusSeeOther)
		for _, response := range []routertest.Response{
			reader.Do("GET "+address, nil, "Terse-Password: right").ExpectStatus(http.StatusForbidden, "/reveal"),
			reader.Do("GET "+address+"/view", nil).ExpectStatus(http.StatusOK, "only once", `type="password"`),
			reader.Do("GET "+address+"/reveal", nil).ExpectStatus(http.StatusMethodNotAllowed),
			reader.Do("POST "+address+"/view", "password=wrong").
				ExpectStatus(http.StatusUnauthorized, `type="password"`),
			reader.Do("POST "+address+"/reveal", nil).ExpectStatus(http.StatusUnauthorized),
		} {
			if bytes.Contains(response.Body, []byte("classified")) {
				t.Errorf("the response discloses an unrevealed paste: %s", response.Body)
			}
		}
	}
	var readers atomic.Int32
	var running sync.WaitGroup
	for range 10 {
		running.Go(func() {
			response := visitor.Do("POST "+address+"/reveal", `{"password":"right"}`)
			if string(response.Body) == "classified" {
				readers.Add(1)
			} else {
				response.ExpectStatus(http.StatusGone)
			}
		})
	}
	running.Wait()
	if readers.Load() != 1 {
		t.Errorf("%d readers received the text, expected 1", readers.Load())
	}
	visitor.Do("POST "+node.UploadPaste("?burn=1", "<once>")+"/view", nil).
		ExpectStatus(http.StatusOK, "&lt;once&gt;", "now deleted")
	expectPasteText(t, visitor.Do("POST "+node.UploadPaste("?burn=1", generateRandomBytes(2<<20))+"/view", nil),
		http.StatusOK, generateRandomBytes(2<<20))
}

func testPrivatePaste(t *testing.T, node *routertest.Node) {
	ada, bob := node.AsOwner("ada"), node.AsOwner("bob")
	created := ada.Do("POST /pastes", `{"text":"mine","visibility":"private"}`, routertest.JSONContentType)
	address := "/pastes/" + created.GetField("id")
	expectSameAsAbsent := func() {
		for _, outsider := range []routertest.Client{bob, node.WithToken("")} {
			for _, request := range []string{
				"GET %s", "HEAD %s", "GET %s/view", "POST %s/view", "POST %s/reveal", "DELETE %s",
			} {
				var responses []string
				for _, target := range []string{address, "/pastes/0000000000000000"} {
					response := outsider.Do(fmt.Sprintf(request, target), nil)
					response.Header.Del("Date")
					responses = append(responses, fmt.Sprint(response.Status, response.Header, string(response.Body)))
				}
				if responses[0] != responses[1] {
					t.Errorf("%s distinguishes a private paste from an absent one: %q", request, responses)
				}
			}
		}
	}
	expectSameAsAbsent()
	expectPasteText(t, ada.Do("GET "+address, nil), http.StatusOK, []byte("mine"))
	ada.Do("DELETE "+address, nil).ExpectStatus(http.StatusNoContent)
	ada.Do("GET "+address, nil).ExpectStatus(http.StatusGone)
	expectSameAsAbsent()
}

func testPasteListAndTakedown(t *testing.T, node *routertest.Node) {
	eve := node.AsOwner("eve")
	eve.Do("GET /pastes", nil).ExpectStatus(http.StatusOK, `{"pastes":[]}`)
	node.Do("PATCH /v1/owners/eve", `{"pasteBytes":2000}`).ExpectStatus(http.StatusOK)
	older, newer := eve.UploadPaste("?title=abuse",
		generateRandomBytes(1000)), eve.UploadPaste("", generateRandomBytes(1000))
	eve.Do("POST /pastes", "more").ExpectStatus(http.StatusForbidden, "storage")
	next := eve.Do("GET /pastes?limit=1", nil).ExpectStatus(http.StatusOK, newer).GetField("next")
	last := eve.Do("GET /pastes?limit=1&cursor="+next, nil).ExpectStatus(http.StatusOK, older)
	if last.GetField("next") != "" {
		t.Errorf("the last page has a cursor: %s", last.Body)
	}
	node.Do("DELETE "+older, nil).ExpectStatus(http.StatusNoContent)
	events := node.Do("GET /v1/audit?action=paste", nil).ExpectStatus(http.StatusOK, path.Base(older), "eve").Body
	if bytes.Contains(events, []byte("abuse")) {
		t.Errorf("the audit log contains the title: %s", events)
	}
	eve.UploadPaste("", "more")
	eve.Do("DELETE "+newer, nil).ExpectStatus(http.StatusNoContent)
	eve.Do("DELETE "+newer, nil).ExpectStatus(http.StatusNoContent)
	events = node.Do("GET /v1/audit?action=paste", nil).ExpectStatus(http.StatusOK).Body
	if bytes.Count(events, []byte(`"target":"`+path.Base(newer))) != 1 || bytes.Contains(events, []byte("sha256")) {
		t.Errorf("the audit log is %s, expected the owner's delete once and no checksum", events)
	}
}

func TestPasteExpires(t *testing.T) {
	var clock testutil.Clock
	routertest.EachBackend(t, options{Clock: &clock}, func(_ *testing.T, node *routertest.Node) {
		address := node.UploadPaste("?expiresIn=90m", "soon gone")
		clock.Advance(90 * time.Minute)
		node.Do("GET "+address, nil).ExpectStatus(http.StatusGone, "expired")
		node.Do("GET "+address+"/view", nil, routertest.AcceptHTML).ExpectStatus(http.StatusGone, "<html")
	})
}

func TestRevealRetryGetsSameResponseOnAnotherNode(t *testing.T) {
	startNode, _ := newSingleShardCluster(t)
	first, second := startNode(), startNode()
	tokenField := regexp.MustCompile(`name="retryToken" value="(\w+)"`)
	const readerKey, otherKey = "Idempotency-Key: 0123456789abcdef", "Idempotency-Key: fedcba9876543210"
	for _, text := range [][]byte{[]byte("secret"), generateRandomBytes(2 << 20)} {
		view := first.UploadPaste("?burn&title=t", text) + "/view"
		loadForm := func() string {
			return "retryToken=" + string(tokenField.FindSubmatch(first.Visit(view[1:]).Body)[1])
		}
		readerForm, otherForm := loadForm(), loadForm()
		page := first.WithToken("").Do("POST "+view, readerForm).ExpectStatus(http.StatusOK)
		retry := second.WithToken("").Do("POST "+view, readerForm)
		if !bytes.Equal(retry.Body, page.Body) {
			t.Errorf("the retry got status %d and %.200q, expected %.200q", retry.Status, retry.Body, page.Body)
		}
		second.WithToken("").Do("POST "+view, otherForm).ExpectStatus(http.StatusGone)

		path := first.UploadPaste("?burn&visibility=private", text)
		expectPasteText(t, first.Do("POST "+path+"/reveal", nil, readerKey), http.StatusOK, text)
		expectPasteText(t, second.Do("POST "+path+"/reveal", nil, readerKey), http.StatusOK, text)
		second.Do("POST "+path+"/reveal", nil, otherKey).ExpectStatus(http.StatusGone)
		second.WithToken("").Do("POST "+path+"/reveal", nil, readerKey).ExpectStatus(http.StatusNotFound)
		first.Do("DELETE "+path, nil).ExpectStatus(http.StatusNoContent)
		second.Do("POST "+path+"/reveal", nil, readerKey).ExpectStatus(http.StatusGone)
	}
}

// trailingCharacters include a no-break space, a zero-width space and an ideographic full stop.
var trailingCharacters = []string{".", ").", "%22,", "%20", "%C2%A0", "%E2%80%8B", "%E3%80%82"}

func TestPasteReadsIgnorePunctuationAfterID(t *testing.T) {
	server := routertest.Start(t, options{})
	visitor := server.WithToken("")
	path := server.UploadPaste("", "some text")
	burnPath := server.UploadPaste("?burn", "secret")
	for _, suffix := range trailingCharacters {
		for _, request := range []string{
			"GET " + path + suffix, "GET " + path + suffix + "/view", "POST " + path + suffix + "/reveal",
		} {
			visitor.Do(request, nil).ExpectStatus(http.StatusOK, "some text")
		}
		visitor.Do("GET "+burnPath+suffix, nil, routertest.AcceptHTML).ExpectHeader("Location", burnPath+"/view")
	}
	visitor.Do("GET "+path+".x", nil).ExpectStatus(http.StatusNotFound)
	server.Do("DELETE "+path+".", nil).ExpectStatus(http.StatusNotFound)
}

func TestPasteReadsIgnorePunctuationAfterPath(t *testing.T) {
	server := routertest.Start(t, options{})
	visitor := server.WithToken("")
	path := server.UploadPaste("", "some text")
	for _, suffix := range append([]string{"/", "/."}, trailingCharacters...) {
		for _, request := range []string{
			"GET " + path, "GET " + path + "/view", "POST " + path + "/view", "POST " + path + "/reveal",
		} {
			visitor.Do(request+suffix, nil).ExpectStatus(http.StatusOK, "some text")
		}
	}
	server.Do("GET /pastes/.", nil).ExpectStatus(http.StatusNotFound)
	server.Do("DELETE "+path+"/", nil).ExpectStatus(http.StatusNotFound)
}
