package bench

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"
	"testing"

	"terse/internal/testutil"
)

// parseInChunks describes the response in data, or returns "" if it is invalid or incomplete.
func parseInChunks(data []byte, chunkSize int) string {
	var r response
	r.reset(nil)
	for chunk := range slices.Chunk(data, chunkSize) {
		if _, err := r.parse(chunk); err != nil {
			return ""
		}
	}
	if r.state != stateComplete {
		return ""
	}
	return fmt.Sprintf("%d %q %q %v", r.status, r.location, r.body, r.closesConnection)
}

func FuzzResponseIsIndependentOfReadSize(f *testing.F) {
	f.Add([]byte("HTTP/1.1 302 Found\r\nlocation:  https://example.com/ \r\nContent-Length: 0\r\n\r\n"), uint8(0))
	f.Add([]byte("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2;x\r\nab\r\n0\r\nA: b\r\n\r\n"), uint8(2))
	f.Add([]byte("HTTP/1.0 200 OK\r\nContent-Length: 99999999999\r\n\r\n"), uint8(5))
	f.Fuzz(func(t *testing.T, data []byte, chunkSize uint8) {
		expected := parseInChunks(data, len(data)+1)
		if actual := parseInChunks(data, int(chunkSize)+1); actual != expected {
			t.Errorf("in chunks: %s\nin one read: %s", actual, expected)
		}
	})
}

func FuzzResponseParsesNetHTTPOutput(f *testing.F) {
	f.Add([]byte("text\r\n0\r\n\r\n"), true, true, uint8(0))
	f.Add([]byte("text"), false, false, uint8(200))
	f.Fuzz(func(t *testing.T, body []byte, isChunked, closesConnection bool, chunkSize uint8) {
		sent := http.Response{
			StatusCode:    http.StatusFound,
			ProtoMajor:    1,
			ProtoMinor:    1,
			Header:        http.Header{"Location": {"/x"}},
			Close:         closesConnection,
			Body:          io.NopCloser(bytes.NewReader(body)),
			ContentLength: int64(len(body)),
		}
		if isChunked {
			sent.TransferEncoding = []string{"chunked"}
		}
		var encoded bytes.Buffer
		testutil.RequireNoError(t, sent.Write(&encoded))
		expected := fmt.Sprintf(`302 "/x" %q %v`, body, closesConnection)
		if actual := parseInChunks(encoded.Bytes(), int(chunkSize)+1); actual != expected {
			t.Errorf("parsed %s, expected %s", actual, expected)
		}
	})
}
