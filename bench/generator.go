package bench

import (
	"bytes"
	"math/rand/v2"
	"strconv"
	"time"
)

const (
	// mixVisitsPerCreate is the ratio of the Mix workload.
	mixVisitsPerCreate = 20
	// In a Campaign, every campaignRepeatInterval-th visit repeats one of the last campaignRepeatWindow links.
	campaignRepeatInterval = 10
	campaignRepeatWindow   = 1000
	// unknownKeyLength makes a collision with a real key negligible. With 8, one in 200 long runs would have one.
	unknownKeyLength = 12
	// maxInlineBodySize is the largest body that is sent in one write with its headers, as real clients do.
	maxInlineBodySize = 64 << 10
)

type operation uint8

const (
	opVisit operation = iota
	opVisitUnknown
	opCreateLink
	opCreateBatch
	opReadPaste
	opCreatePaste
	opListLinks
	opReadStats
)

// An exchange is the current request and response of one connection.
type exchange struct {
	target
	operation     operation
	number        int    // of the link or paste, or of a batch's first link
	head          []byte // sent first
	body          []byte // sent second: jsonBuffer, or a paste's text
	jsonBuffer    []byte // reused between requests
	requestCount  int    // on this connection, including the current request
	isLastRequest bool   // the connection closes after this request
	// dueTime is when the request should have been sent. Its latency counts from then.
	dueTime   time.Duration
	sendTime  time.Duration
	idleSince time.Duration // when the previous request ended
	response  response
}

// A requestGenerator builds a workload's requests and validates their responses, for one thread.
// It does no I/O or timing, and does not allocate per request.
type requestGenerator struct {
	load           Load
	corpus         *Corpus
	random         *rand.Rand
	popularity     zipf
	visitorHeaders []string
	generatedCount int
	scratch        []byte
	created        createdItemBuffer
}

func newRequestGenerator(load Load, corpus *Corpus, seed uint64) *requestGenerator {
	g := &requestGenerator{
		load:           load,
		corpus:         corpus,
		random:         rand.New(rand.NewPCG(seed, 0)),
		popularity:     newZipf(len(corpus.Keys)),
		visitorHeaders: getVisitorHeaders(),
	}
	if !load.Varied {
		g.visitorHeaders = g.visitorHeaders[:1]
	}
	return g
}

// generateRequest writes the next request into x. It returns false if the workload is exhausted.
func (g *requestGenerator) generateRequest(x *exchange) bool {
	g.generatedCount++
	switch g.load.Workload {
	case Zipf:
		g.writeRequest(x, opVisit, g.samplePopularLink())
	case Uniform:
		g.writeRequest(x, opVisit, g.random.IntN(len(g.corpus.Keys)))
	case HotKey:
		g.writeRequest(x, opVisit, 0)
	case Cold, Campaign:
		rank := g.takeNextRank()
		if rank >= len(g.corpus.Keys) {
			return false
		}
		g.writeRequest(x, opVisit, g.corpus.getLinkNumber(rank))
	case Mix:
		if g.generatedCount%(mixVisitsPerCreate+1) == 0 {
			g.writeRequest(x, opCreateLink, g.allocateNumbers(1))
		} else {
			g.writeRequest(x, opVisit, g.samplePopularLink())
		}
	case Unknown:
		g.writeRequest(x, opVisitUnknown, 0)
	case Create:
		g.writeRequest(x, opCreateLink, g.allocateNumbers(1))
	case Batch:
		g.writeRequest(x, opCreateBatch, g.allocateNumbers(g.load.BatchSize))
	case PasteRead:
		g.writeRequest(x, opReadPaste, g.random.IntN(len(g.corpus.Pastes)))
	case PasteCreate:
		g.writeRequest(x, opCreatePaste, g.allocateNumbers(1))
	case List:
		g.writeRequest(x, opListLinks, 0)
	case Stats:
		g.writeRequest(x, opReadStats, g.samplePopularLink())
	}
	return true
}

func (g *requestGenerator) samplePopularLink() int {
	return g.corpus.getLinkNumber(g.popularity.sampleRank(g.random))
}

// takeNextRank returns the next unvisited rank or, periodically in a Campaign, a recently visited one.
func (g *requestGenerator) takeNextRank() int {
	if g.load.Workload == Campaign && g.generatedCount%campaignRepeatInterval == 0 {
		visitedCount := int(g.corpus.nextUnvisitedRank.Load())
		return visitedCount - 1 - g.random.IntN(min(visitedCount, campaignRepeatWindow))
	}
	return int(g.corpus.nextUnvisitedRank.Add(1)) - 1
}

// allocateNumbers returns the first of count consecutive numbers that no link or paste has.
func (g *requestGenerator) allocateNumbers(count int) int {
	return len(g.corpus.Keys) + int(g.corpus.allocatedNumberCount.Add(int64(count))) - count
}

func (g *requestGenerator) writeRequest(x *exchange, op operation, number int) {
	x.operation = op
	x.number = number
	x.head = x.head[:0]
	x.body = nil
	x.response.reset(nil)
	switch op {
	case opVisit:
		x.appendHead("GET /", g.corpus.Keys[number])
	case opVisitUnknown:
		x.appendHead("GET /")
		for range unknownKeyLength {
			x.head = append(x.head, base62[g.random.IntN(len(base62))])
		}
	case opCreateLink:
		x.appendHead("POST /v1/links")
		x.jsonBuffer = g.corpus.appendLinkJSON(x.jsonBuffer[:0], number)
		x.body = x.jsonBuffer
	case opCreateBatch:
		x.appendHead("POST /v1/links/batch")
		x.jsonBuffer = g.corpus.appendBatchJSON(x.jsonBuffer[:0], number, g.load.BatchSize)
		x.body = x.jsonBuffer
	case opReadPaste:
		x.appendHead("GET /pastes/", g.corpus.Pastes[number])
		x.response.reset(g.corpus.GetPasteText(number))
	case opCreatePaste:
		x.appendHead("POST /pastes")
		x.body = g.corpus.GetPasteText(number)
	case opListLinks:
		x.appendHead("GET /v1/links")
	case opReadStats:
		x.appendHead("GET /v1/links/", g.corpus.Keys[number], "/stats")
	}
	g.writeHeaders(x)
	if len(x.body) <= maxInlineBodySize {
		x.head = append(x.head, x.body...)
		x.body = nil
	}
}

func (g *requestGenerator) writeHeaders(x *exchange) {
	x.appendHead(" HTTP/1.1\r\nHost: ", x.host, "\r\n")
	switch x.operation {
	case opVisit, opVisitUnknown:
		x.appendHead(g.visitorHeaders[g.random.IntN(len(g.visitorHeaders))])
		if g.load.WithToken {
			x.appendHead("Authorization: Bearer ", g.corpus.token, "\r\n")
		}
	case opReadPaste:
		x.appendHead("Accept: */*\r\n")
	case opCreatePaste:
		x.appendHead("Authorization: Bearer ", g.corpus.token, "\r\nContent-Type: text/plain\r\n")
	default:
		x.appendHead("Authorization: Bearer ", g.corpus.token, "\r\nContent-Type: application/json\r\n")
	}
	if x.body != nil {
		x.appendHead("Content-Length: ")
		x.head = strconv.AppendInt(x.head, int64(len(x.body)), 10)
		x.appendHead("\r\n")
	}
	if x.isLastRequest {
		x.appendHead("Connection: close\r\n")
	}
	x.appendHead("\r\n")
}

func (x *exchange) appendHead(parts ...string) {
	for _, part := range parts {
		x.head = append(x.head, part...)
	}
}

func (x *exchange) getRequestLine() []byte {
	line, _, _ := bytes.Cut(x.head, []byte(" HTTP/"))
	return line
}
