package web

import (
	"html"
	"regexp"
	"strings"
	"testing"
	"time"
)

// unlimitedTimeout keeps the results independent of the machine's speed.
const unlimitedTimeout = time.Hour

func newUntimedHighlighter() *highlighter {
	h := newHighlighter()
	h.lexTimeout = unlimitedTimeout
	h.waitTimeout = unlimitedTimeout
	return h
}

func TestHighlightingPreservesText(t *testing.T) {
	const text = "# a\r\n<b c=\"é\">if (x) { return 1.5 } // &amp; '\n```go\nfunc\n```"
	spanTags := regexp.MustCompile(`<span class=\w>|</span>`)
	for _, language := range languages {
		spans := lexText(loadLexersByName()[language], text, unlimitedTimeout)
		escaped := spanTags.ReplaceAllString(string(renderCode(text, spans)), "")
		if strings.Contains(escaped, "<") || html.UnescapeString(escaped) != text {
			t.Errorf("%s: rendered %q, expected the escaped input", language, escaped)
		}
	}
}

func TestHighlighterSkipsLargeText(t *testing.T) {
	if newUntimedHighlighter().getSpans("large", "go", strings.Repeat("if ", maxHighlightedSize)) != nil {
		t.Error("a text above maxHighlightedSize was highlighted")
	}
}

func TestHighlighterUsesOnlyCacheWhenBudgetIsExhausted(t *testing.T) {
	h := newUntimedHighlighter()
	h.getSpans("cached", "go", "func")
	h.chargeCPUBudget(time.Minute)
	if spans := h.getSpans("cached", "go", "func"); len(spans) != 1 {
		t.Errorf("the cached text has spans %v, expected one", spans)
	}
	if spans := h.getSpans("uncached", "go", "func"); spans != nil {
		t.Errorf("the uncached text has spans %v, expected none", spans)
	}
}
