package linkfile

import (
	"errors"
	"strings"
)

type cell struct {
	// text is trimmed unless the cell was quoted.
	text   string
	quoted bool
}

var (
	errUnclosedQuote = errors.New(`a quote (") opens a cell and is never closed`)
	errStrayQuote    = errors.New(`a quoted cell has a stray quote ("); one that is part of the text must be doubled`)
)

// splitRecord splits record into cells as RFC 4180 does, but also allows padding, and quotes
// inside an unquoted cell. encoding/csv is not used because, after an unclosed quote,
// it cannot return the following rows that it has already consumed.
func splitRecord(record string, delimiter byte, expectedCount int) ([]cell, error) {
	cells := make([]cell, 0, expectedCount)
	for {
		var current cell
		if inside, quoted := strings.CutPrefix(strings.TrimLeft(record, " "), `"`); quoted {
			end := findClosingQuote(inside)
			if end < 0 {
				return nil, errUnclosedQuote
			}
			current = cell{text: strings.ReplaceAll(inside[:end], `""`, `"`), quoted: true}
			record = inside[end+1:]
		}
		end := strings.IndexByte(record, delimiter)
		if end < 0 {
			end = len(record)
		}
		unquotedText := trimSpace(record[:end])
		if !current.quoted {
			current.text = unquotedText
		} else if unquotedText != "" {
			return nil, errStrayQuote
		}
		cells = append(cells, current)
		if end == len(record) {
			return cells, nil
		}
		record = record[end+1:]
	}
}

// findClosingQuote returns the index of the first quote in text that is not doubled, or -1.
func findClosingQuote(text string) int {
	for index := 0; ; index += len(`""`) {
		offset := strings.IndexByte(text[index:], '"')
		if offset < 0 {
			return -1
		}
		index += offset
		if !strings.HasPrefix(text[index+1:], `"`) {
			return index
		}
	}
}

func isQuoted(text string) bool { return len(text) > 1 && text[0] == '"' && text[len(text)-1] == '"' }

// splitIgnoringQuotes splits a line with malformed quoting at every delimiter.
func splitIgnoringQuotes(text string, delimiter byte) []cell {
	var cells []cell
	for part := range strings.SplitSeq(text, string(rune(delimiter))) {
		part = trimSpace(part)
		if isQuoted(part) {
			part = part[1 : len(part)-1]
		}
		cells = append(cells, cell{text: part})
	}
	return cells
}

// appendRecord appends cells to out as one CSV line.
func appendRecord(out []byte, cells []string) []byte {
	for i, text := range cells {
		if i > 0 {
			out = append(out, ',')
		}
		if strings.ContainsAny(text, ",;\t\"\r\n") || trimSpace(text) != text {
			out = append(out, '"')
			out = append(out, strings.ReplaceAll(text, `"`, `""`)...)
			out = append(out, '"')
		} else {
			out = append(out, text...)
		}
	}
	return append(out, '\n')
}
