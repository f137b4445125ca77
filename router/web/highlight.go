package web

import (
	"cmp"
	"strings"
	"sync"
	"time"

	"github.com/alecthomas/chroma/v2"
	"github.com/alecthomas/chroma/v2/lexers"
	"github.com/maypok86/otter/v2"
	"golang.org/x/time/rate"

	"terse/internal/concurrency"
	"terse/internal/localcache"
	"terse/internal/units"
)

const (
	// maxHighlightedSize is the size above which a text is shown without highlighting.
	maxHighlightedSize = int(128 * units.KiB)
	// defaultLexTimeout bounds the work on one text. The rest of it is not highlighted.
	defaultLexTimeout = 400 * time.Millisecond
	// defaultLexWaitTimeout is how long a page waits for the lexer before it is shown without highlighting.
	defaultLexWaitTimeout = time.Second
	// lexCPUShare is the share of one core that lexing may use on average, in bursts of up to lexCPUBurst.
	lexCPUShare = 0.1
	lexCPUBurst = 2 * time.Second
	// maxCachedSpans bounds the cache to about 5 MB, at 12 bytes per span.
	maxCachedSpans = 400_000
	// cacheEntryOverhead is the fixed memory cost of a cache entry, in spans.
	cacheEntryOverhead = 20
)

// languages are a subset of chroma's, because each lexer stays in memory once it is used.
var languages = []string{
	"bash", "c", "c#", "c++", "clojure", "css", "dart", "diff", "docker", "elixir", "erlang", "go", "graphql",
	"haskell", "html", "ini", "java", "javascript", "json", "kotlin", "lua", "makefile", "markdown", "nginx", "nix",
	"ocaml", "perl", "php", "powershell", "protobuf", "python", "r", "ruby", "rust", "scala", "sql", "swift",
	"terraform", "toml", "typescript", "xml", "yaml", "zig",
}

// loadLexersByName maps names, aliases and file extensions to lexers. They have
// their own registry, which also limits the lexers that a Markdown code block can load.
var loadLexersByName = sync.OnceValue(func() map[string]chroma.Lexer {
	registry := chroma.NewLexerRegistry()
	lexersByName := map[string]chroma.Lexer{}
	for _, name := range languages {
		lexer := registry.Register(lexers.Get(name))
		for _, alias := range append([]string{name}, lexer.Config().Aliases...) {
			lexersByName[alias] = lexer
		}
		for _, pattern := range lexer.Config().Filenames {
			if extension, ok := strings.CutPrefix(pattern, "*."); ok && lexersByName[extension] == nil {
				lexersByName[extension] = lexer
			}
		}
	}
	return lexersByName
})

// A tokenSpan assigns a CSS class to the bytes [start, end) of a text.
type tokenSpan struct {
	start, end int32
	class      rune
}

// A highlighter serves anonymous requests, so its CPU use is bounded: it lexes
// one text at a time, within a budget, and caches the result. A text that
// exceeds a limit is shown without highlighting. The cache holds offsets and
// never text, so that nothing readable outlives a deleted paste.
type highlighter struct {
	cache       localcache.Cache[highlightKey, []tokenSpan]
	lexerSlot   *concurrency.Limiter
	cpuBudget   *rate.Limiter // in microseconds
	lexTimeout  time.Duration
	waitTimeout time.Duration
}

type highlightKey struct {
	textHash string
	lexer    chroma.Lexer
}

func newHighlighter() *highlighter {
	return &highlighter{
		cache: otter.Must(&otter.Options[highlightKey, []tokenSpan]{
			MaximumWeight: maxCachedSpans,
			Weigher: func(_ highlightKey, spans []tokenSpan) uint32 {
				return uint32(cap(spans) + cacheEntryOverhead)
			},
		}),
		lexerSlot:   concurrency.NewLimiter(concurrency.Limits{MaxInFlight: 1}),
		cpuBudget:   rate.NewLimiter(lexCPUShare*1e6, int(lexCPUBurst.Microseconds())),
		lexTimeout:  defaultLexTimeout,
		waitTimeout: defaultLexWaitTimeout,
	}
}

// getSpans returns the spans of text in order, or nil if it is not highlighted.
func (h *highlighter) getSpans(textHash, language, text string) []tokenSpan {
	if language == "" || len(text) > maxHighlightedSize {
		return nil
	}
	key := highlightKey{textHash: textHash, lexer: loadLexersByName()[strings.ToLower(language)]}
	if spans, found := h.cache.GetIfPresent(key); found {
		return spans
	}
	if key.lexer == nil || h.cpuBudget.Tokens() <= 0 || !h.lexerSlot.TryAcquire() {
		return nil
	}
	// A lexer cannot be interrupted within a token, so it runs in a goroutine that the page can abandon.
	result := make(chan []tokenSpan, 1)
	go func() {
		startTime := time.Now()
		spans := lexText(key.lexer, text, h.lexTimeout)
		h.cache.Set(key, spans)
		h.chargeCPUBudget(time.Since(startTime))
		h.lexerSlot.Release()
		result <- spans
	}()
	select {
	case spans := <-result:
		return spans
	case <-time.After(h.waitTimeout):
		return nil
	}
}

// chargeCPUBudget reserves in parts, because a rate.Limiter ignores a reservation above its burst.
func (h *highlighter) chargeCPUBudget(elapsed time.Duration) {
	for remaining := elapsed; remaining > 0; remaining -= lexCPUBurst {
		h.cpuBudget.ReserveN(time.Now(), int(min(remaining, lexCPUBurst).Microseconds()))
	}
}

// lexText stops after timeout, or at the first token that does not match text.
func lexText(lexer chroma.Lexer, text string, timeout time.Duration) (spans []tokenSpan) {
	defer func() { _ = recover() }() // chroma's iterators report errors by panicking
	nextToken, err := lexer.Tokenise(&chroma.TokeniseOptions{State: "root"}, text)
	if err != nil {
		return nil
	}
	deadline := time.Now().Add(timeout)
	offset := 0
	for offset < len(text) && time.Now().Before(deadline) {
		token := nextToken()
		end := min(offset+len(token.Value), len(text)) // some lexers append a final newline
		if token == chroma.EOF || !strings.HasPrefix(token.Value, text[offset:end]) {
			break
		}
		span := tokenSpan{start: int32(offset), end: int32(end), class: getTokenClass(token.Type)}
		last := len(spans) - 1
		if last >= 0 && spans[last].end == span.start && spans[last].class == span.class {
			spans[last].end = span.end
		} else if span.class != 0 && end > offset {
			spans = append(spans, span)
		}
		offset = end
	}
	return spans
}

// tokenClasses are the one-letter classes of style.css.
var tokenClasses = map[chroma.TokenType]rune{
	chroma.Keyword: 'k', chroma.OperatorWord: 'k', chroma.CommentPreproc: 'k', chroma.NameDecorator: 'k',
	chroma.KeywordType: 't', chroma.NameBuiltin: 't', chroma.NameClass: 't', chroma.NameTag: 't',
	chroma.NameVariable: 't',
	chroma.NameFunction: 'f', chroma.NameAttribute: 'f', chroma.GenericHeading: 'f', chroma.GenericSubheading: 'f',
	chroma.Literal: 'n', chroma.KeywordConstant: 'n', chroma.NameConstant: 'n',
	chroma.LiteralString: 's', chroma.GenericInserted: 's', chroma.GenericDeleted: 'd', chroma.Comment: 'c',
}

// getTokenClass returns 0 for a token that keeps the default color.
func getTokenClass(tokenType chroma.TokenType) rune {
	return cmp.Or(tokenClasses[tokenType], tokenClasses[tokenType.SubCategory()], tokenClasses[tokenType.Category()])
}
