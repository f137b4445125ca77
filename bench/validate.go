package bench

import (
	"bytes"
	"net/http"
)

// An outcome is how a request ended.
type outcome uint8

const (
	outcomeCorrect        outcome = iota
	outcomeIncorrect              // a response that the service should not have sent
	outcomeRejected               // 429 or 503, which is valid under overload
	outcomeTransportError         // no response
	outcomeKindCount
)

// validateResponse checks a complete response, and records the click or the create that it acknowledges.
func (g *requestGenerator) validateResponse(x *exchange) outcome {
	status := x.response.status
	switch {
	case status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable:
		return outcomeRejected
	case x.operation == opCreateBatch && status == http.StatusOK:
		return g.validateBatch(x)
	case g.acceptResponse(x):
		return outcomeCorrect
	}
	g.recordUncertainVisit(x)
	return outcomeIncorrect
}

// acceptResponse reports whether the response is correct and, if so, records its effect.
func (g *requestGenerator) acceptResponse(x *exchange) bool {
	status := x.response.status
	body := x.response.body
	switch x.operation {
	case opVisit:
		return g.acceptRedirect(x)
	case opVisitUnknown:
		return status == http.StatusNotFound
	case opCreateLink:
		return status == http.StatusCreated && g.acceptLinks(body, x.number, 1) == 1
	case opReadPaste:
		return status == http.StatusOK && x.response.hasExpectedBody()
	case opCreatePaste:
		id := parsePasteID(body)
		if status != http.StatusCreated || len(id) == 0 {
			return false
		}
		g.created.add(id, x.number)
		return true
	case opListLinks:
		url, _ := findJSONString(body, `"url"`)
		return status == http.StatusOK && bytes.HasPrefix(url, []byte(destinationPrefix))
	case opReadStats:
		return status == http.StatusOK && bytes.Contains(body, []byte(`"clicks"`))
	default:
		return false
	}
}

func (g *requestGenerator) acceptRedirect(x *exchange) bool {
	number := x.number
	if g.corpus.HasConstantDestination {
		number = 0
	}
	if !isRedirect(x.response.status) || !g.isDestination(x.response.location, number) {
		return false
	}
	g.corpus.redirectCounts[x.number].Add(1)
	return true
}

func (g *requestGenerator) validateBatch(x *exchange) outcome {
	body := x.response.body
	if g.acceptLinks(body, x.number, g.load.BatchSize) == g.load.BatchSize {
		return outcomeCorrect
	}
	errorCount := bytes.Count(body, []byte(`"error"`))
	if errorCount > 0 && errorCount+bytes.Count(body, []byte(`"key"`)) == g.load.BatchSize {
		return outcomeRejected
	}
	return outcomeIncorrect
}

// acceptLinks parses the response to count creates, numbered from firstNumber, and returns how many
// links have a key and the expected destination. Rejected creates have no link, so each link is
// matched with the next create that requested its destination.
func (g *requestGenerator) acceptLinks(body []byte, firstNumber, count int) (acceptedCount int) {
	remainingKeys, remainingURLs := body, body
	for number := firstNumber; number < firstNumber+count; number++ {
		url, afterURL := findJSONString(remainingURLs, `"url"`)
		if !g.isDestination(url, number) {
			continue
		}
		key, afterKey := findJSONString(remainingKeys, `"key"`)
		if len(key) > 0 {
			g.created.add(key, number)
			acceptedCount++
		}
		remainingKeys, remainingURLs = afterKey, afterURL
	}
	return acceptedCount
}

// recordUncertainVisit records that the service may have counted a visit that had no correct response.
func (g *requestGenerator) recordUncertainVisit(x *exchange) {
	if x.operation == opVisit {
		g.corpus.mu.Lock()
		defer g.corpus.mu.Unlock()
		g.corpus.uncertainVisitCounts[x.number]++
	}
}

func (g *requestGenerator) isDestination(url []byte, number int) bool {
	g.scratch = g.corpus.AppendDestination(g.scratch[:0], number)
	return bytes.Equal(url, g.scratch)
}

func isRedirect(status int) bool {
	return status == http.StatusFound || status == http.StatusMovedPermanently ||
		status == http.StatusTemporaryRedirect || status == http.StatusPermanentRedirect
}

// findJSONString returns the string value that follows the next occurrence of quotedName.
// A JSON decoder would cost more than the create itself, and no value here contains escapes.
func findJSONString(json []byte, quotedName string) (value, rest []byte) {
	_, rest, _ = bytes.Cut(json, []byte(quotedName))
	_, rest, _ = bytes.Cut(rest, []byte(`"`))
	value, rest, _ = bytes.Cut(rest, []byte(`"`))
	return value, rest
}

// parsePasteID returns the ID in the response to a raw upload.
func parsePasteID(line []byte) []byte {
	_, id, _ := bytes.Cut(bytes.TrimSpace(line), []byte("/pastes/"))
	return id
}

// A createdItemBuffer lists what one thread has created, without allocating a string for each key.
type createdItemBuffer struct {
	keys    []byte // concatenated
	entries []createdItemEntry
}

type createdItemEntry struct{ keyEnd, number int }

func (b *createdItemBuffer) add(key []byte, number int) {
	b.keys = append(b.keys, key...)
	b.entries = append(b.entries, createdItemEntry{keyEnd: len(b.keys), number: number})
}

// flushCreatedItems adds what the thread has created to the corpus.
func (g *requestGenerator) flushCreatedItems() {
	g.corpus.mu.Lock()
	defer g.corpus.mu.Unlock()
	items := &g.corpus.createdLinks
	if g.load.Workload == PasteCreate {
		items = &g.corpus.createdPastes
	}
	keys := string(g.created.keys)
	keyStart := 0
	for _, entry := range g.created.entries {
		*items = append(*items, createdItem{key: keys[keyStart:entry.keyEnd], number: entry.number})
		keyStart = entry.keyEnd
	}
}
