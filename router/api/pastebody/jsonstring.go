package pastebody

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"terse/internal/problem"
)

// The lengths of JSON's escape sequences.
const (
	shortEscapeLength   = len(`\n`)
	unicodeEscapeLength = len(`\u00e9`)
	surrogatePairLength = len(`\ud83d\ude00`)
)

// A stringReader streams the contents of a JSON string, and leaves source just
// past the closing quote. It splits the string into segments at character
// boundaries, and decodes each segment with the JSON library.
type stringReader struct {
	source  *bufio.Reader
	quoted  []byte // the current segment, in quotes
	decoded []byte
	unread  []byte // a suffix of decoded
	ended   bool   // the closing quote has been consumed
}

func (s *stringReader) Read(buffer []byte) (int, error) {
	for len(s.unread) == 0 {
		if s.ended {
			return 0, io.EOF
		}
		if err := s.decodeSegment(); err != nil {
			return 0, err
		}
	}
	count := copy(buffer, s.unread)
	s.unread = s.unread[count:]
	return count, nil
}

func (s *stringReader) decodeSegment() error {
	window, err := s.source.Peek(s.source.Size())
	atEOF := errors.Is(err, io.EOF)
	if err != nil && !atEOF {
		return err
	}
	end, isLast := findSegmentEnd(window)
	s.ended = isLast
	if atEOF && !isLast {
		return problem.NewFieldError("text", "the body ends inside the string text")
	}
	s.quoted = append(s.quoted[:0], '"')
	s.quoted = append(s.quoted, window[:end]...)
	s.quoted = append(s.quoted, '"')
	s.decoded, err = jsontext.AppendUnquote(s.decoded[:0], s.quoted)
	if err != nil {
		return problem.NewFieldError("text",
			"text is not a valid JSON string (send other bytes as a raw body): %v", errors.Unwrap(err))
	}
	s.unread = s.decoded
	if isLast {
		end++ // the closing quote
	}
	_, err = s.source.Discard(end)
	return err
}

// findSegmentEnd returns the offset of the closing quote. If window has none, it
// returns an offset near its end that splits no character and no escape sequence.
func findSegmentEnd(window []byte) (end int, isLast bool) {
	quote := -1 // the first quote at or after end, or len(window)
	for {
		if quote < end {
			quote = len(window)
			if index := bytes.IndexByte(window[end:], '"'); index >= 0 {
				quote = end + index
			}
		}
		escape := bytes.IndexByte(window[end:quote], '\\')
		switch {
		case escape < 0 && quote < len(window):
			return quote, true
		case escape < 0:
			return findLastRuneStart(window, end), false
		}
		end += escape
		length := measureEscape(window[end:])
		if end+length > len(window) {
			return end, false
		}
		end += length
	}
}

// findLastRuneStart returns the offset of the last character in window, but at least minOffset.
func findLastRuneStart(window []byte, minOffset int) int {
	offset := max(len(window)-1, minOffset)
	for offset > max(minOffset, len(window)-utf8.UTFMax) && !utf8.RuneStart(window[offset]) {
		offset--
	}
	return offset
}

// measureEscape returns the length of the escape sequence that data starts with.
// data may end within the sequence.
func measureEscape(data []byte) int {
	if len(data) < shortEscapeLength || data[1] != 'u' {
		return shortEscapeLength
	}
	isHighSurrogate := len(data) >= len(`\ud8`) &&
		(data[2] == 'd' || data[2] == 'D') && strings.IndexByte("89abAB", data[3]) >= 0
	escapeMayFollow := len(data) <= unicodeEscapeLength || data[unicodeEscapeLength] == '\\'
	if isHighSurrogate && escapeMayFollow {
		return surrogatePairLength
	}
	return unicodeEscapeLength
}
