package linkfile

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// A HeaderlessLayout describes the lines of a file with no header. The zero value selects detection.
type HeaderlessLayout string

// The layouts of a file with no header.
const (
	URLList     HeaderlessLayout = "urls"
	URLKeyTitle HeaderlessLayout = "url-key-title"
)

const (
	delimiters = ",;\t|"
	// headerlessCellCount is the width of the URLKeyTitle layout.
	headerlessCellCount = 3
)

// A rowLikelihood is how much a line that starts with a URL looks like a row of several cells.
type rowLikelihood int

const (
	notRow      rowLikelihood = iota // https://example.com/@48.1,11.5,15z
	possibleRow                      // https://example.com/a,b
	probableRow                      // https://example.com/a,b,Menu
)

var (
	keyPattern   = regexp.MustCompile(`^([\pL\pN][\pL\pN_-]*)?$`)
	titlePattern = regexp.MustCompile(`^[\p{Lu}\p{Lo}]`)
	namePattern  = regexp.MustCompile(`^[_+]?\p{Lu}\p{Ll}+$`)
	// numberListPattern matches the start of "?ids=1,2,3" or "/12,34".
	numberListPattern = regexp.MustCompile(`[=@/]-?[\d.]+[,;|]\d+([,;|]|$)`)

	errProbableRow = errors.New("looks like a URL followed by other cells; " +
		"give the file a header, or put the line in quotes if it is one URL")
)

// classifyLine splits text at delimiter, and rates the result.
func classifyLine(text string, delimiter byte) ([]cell, rowLikelihood) {
	cells, err := splitRecord(text, delimiter, headerlessCellCount)
	if err != nil || len(cells) < 2 || !urlPrefixPattern.MatchString(cells[0].text) {
		return nil, notRow
	}
	_, remainder, _ := strings.Cut(text, string(rune(delimiter)))
	switch {
	case delimiter == '\t' || cells[0].quoted || strings.ContainsAny(remainder, ` "`) || countFilledCells(cells) == 1:
		return cells, probableRow
	case endsWithKeyAndTitle(cells):
		return cells, probableRow
	case !keyPattern.MatchString(cells[1].text) || numberListPattern.MatchString(text):
		return nil, notRow
	}
	return cells, possibleRow
}

// endsWithKeyAndTitle excludes a list in a query, and a list of names such as "/Paris,Texas,USA".
func endsWithKeyAndTitle(cells []cell) bool {
	return len(cells) >= headerlessCellCount && titlePattern.MatchString(cells[2].text) &&
		!strings.Contains(cells[0].text, "?") && !namePattern.MatchString(cells[1].text)
}

// splitProbableRow returns the cells of a line that is probably not a single URL, or nil.
func splitProbableRow(text string) []cell {
	for _, delimiter := range []byte(delimiters) {
		if cells, likelihood := classifyLine(text, delimiter); likelihood == probableRow {
			return cells
		}
	}
	return nil
}

// detectDelimiter returns the delimiter of a URLKeyTitle table, or 0 for a list of URLs.
// If chosen is empty, it fails when every line could be either, or when one line
// could be either and another is a probableRow.
func detectDelimiter(start []line, chosen HeaderlessLayout) (byte, error) {
	var urlLines []line
	for _, candidate := range start {
		if urlPrefixPattern.MatchString(strings.TrimPrefix(trimSpace(candidate.text), `"`)) {
			urlLines = append(urlLines, candidate)
		}
	}
	delimiter, rowCount, isTable := findBestDelimiter(urlLines)
	switch {
	case chosen == URLKeyTitle:
		return delimiter, nil
	case chosen == URLList || rowCount == 0:
		return 0, nil
	case rowCount < len(urlLines):
		urlLines = findAmbiguousLines(urlLines, delimiter)
		if len(urlLines) == 0 {
			return 0, nil
		}
	case isTable:
		return delimiter, nil
	}
	return 0, fmt.Errorf("line %d, %.80q, may be one URL or a URL followed by other cells; "+
		`add --no-header %s or --no-header %s, or start the file with a header such as "url,key,title"`,
		urlLines[0].number, urlLines[0].text, URLList, URLKeyTitle)
}

// findAmbiguousLines returns the possibleRow lines if there is also a probableRow, and otherwise nil.
func findAmbiguousLines(urlLines []line, delimiter byte) []line {
	linesByLikelihood := map[rowLikelihood][]line{}
	for _, candidate := range urlLines {
		_, likelihood := classifyLine(trimSpace(candidate.text), delimiter)
		linesByLikelihood[likelihood] = append(linesByLikelihood[likelihood], candidate)
	}
	if len(linesByLikelihood[probableRow]) == 0 {
		return nil
	}
	return linesByLikelihood[possibleRow]
}

// findBestDelimiter returns the delimiter that splits the most lines into rows. isTable
// reports whether all of those rows fit URLKeyTitle and at least one is a probableRow.
func findBestDelimiter(urlLines []line) (best byte, bestRowCount int, isTable bool) {
	best = delimiters[0]
	for _, delimiter := range []byte(delimiters) {
		rowCount := 0
		allFit := true
		hasProbableRow := false
		for _, candidate := range urlLines {
			cells, likelihood := classifyLine(trimSpace(candidate.text), delimiter)
			if likelihood == notRow {
				continue
			}
			rowCount++
			allFit = allFit && countFilledCells(cells) <= headerlessCellCount && !strings.Contains(cells[1].text,
				"://") &&
				!strings.Contains(cells[1].text, " ")
				// Two cells could also be a URL and a one-word title.
			hasProbableRow = hasProbableRow || likelihood == probableRow && len(cells) >= headerlessCellCount
		}
		fits := allFit && hasProbableRow
		if rowCount > bestRowCount || rowCount == bestRowCount && fits && !isTable {
			best = delimiter
			bestRowCount = rowCount
			isTable = fits
		}
	}
	return best, bestRowCount, isTable
}

// reportPossibleRow tells the user how a list is read if one of its first lines could be a row.
func reportPossibleRow(start []line, chosen HeaderlessLayout, note func(string)) {
	if _, rowCount, _ := findBestDelimiter(start); rowCount > 0 && chosen == "" {
		note(fmt.Sprintf("There is no header. Each line is read as one URL, with any commas or semicolons; "+
			"--no-header %s changes that.", URLKeyTitle))
	}
}

func newHeaderlessTable(delimiter byte, dates *dateParser) *table {
	header := []cell{{text: headings[colURL][0]}, {text: headings[colKey][0]}, {text: headings[colTitle][0]}}
	t := &table{delimiter: delimiter, header: header, dates: dates, headerless: true}
	t.mapColumns(nil)
	return t
}
