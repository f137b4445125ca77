// Package linkfile reads links from the exports of other shorteners, spreadsheets
// and hand-written files, and writes Terse's own export. Reading and writing are
// streamed, so memory use does not depend on the size of a file.
package linkfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"terse/internal/link/transfer"
)

// Options resolve what a file leaves ambiguous.
type Options struct {
	// Zone applies to times that have no zone. The default is UTC.
	Zone      *time.Location
	DateOrder DateOrder
	// Columns are FIELD=HEADING pairs, which replace the detected mapping of a table.
	Columns []string
	// IgnoredColumns are headings that are not imported, even if they suggest a restriction.
	IgnoredColumns []string
	Headerless     HeaderlessLayout
	// Note, if set, is called once for each assumption or omission of the reader.
	Note func(string)
}

// A Row is one record of a file.
type Row struct {
	// Line is the number of the row's first line, from 1.
	Line int
	// Entries has one link for each of the row's keys, unless Err is set.
	Entries []transfer.Entry
	Err     error

	cells []cell
	// complete means that any cells missing at the end of a table's row are known to be empty.
	complete bool
}

// Size returns the total length of the row's cells in bytes.
func (r Row) Size() (size int) {
	for _, c := range r.cells {
		size += len(c.text)
	}
	return size
}

// A Reader reads a table with a header, JSON Lines, or a list of URLs.
type Reader struct {
	lines *lineReader
	dates dateParser
	// table is nil for the formats that have one link on each line.
	table  *table
	isJSON bool
	// headerless is the user's choice, if any.
	headerless HeaderlessLayout
}

// maxHeaderSearchLines is the number of lines searched for a header, which titles and notes may precede.
const maxHeaderSearchLines = 50

// NewReader detects the format of input from its first lines.
func NewReader(input io.Reader, options Options) (*Reader, error) {
	if options.Note == nil {
		options.Note = func(string) {}
	}
	overrides, err := parseOverrides(options)
	if err != nil {
		return nil, err
	}
	r := &Reader{lines: newLineReader(input), headerless: options.Headerless}
	r.dates = dateParser{zone: cmp.Or(options.Zone, time.UTC), order: options.DateOrder}
	if options.Zone == nil {
		r.dates.note = options.Note
	}
	start, err := r.lines.peek(maxHeaderSearchLines)
	switch {
	case err != nil:
		return nil, err
	case len(start) == 0:
		return nil, errors.New("the file is empty")
	case strings.HasPrefix(strings.TrimSpace(start[0].text), "{"):
		r.isJSON = true
		if len(overrides) > 0 {
			return nil, errors.New("--column and --ignore-column apply to tables; rename or remove JSON fields with jq")
		}
		return r, nil
	}
	return r, r.detectTable(start, overrides, options.Note)
}

// detectTable sets r.table, unless the file is a list of URLs.
func (r *Reader) detectTable(start []line, overrides []override, note func(string)) (err error) {
	for _, candidate := range start {
		r.table, err = detectHeader(candidate, &r.dates, overrides)
		if err != nil {
			return fmt.Errorf("line %d: %w", candidate.number, err)
		}
		if r.table != nil {
			r.table.reportMapping(note)
			r.lines.skipTo(candidate.number + 1)
			return nil
		}
	}
	if len(overrides) > 0 {
		return fmt.Errorf("none of the first %d lines is a header with a destination; "+
			"check --column and --ignore-column, or add --column url=HEADING", maxHeaderSearchLines)
	}
	delimiter, err := detectDelimiter(start, r.headerless)
	if err != nil {
		return err
	}
	if delimiter == 0 {
		reportPossibleRow(start, r.headerless, note)
		return checkList(start)
	}
	r.table = newHeaderlessTable(delimiter, &r.dates)
	note("There is no header. Columns: url, key, title.")
	return nil
}

// Next returns the next row, or io.EOF. After any other error, the caller must stop reading too.
func (r *Reader) Next() (Row, error) {
	for {
		first, err := r.lines.next()
		if err != nil {
			return Row{}, err
		}
		row, found, err := r.readRow(first)
		if err != nil {
			return Row{}, err
		}
		if errors.Is(row.Err, errAmbiguousDate) {
			return Row{}, fmt.Errorf("line %d: %w", row.Line, row.Err)
		}
		if row.Err != nil {
			row.Entries = nil
		}
		if found {
			return row, nil
		}
	}
}

// readRow parses the row that starts at first. found is false for a blank line, a comment or a repeated header.
func (r *Reader) readRow(first line) (row Row, found bool, err error) {
	if r.table != nil {
		return r.table.readRow(first, r.lines)
	}
	text := trimSpace(first.text)
	if text == "" || text[0] == '#' {
		return row, false, nil
	}
	row = Row{Line: first.number, cells: []cell{{text: text}}, Err: checkText(text)}
	if row.Err != nil {
		return row, true, nil
	}
	if r.isJSON {
		entry, err := decodeJSONLine(text, &r.dates)
		row.Entries = []transfer.Entry{entry}
		row.Err = err
		return row, true, nil
	}
	if cells := splitProbableRow(text); cells != nil && r.headerless != URLList {
		// Written as several cells, the row is rejected again if the rejects file is imported uncorrected.
		row.cells = cells
		row.Err = fmt.Errorf("%.80q %w", text, errProbableRow)
		return row, true, nil
	}
	var entry transfer.Entry
	entry.URL, row.Err = parseListLine(text)
	if row.Err == nil {
		row.cells[0].text = entry.URL // unquoted, for the rejects file
	}
	row.Entries = []transfer.Entry{entry}
	return row, true, nil
}

var (
	urlPrefixPattern = regexp.MustCompile(`^([a-zA-Z][a-zA-Z0-9+.-]*:\S|[^\s,;|"/]+\.[^\s,;|"/]+(/|$))`)
	// secondColumnPattern distinguishes a table without its header from a list of URLs.
	secondColumnPattern = regexp.MustCompile(`\t|^[^?#]*[,;|][ "]*https?://`)
)

// parseListLine returns the URL on a line of a list, which a spreadsheet may have quoted.
func parseListLine(text string) (string, error) {
	if isQuoted(text) {
		text = trimSpace(strings.ReplaceAll(text[1:len(text)-1], `""`, `"`))
	}
	if !urlPrefixPattern.MatchString(text) || secondColumnPattern.MatchString(text) {
		return "", fmt.Errorf("%.80q is not one URL", text)
	}
	return text, nil
}

// checkList rejects a file with no header unless at least half of its first lines are URLs or comments.
func checkList(start []line) error {
	validCount := 0
	for _, candidate := range start {
		text := trimSpace(candidate.text)
		if _, err := parseListLine(text); err == nil || text[0] == '#' {
			validCount++
		}
	}
	first := start[0]
	switch {
	case 2*validCount >= len(start):
		return nil
	case checkText(first.text) != nil:
		return fmt.Errorf("line %d: %w", first.number, checkText(first.text))
	case trimSpace(first.text)[0] == '[':
		return errors.New("this is a JSON array; turn it into JSON Lines with: jq -c '.[]'")
	}
	return fmt.Errorf(`line %d, %.80q, is neither a URL nor a header that names the destinations' column; `+
		`start the file with a header such as "key,url,title", or add --column url=HEADING`,
		first.number, first.text)
}
