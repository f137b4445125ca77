package linkfile

import (
	"io"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Rejects writes rejected rows in their original layout, each with its line number
// and reason, so that the file can be corrected and imported. A table's cells are
// escaped, so it is safe to open in a spreadsheet.
type Rejects struct {
	out    io.Writer
	reader *Reader
}

// Rejects returns a writer of r's rejected rows to output, and writes the header if the format has one.
func (r *Reader) Rejects(output io.Writer) (*Rejects, error) {
	w := &Rejects{out: output, reader: r}
	if r.isJSON {
		return w, nil
	}
	header := []cell{{text: headings[colURL][0]}}
	if r.table != nil {
		header = slices.Clone(r.table.header)
		// Saved, so that importing this file without the flags drops no restriction.
		for index, target := range r.table.overridden {
			header[index].text = override{target, header[index].text}.String()
		}
	}
	return w, w.writeCells(headings[colImportLine][0], headings[colImportError][0], header)
}

// Write writes row with the reason for its rejection.
func (w *Rejects) Write(row Row, reason string) error {
	if !w.reader.isJSON {
		cells := row.cells
		// Padded, so that only a truncated row is short, and is rejected again.
		if row.complete {
			missingCount := max(0, len(w.reader.table.header)-len(cells))
			cells = slices.Concat(cells, make([]cell, missingCount))
		}
		return w.writeCells(strconv.Itoa(row.Line), reason, cells)
	}
	text := []byte(row.cells[0].text)
	var object map[string]jsontext.Value
	if json.Unmarshal(text, &object) == nil && object != nil {
		object[headings[colImportLine][0]] = strconv.AppendInt(nil, int64(row.Line), 10)
		// AppendQuote replaces invalid UTF-8, and Marshal cannot fail because every value is valid JSON.
		object[headings[colImportError][0]], _ = jsontext.AppendQuote(nil, reason)
		text, _ = json.Marshal(object, json.Deterministic(true))
	}
	_, err := w.out.Write(append(text, '\n'))
	return err
}

// writeCells puts the line and the reason first, so that a row with too many
// cells still has too many.
func (w *Rejects) writeCells(line, reason string, cells []cell) error {
	record := []string{line, escapeCell(reason)}
	t := w.reader.table
	for i, c := range cells {
		if t != nil && (i == t.cellIndex[colImportLine] || i == t.cellIndex[colImportError]) {
			continue
		}
		if t != nil && t.isEscaped {
			c.text = unescapeCell(c.text)
		}
		record = append(record, escapeCell(c.text))
	}
	_, err := w.out.Write(appendRecord(nil, record))
	return err
}
