package linkfile

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"
)

// maxRowLines bounds the search for a closing quote. Beyond it, the quote counts as unclosed.
const maxRowLines = 200

// A table reads the rows under a header.
type table struct {
	delimiter byte
	header    []cell
	names     []string // the normalized headings
	// cellIndex is the index of each column's cell, or -1.
	cellIndex [columnCount]int
	layout    layout
	// overridden has the user's column for a cell index, which may be colIgnored.
	overridden map[int]column
	// unmapped has the indexes of the cells that are not imported, and
	// unmappedRestrictions those of them that must stay empty. Both are in ascending order.
	unmapped, unmappedRestrictions []int
	// headerless means that header is implied, and that a row may omit its last cells.
	headerless bool
	// isNative means that the table has Terse's layout, whose text is taken literally.
	isNative bool
	// isEscaped means that the layout prefixes formulas with an apostrophe.
	isEscaped bool
	// tagSeparator is empty if it can be either "|" or ",".
	tagSeparator string
	dates        *dateParser
}

// detectHeader returns the table that starts with header, or nil if that line is not a header.
func detectHeader(header line, dates *dateParser, overrides []override) (*table, error) {
	for _, delimiter := range []byte(delimiters) {
		cells, err := splitRecord(trimBOM(header.text), delimiter, 0)
		if err != nil {
			continue
		}
		t := &table{delimiter: delimiter, header: cells, dates: dates}
		t.mapColumns(overrides)
		containsURL := slices.ContainsFunc(cells, func(c cell) bool { return strings.Contains(c.text, "://") })
		if !t.hasColumn(colURL) || containsURL {
			continue
		}
		t.isNative = t.hasColumn(colKey) && t.names[t.cellIndex[colKey]] == "key"
		switch {
		case slices.Contains(t.names, "shortlink"): // Dub
			t.isEscaped = true
			t.tagSeparator = ","
		case slices.Contains(t.names, "visits"): // Shlink's export
			t.tagSeparator = "|"
		}
		t.isEscaped = t.isEscaped || t.isNative || t.hasColumn(colImportError)
		if err := checkText(header.text); err != nil {
			return nil, err
		}
		return t, t.checkHeader(overrides)
	}
	return nil, nil
}

func trimBOM(text string) string { return strings.TrimPrefix(text, "\ufeff") }

func (t *table) hasColumn(c column) bool { return t.cellIndex[c] >= 0 }

// readRow parses the row that starts at first. found is false for a blank row, a comment or a repeated header.
func (t *table) readRow(first line, rest *lineReader) (row Row, found bool, err error) {
	row.Line = first.number
	text := trimBOM(first.text)
	last := first
	row.cells, row.Err = splitRecord(text, t.delimiter, len(t.header))
	if errors.Is(row.Err, errUnclosedQuote) {
		row.cells, last, err = t.readMultilineRow(first, rest)
		if err != nil {
			return row, false, err
		}
		if row.cells != nil {
			row.Err = nil
		}
	}
	if row.Err != nil {
		row.cells = splitIgnoringQuotes(text, t.delimiter)
		return row, true, nil
	}
	if len(t.header) == 1 && len(row.cells) > 1 { // a list under a heading, whose URLs may have commas
		if cells := splitProbableRow(trimSpace(text)); cells != nil && countFilledCells(cells) > 1 {
			row.cells = cells
			row.Err = fmt.Errorf("%.80q %w", text, errProbableRow)
			return row, true, nil
		}
		if countFilledCells(row.cells) > 1 {
			row.cells = []cell{{text: trimSpace(text)}}
		}
	}
	if countFilledCells(row.cells) == 0 || t.isHeader(row.cells) || t.headerless && strings.HasPrefix(text, "#") {
		return row, false, nil
	}
	row.Err = t.checkRow(row.cells, last)
	if row.Err != nil {
		return row, true, nil
	}
	if err := t.checkUnmappedRestrictions(row.cells); err != nil {
		return row, false, fmt.Errorf("line %d: %w", row.Line, err)
	}
	row.complete = true
	row.Entries, row.Err = t.parseEntries(row.cells)
	return row, true, nil
}

// readMultilineRow completes a row that has a line break in a quoted cell. If the quote is
// never closed properly, it returns no cells and pushes the following lines back.
func (t *table) readMultilineRow(first line, rest *lineReader) (cells []cell, last line, err error) {
	var taken []line
	record := []byte(first.text + first.ending)
	for len(taken) < maxRowLines && len(record) < maxRecordSize {
		next, err := rest.next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, first, err
		}
		taken = append(taken, next)
		if t.looksLikeRow(next.text) {
			break
		}
		record = append(record, next.text...)
		if findClosingQuote(next.text) >= 0 {
			cells, err := splitRecord(string(record), t.delimiter, len(t.header))
			if err == nil {
				return cells, next, nil
			}
			if !errors.Is(err, errUnclosedQuote) {
				break
			}
		}
		record = append(record, next.ending...)
	}
	rest.unread(taken)
	return nil, first, nil
}

// looksLikeRow reports whether a line is a row of its own, rather than the rest of a cell.
func (t *table) looksLikeRow(text string) bool {
	cells, err := splitRecord(text, t.delimiter, len(t.header))
	urlIndex := t.cellIndex[colURL]
	if err != nil || urlIndex >= len(cells) || !urlPrefixPattern.MatchString(cells[urlIndex].text) {
		return false
	}
	// The last line of a multi-line cell that precedes the destination also contains a URL.
	hasClosingQuote := func(c cell) bool { return !c.quoted && strings.HasSuffix(c.text, `"`) }
	endsCell := slices.ContainsFunc(cells[:urlIndex], hasClosingQuote)
	return !endsCell && len(cells) >= countFilledCells(t.header)
}

// countFilledCells returns the number of cells, not counting empty ones at the end.
func countFilledCells(cells []cell) int {
	count := len(cells)
	for count > 0 && trimSpace(cells[count-1].text) == "" {
		count--
	}
	return count
}

func (t *table) isHeader(cells []cell) bool {
	urlIndex := t.cellIndex[colURL]
	return urlIndex < len(cells) &&
		strings.EqualFold(trimSpace(cells[urlIndex].text), trimSpace(t.header[urlIndex].text))
}

// checkRow rejects a row whose cells may be misaligned with their headings. last is the row's last line.
func (t *table) checkRow(cells []cell, last line) error {
	for _, c := range cells {
		if !utf8.ValidString(c.text) {
			return errNotText
		}
	}
	expectedCount := countFilledCells(t.header)
	// Rows may omit trailing cells, except at an unterminated end of file, and in an export or a rejects file.
	requiresAllCells := !t.headerless &&
		(last.ending == "" || t.hasColumn(colHasPassword) || t.hasColumn(colImportError))
	switch {
	case t.headerless && !urlPrefixPattern.MatchString(trimSpace(cells[0].text)):
		return fmt.Errorf("%.80q is not a URL", cells[0].text)
	case countFilledCells(cells) > len(t.header):
		return fmt.Errorf("the row has %d cells and the header %d; put quotes around a cell that contains %q",
			countFilledCells(cells), len(t.header), t.delimiter)
	case len(cells) < expectedCount && requiresAllCells:
		return fmt.Errorf("the row has only %d of %d cells, and may have been cut short", len(cells), expectedCount)
	}
	return nil
}
