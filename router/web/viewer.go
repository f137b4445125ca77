package web

import (
	"bytes"
	"context"
	"encoding/base64"
	"html/template"
	"io"
	"runtime"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"terse/internal/concurrency"
	"terse/internal/paste"
	"terse/internal/problem"
	"terse/internal/units"
)

// A page shows only the start of a longer text, which would make a browser unresponsive.
const (
	// MaxShownSize is the most bytes of a text that a page shows.
	MaxShownSize  = int64(units.MiB)
	maxShownLines = 10_000
)

// maxConcurrentPages bounds the texts that are held in memory. Further requests are throttled.
const maxConcurrentPages = 64

var loadPasteTemplate = newTemplateLoader("paste.html", "head.html")

// A Viewer renders the pages of pastes. A page can be several times the size of
// its text, so fewer are rendered at once than are admitted.
type Viewer struct {
	highlighter *highlighter
	pageSlots   *concurrency.Limiter
	renderSlots *concurrency.Limiter
}

// NewViewer returns the Viewer of one node.
func NewViewer() *Viewer {
	return &Viewer{
		highlighter: newHighlighter(),
		pageSlots:   concurrency.NewLimiter(concurrency.Limits{MaxInFlight: maxConcurrentPages}),
		renderSlots: concurrency.NewLimiter(concurrency.Limits{MaxInFlight: max(runtime.GOMAXPROCS(0)/2, 1)}),
	}
}

// RunWithPageSlot calls servePage, which loads a text and renders it, unless maxConcurrentPages are in progress.
func (v *Viewer) RunWithPageSlot(servePage func() error) error {
	if !v.pageSlots.TryAcquire() {
		err := problem.New(problem.Throttled,
			"too many pastes are being shown at once; the paste's URL without /view still works")
		err.RetryAfter = time.Second
		return err
	}
	defer v.pageSlots.Release()
	return servePage()
}

// pastePage is the data of paste.html.
type pastePage struct {
	paste.Paste
	IsSignedIn           bool
	Code, LineNumbers    template.HTML
	TotalSize, ShownSize units.Size
	// IsExact means that the page's text equals the paste byte for byte.
	IsExact bool
	// RawURL serves the paste's bytes. A revealed paste cannot be fetched again, so it gets a data URL.
	RawURL     template.URL
	IsRevealed bool
}

// Render writes the page of a paste whose text starts with prefix. For a burn
// or password paste, prefix must be the whole text.
func (v *Viewer) Render(w io.Writer, metadata paste.Paste, prefix []byte, isSignedIn bool) error {
	shown, lineCount := truncateLines(prefix)
	text := strings.ReplaceAll(strings.ToValidUTF8(string(shown), "\uFFFD"), "\x00", "\uFFFD")
	page := pastePage{
		Paste:      metadata,
		IsSignedIn: isSignedIn,
		TotalSize:  units.Size(metadata.Size),
		ShownSize:  units.Size(len(shown)),
		RawURL:     template.URL("/pastes/" + metadata.ID),
		IsRevealed: metadata.Burn || metadata.HasPassword,
	}
	var spans []tokenSpan
	if page.ShownSize == page.TotalSize {
		page.IsExact = utf8.Valid(shown) && !bytes.ContainsRune(shown, 0)
		spans = v.highlighter.getSpans(metadata.SHA256, metadata.Language, text)
	}
	// The wait has no timeout, because a burn paste is already deleted.
	if err := v.renderSlots.Acquire(context.Background()); err != nil {
		return err
	}
	defer v.renderSlots.Release()
	page.LineNumbers = renderLineNumbers(lineCount)
	page.Code = renderCode(text, spans)
	if page.IsRevealed {
		page.RawURL = template.URL("data:application/octet-stream;base64," + base64.StdEncoding.EncodeToString(prefix))
	}
	return loadPasteTemplate().Execute(w, page)
}

// truncateLines returns up to maxShownLines lines of text.
func truncateLines(text []byte) (shown []byte, lineCount int) {
	end := 0
	for line := range bytes.Lines(text) {
		end += len(line)
		lineCount++
		if lineCount == maxShownLines {
			break
		}
	}
	return text[:end], lineCount
}

// renderLineNumbers builds a separate column, so that selecting the text
// excludes the numbers. They are not in the tab order.
func renderLineNumbers(lineCount int) template.HTML {
	var output strings.Builder
	for index := range lineCount {
		number := strconv.Itoa(index + 1)
		output.WriteString("<a id=L" + number + " href=#L" + number + " tabindex=-1>" + number + "</a>")
	}
	return template.HTML(output.String())
}

// htmlEscaper also escapes carriage returns, which a browser would convert to line feeds.
var htmlEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "\r", "&#13;")

// renderCode wraps each span in an element. All of text is escaped, whatever the lexer returned.
func renderCode(text string, spans []tokenSpan) template.HTML {
	var output strings.Builder
	output.Grow(len(text) + len("<span class=k></span>")*len(spans))
	writeEscaped := func(part string) { _, _ = htmlEscaper.WriteString(&output, part) } // a Builder cannot fail
	var offset int32
	for _, span := range spans {
		writeEscaped(text[offset:span.start])
		output.WriteString("<span class=" + string(span.class) + ">")
		writeEscaped(text[span.start:span.end])
		output.WriteString("</span>")
		offset = span.end
	}
	writeEscaped(text[offset:])
	return template.HTML(output.String())
}
