package linkfile

import (
	"crypto/sha256"
	"fmt"

	"terse/internal/link/transfer"
)

// hashUnmappedCells returns a RowID that distinguishes keyless rows which differ only in
// cells that are not imported, such as a recipient. It is empty if all those cells are empty.
func (t *table) hashUnmappedCells(cells []cell) string {
	var values []byte
	for _, index := range t.unmapped {
		if index >= len(cells) {
			break
		}
		// Unescaped in every layout, so that a row has the same hash in a rejects file.
		if text := unescapeCell(trimSpace(cells[index].text)); text != "" {
			values = fmt.Appendf(values, "%s=%q", t.names[index], text)
		}
	}
	if values == nil {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256(values))
}

// identifyRejectedRow keeps a corrected row of a rejects file from sharing the
// click limit of an identical row that the original file has already imported.
func identifyRejectedRow(entry *transfer.Entry, importLine string) {
	if entry.Key == "" && entry.RowID == "" && entry.MaxClicks.Value > 0 && importLine != "" {
		entry.RowID = "line " + importLine
	}
}
