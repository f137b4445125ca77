package linkfile

import (
	"errors"
	"fmt"
	"strings"

	"terse/internal/link"
	"terse/internal/link/transfer"
	"terse/internal/patch"
)

// A rowParser parses the cells of one row, and keeps the first error.
type rowParser struct {
	*table
	cells []cell
	err   error
}

func (t *table) parseEntries(cells []cell) ([]transfer.Entry, error) {
	r := rowParser{table: t, cells: cells}
	entry := transfer.Entry{
		URL:         r.getText(colURL),
		Clicks:      parseField(&r, colClicks, parseCount),
		CreatedAt:   parseField(&r, colCreatedAt, t.dates.parse).Value,
		EditedAt:    parseField(&r, colEditedAt, t.dates.parseOptional),
		Deleted:     parseField(&r, colDeleted, parseFlag).Value,
		ExpiresAt:   parseField(&r, colExpiresAt, t.dates.parseOptional),
		Uses:        parseField(&r, colUses, parseCount),
		HasPassword: parseField(&r, colHasPassword, parseFlag).Value,
		Password:    r.getText(colPassword),
		TakenDown:   parseField(&r, colTakenDown, parseFlag).Value,
		Generated:   parseField(&r, colGenerated, parseFlag).Value,
		Owner:       r.getText(colOwner),
		ExportedBy:  r.getText(colExportedBy),
		OptionsPatch: link.OptionsPatch{
			Tags:         parseField(&r, colTags, t.splitTags),
			ForwardQuery: parseField(&r, colForwardQuery, parseFlag),
			MaxClicks:    parseField(&r, colMaxClicks, parseOptionalCount),
			Disabled:     parseField(&r, colDisabled, parseFlag),
		},
	}
	entry.Title = patch.Field[string]{Set: t.hasColumn(colTitle), Value: r.getText(colTitle)}
	entry.PasswordHash = patch.Field[string]{Set: t.hasColumn(colPasswordHash), Value: r.getText(colPasswordHash)}
	visibility := link.Visibility(strings.ToLower(r.getText(colVisibility)))
	entry.Visibility = patch.Field[link.Visibility]{Set: t.hasColumn(colVisibility), Value: visibility}
	r.readStatus(&entry)
	r.readRestrictions(&entry)
	if entry.URL == "" && !entry.Deleted {
		return nil, fmt.Errorf("there is no destination under %q", t.header[t.cellIndex[colURL]].text)
	}
	entries := r.expandKeys(entry)
	if entries[0].Key == "" {
		entries[0].RowID = t.hashUnmappedCells(cells)
		identifyRejectedRow(&entries[0], r.getText(colImportLine))
	}
	return entries, r.err
}

// getText returns the text of the cell in column c, or "" if it is absent or a database's null.
func (r *rowParser) getText(c column) string {
	index := r.cellIndex[c]
	if index < 0 || index >= len(r.cells) {
		return ""
	}
	text := r.cells[index].text
	if r.cells[index].quoted && (!r.isNative || c != colTitle) {
		text = trimSpace(text)
	}
	switch {
	case r.isEscaped && strings.HasPrefix(text, "'"):
		return unescapeCell(text)
	case !r.isNative && c != colKey && c != colPassword && isDatabaseNull(text):
		return ""
	}
	return text
}

func isDatabaseNull(text string) bool { return text == "NULL" || text == `\N` }

// recordError keeps err unless there is an earlier error. An ambiguous date
// takes precedence because it stops the import.
func (r *rowParser) recordError(c column, err error) {
	if r.err == nil || errors.Is(err, errAmbiguousDate) {
		r.err = fmt.Errorf("%s: %.80q %w", trimSpace(r.header[r.cellIndex[c]].text), r.getText(c), err)
	}
}

// parseField returns a Field that is set if the table has column c. An empty cell gives the zero value.
func parseField[T any](r *rowParser, c column, parse func(string) (T, error)) patch.Field[T] {
	text := r.getText(c)
	if text == "" {
		return patch.Field[T]{Set: r.hasColumn(c)}
	}
	value, err := parse(text)
	if err != nil {
		r.recordError(c, err)
	}
	return patch.Field[T]{Set: r.hasColumn(c), Value: value}
}

// readStatus accepts an HTTP status code, or a word that says whether the link is
// enabled. An archived link is only hidden from its owner, and still redirects.
func (r *rowParser) readStatus(entry *transfer.Entry) {
	if code := parseField(r, colRedirectStatus, parseCount); code.Value > 0 {
		entry.Status = patch.NewField(int(code.Value))
	}
	text := r.getText(colStatus)
	if code, err := parseCount(text); err == nil && code > 0 {
		entry.Status = patch.NewField(int(code))
		return
	}
	switch strings.ToLower(text) {
	case "":
		entry.Status.Set = entry.Status.Set || r.isNative && r.hasColumn(colStatus)
	case "active", "enabled", "live", "ok", "visible", "archived", "hidden":
		entry.Disabled.Set = true
	case "disabled", "inactive", "deactivated", "paused", "deleted", "expired", "blocked", "suspended", "banned":
		entry.Disabled = patch.NewField(true)
	default:
		r.recordError(colStatus, errors.New("is not a status: write active, archived, disabled, or a code such as 301"))
	}
}
