package transfer

import (
	"slices"
	"strings"
	"time"
	"unicode"

	"terse/internal/link"
	"terse/internal/link/internal/record"
	"terse/internal/patch"
)

// Exporter is the ExportedBy of the entries that Export returns.
const Exporter = "terse"

// An Entry is one link of an import or an export. Few sources have every field, so
// an update keeps the stored value of the fields that are not set.
type Entry struct {
	// Key is empty in a keyless entry, which gets a generated key.
	Key    string `json:"key,omitzero"`
	Domain string `json:"domain,omitzero"`
	// ShortURL is informational. Import ignores it.
	ShortURL string `json:"shortUrl,omitzero"`
	URL      string `json:"url,omitzero"`
	// RowID distinguishes keyless entries that are otherwise equal. It is not stored.
	RowID string `json:"rowId,omitzero"`
	link.OptionsPatch
	Clicks patch.Field[int64] `json:"clicks,omitzero"`
	// Uses is how much of MaxClicks is consumed. It defaults to Clicks.
	Uses      patch.Field[int64] `json:"uses,omitzero"`
	CreatedAt time.Time          `json:"createdAt,omitzero"`
	// EditedAt is the last edit that the entry includes. An update does not overwrite a later edit.
	EditedAt  patch.Field[*time.Time] `json:"editedAt,omitzero"`
	ExpiresAt patch.Field[*time.Time] `json:"expiresAt,omitzero"`
	// HasPassword makes Import reject the entry if it has neither PasswordHash nor Password.
	HasPassword  bool                `json:"hasPassword,omitzero"`
	PasswordHash patch.Field[string] `json:"passwordHash,omitzero"`
	Password     string              `json:"password,omitzero"`
	TakenDown    bool                `json:"takenDown,omitzero"`
	// Deleted marks a tombstone, which keeps Key from being given to another link.
	Deleted bool `json:"deleted,omitzero"`
	// Generated means that Key is not an alias.
	Generated bool   `json:"generated,omitzero"`
	Owner     string `json:"owner,omitzero"`
	// ExportedBy, if it is Exporter, means that Clicks may include clicks that this service has counted.
	ExportedBy string `json:"exportedBy,omitzero"`
}

// hasPasswordField reports whether the entry sets or removes a password.
func (e *Entry) hasPasswordField() bool { return e.PasswordHash.Set || e.Password != "" }

// getEditTime returns EditedAt in Unix milliseconds, or 0.
func (e *Entry) getEditTime() int64 {
	if e.EditedAt.Value == nil {
		return 0
	}
	return max(e.EditedAt.Value.UnixMilli(), 0)
}

// getUseCount returns how much of its click limit the link has consumed.
func (e *Entry) getUseCount() int64 {
	switch {
	case e.MaxClicks.Value == 0:
		return 0
	case e.Uses.Set:
		return e.Uses.Value
	}
	return min(e.Clicks.Value, e.MaxClicks.Value)
}

// sanitizeText makes the title and the tags valid, so that no link is rejected because
// of them. It reports whether it had to truncate.
func (e *Entry) sanitizeText() (isTruncated bool) {
	sanitizeLine := func(text string, maxBytes int) string {
		if strings.ContainsFunc(text, unicode.IsControl) {
			text = strings.Join(strings.FieldsFunc(text, unicode.IsControl), " ")
		}
		if len(text) > maxBytes {
			text = strings.ToValidUTF8(text[:maxBytes], "")
			isTruncated = true
		}
		return text
	}
	e.Title.Value = sanitizeLine(e.Title.Value, record.MaxTitleBytes)
	var tags []string
	for _, rawTag := range e.Tags.Value {
		tag := strings.TrimSpace(sanitizeLine(rawTag, record.MaxTagBytes))
		switch {
		case tag == "" || slices.Contains(tags, tag):
		case len(tags) == record.MaxTagCount:
			isTruncated = true
		default:
			tags = append(tags, tag)
		}
	}
	e.Tags.Value = tags
	return isTruncated
}
