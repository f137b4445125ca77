package bench

import (
	"bytes"
	"errors"
	"net/http"
	"strconv"
)

// These bound the memory that a faulty server can make a connection use.
const (
	maxLineSize = 64 << 10
	maxBodySize = 64 << 20
)

var (
	errMalformed    = errors.New("the response is not HTTP/1.1 with a length or in chunks")
	errOversized    = errors.New("the response is too large")
	errTrailingData = errors.New("unexpected bytes follow the response")
)

type parseState uint8

const (
	stateStatusLine parseState = iota
	stateHeader
	stateBody
	stateChunkSize
	stateChunk
	stateChunkEnd
	stateTrailer
	stateComplete
)

// A response is an incremental parser of one HTTP response. Its buffers are
// reused, so a connection stops allocating after its first few responses.
type response struct {
	status           int
	location         []byte
	body             []byte
	closesConnection bool // the server will close the connection

	// If expectedBody is set, the body of a 200 is compared with it on arrival, and is not stored.
	expectedBody    []byte
	comparedLength  int
	hasBodyMismatch bool

	state       parseState
	partialLine []byte // a line whose newline has not arrived
	chunked     bool
	remaining   int // of the body or the chunk; negative while unknown
}

func (r *response) reset(expectedBody []byte) {
	*r = response{
		location:     r.location[:0],
		body:         r.body[:0],
		partialLine:  r.partialLine[:0],
		expectedBody: expectedBody,
		remaining:    -1,
	}
}

func (r *response) hasExpectedBody() bool {
	return !r.hasBodyMismatch && r.comparedLength == len(r.expectedBody)
}

// parse consumes the next bytes from the connection, and reports whether they complete the response.
func (r *response) parse(data []byte) (isComplete bool, err error) {
	for len(data) > 0 && err == nil {
		switch r.state {
		case stateComplete:
			err = errTrailingData
		case stateBody, stateChunk:
			data, err = r.consumeBody(data)
		default:
			data, err = r.consumeLine(data)
		}
	}
	return r.state == stateComplete, err
}

func (r *response) consumeBody(data []byte) (rest []byte, err error) {
	n := min(len(data), r.remaining)
	switch {
	case r.expectedBody != nil && r.status == http.StatusOK:
		r.hasBodyMismatch = r.hasBodyMismatch || !bytes.HasPrefix(r.expectedBody[r.comparedLength:], data[:n])
		r.comparedLength += n
	case len(r.body)+n > maxBodySize:
		return nil, errOversized
	default:
		r.body = append(r.body, data[:n]...)
	}
	r.remaining -= n
	if r.remaining == 0 {
		r.state = stateComplete
		if r.chunked {
			r.state = stateChunkEnd
		}
	}
	return data[n:], nil
}

func (r *response) consumeLine(data []byte) (rest []byte, err error) {
	line, rest, hasNewline := bytes.Cut(data, []byte("\n"))
	if len(r.partialLine)+len(line) > maxLineSize {
		return nil, errOversized
	}
	if !hasNewline || len(r.partialLine) > 0 {
		r.partialLine = append(r.partialLine, line...)
		if !hasNewline {
			return nil, nil
		}
		line = r.partialLine
		r.partialLine = r.partialLine[:0]
	}
	if len(line) == 0 || line[len(line)-1] != '\r' || !r.parseLine(line[:len(line)-1]) {
		return nil, errMalformed
	}
	return rest, nil
}

func (r *response) parseLine(line []byte) (ok bool) {
	switch r.state {
	case stateStatusLine:
		if len(line) < len("HTTP/1.1 200") || string(line[:7]) != "HTTP/1." {
			return false
		}
		r.state = stateHeader
		r.closesConnection = line[7] == '0' // HTTP/1.0
		r.status, ok = parseNumber(line[9:12], 10)
		return ok
	case stateHeader:
		if len(line) == 0 {
			return r.startBody()
		}
		return r.parseHeader(line)
	case stateChunkSize:
		size, _, _ := bytes.Cut(line, []byte(";"))
		r.state = stateChunk
		r.remaining, ok = parseNumber(size, 16)
		if r.remaining == 0 {
			r.state = stateTrailer
		}
		return ok
	case stateChunkEnd:
		r.state = stateChunkSize
		return len(line) == 0
	default:
		if len(line) == 0 {
			r.state = stateComplete
		}
		return true
	}
}

func (r *response) parseHeader(line []byte) (ok bool) {
	name, value, ok := bytes.Cut(line, []byte(":"))
	value = bytes.TrimSpace(value)
	switch {
	case equalFold(name, "Location"):
		r.location = append(r.location[:0], value...)
	case equalFold(name, "Content-Length"):
		r.remaining, ok = parseNumber(value, 10)
	case equalFold(name, "Transfer-Encoding"):
		r.chunked = equalFold(value, "chunked")
	case equalFold(name, "Connection"):
		r.closesConnection = equalFold(value, "close")
	}
	return ok
}

func (r *response) startBody() (ok bool) {
	switch {
	case r.chunked:
		r.state = stateChunkSize
	case r.remaining > 0:
		r.state = stateBody
	case r.remaining == 0 || r.status == http.StatusNoContent:
		r.state = stateComplete
	default:
		return false
	}
	return true
}

func equalFold(text []byte, word string) bool {
	return len(text) == len(word) && (string(text) == word || bytes.EqualFold(text, []byte(word)))
}

func parseNumber(digits []byte, base int) (int, bool) {
	n, err := strconv.ParseUint(string(digits), base, 31)
	return int(n), err == nil
}
