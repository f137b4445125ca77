package linkfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// maxRecordSize bounds the memory for a line, or a row of several lines. A longer line stops the import.
	maxRecordSize = 1 << 20
	// bufferSize is the size of the write buffer and the initial size of the read buffer.
	bufferSize = 64 << 10
)

type line struct {
	number int
	text   string
	// ending is empty for a last line that has none.
	ending string
}

// A lineReader reads numbered lines, and can push lines back.
type lineReader struct {
	scanner   *bufio.Scanner
	lineCount int
	pending   []line
}

func newLineReader(input io.Reader) *lineReader {
	scanner := bufio.NewScanner(transform.NewReader(input, encoding.BOMOverride(transform.Nop)))
	scanner.Buffer(make([]byte, bufferSize), maxRecordSize)
	scanner.Split(splitLines)
	return &lineReader{scanner: scanner}
}

// splitLines keeps each line's ending, which is LF, CRLF or CR.
func splitLines(data []byte, atEOF bool) (int, []byte, error) {
	end := bytes.IndexAny(data, "\r\n") + 1
	switch {
	case end == 0 && atEOF && len(data) > 0:
		end = len(data)
	case end == 0 || data[end-1] == '\r' && end == len(data) && !atEOF:
		return 0, nil, nil
	case bytes.HasPrefix(data[end-1:], []byte("\r\n")):
		end++
	}
	return end, data[:end], nil
}

func (l *lineReader) next() (line, error) {
	if len(l.pending) > 0 {
		first := l.pending[0]
		l.pending = l.pending[1:]
		return first, nil
	}
	scanned := l.scanner.Scan()
	whole := l.scanner.Text()
	text := strings.TrimRight(whole, "\r\n")
	err := l.scanner.Err()
	switch {
	case errors.Is(err, bufio.ErrTooLong):
		return line{}, fmt.Errorf("line %d is longer than the limit of %d MiB", l.lineCount+1, maxRecordSize>>20)
	case err != nil: // the scanned text may be a partial line
		return line{}, fmt.Errorf("reading line %d: %w", l.lineCount+1, err)
	case !scanned:
		return line{}, io.EOF
	}
	l.lineCount++
	return line{number: l.lineCount, text: text, ending: whole[len(text):]}, nil
}

func (l *lineReader) unread(taken []line) { l.pending = slices.Concat(taken, l.pending) }

// peek discards leading blank lines, and returns the non-blank ones among the next lineCount without consuming them.
func (l *lineReader) peek(lineCount int) ([]line, error) {
	var taken, nonBlank []line
	for len(taken) < lineCount {
		next, err := l.next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		if trimSpace(next.text) != "" {
			nonBlank = append(nonBlank, next)
		}
		if len(nonBlank) > 0 {
			taken = append(taken, next)
		}
	}
	l.unread(taken)
	return nonBlank, nil
}

// skipTo drops the peeked lines before number.
func (l *lineReader) skipTo(number int) {
	l.pending = slices.DeleteFunc(l.pending, func(peeked line) bool { return peeked.number < number })
}

// trimSpace removes white space, and the byte order mark that concatenating two files leaves behind.
func trimSpace(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' })
}

var errNotText = errors.New(`this is not UTF-8 text; save the file as "CSV UTF-8", or convert it with iconv`)

// checkText also rejects NUL, which indicates UTF-16 without a byte order mark.
func checkText(text string) error {
	if !utf8.ValidString(text) || strings.IndexByte(text, 0) >= 0 {
		return errNotText
	}
	return nil
}
