package linkfile

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"terse/internal/link/transfer"
	"terse/internal/patch"
)

// A jsonLine is an Entry, or a link as the API returns it.
type jsonLine struct {
	transfer.Entry
	// These accept the same formats as the cells of a table.
	CreatedAt jsontext.Value `json:"createdAt"`
	ExpiresAt jsontext.Value `json:"expiresAt"`
	Clicks    jsontext.Value `json:"clicks"`

	// Terse cannot enforce these restrictions, so they can only cause the line to be rejected.
	StartsAt         jsontext.Value `json:"startsAt"`
	ValidSince       jsontext.Value `json:"validSince"`
	HasRedirectRules bool           `json:"hasRedirectRules"`

	Alias       string         `json:"alias"`
	SoftDeleted bool           `json:"softDeleted"`
	Version     jsontext.Value `json:"version"`
	ImportLine  jsontext.Value `json:"importLine"`
	ImportError jsontext.Value `json:"importError"`
}

// decodeJSONLine rejects unknown fields, because a misspelt one could leave a link unprotected.
func decodeJSONLine(text string, dates *dateParser) (transfer.Entry, error) {
	var decoded jsonLine
	err := json.Unmarshal([]byte(text), &decoded, json.RejectUnknownMembers(true), json.MatchCaseInsensitiveNames(true))
	if err != nil {
		return transfer.Entry{}, describeJSONError(err)
	}
	entry := decoded.Entry
	createdAt, createdErr := parseMember("createdAt", decoded.CreatedAt, dates.parse)
	entry.CreatedAt = createdAt.Value
	var expiresErr, clicksErr error
	entry.ExpiresAt, expiresErr = parseMember("expiresAt", decoded.ExpiresAt, dates.parseOptional)
	entry.Clicks, clicksErr = parseMember("clicks", decoded.Clicks, parseCount)
	keyErr := decoded.resolveKey(&entry)
	if entry.URL == "" && !entry.Deleted {
		return entry, errors.New(`there is no destination under "url"`)
	}
	if decoded.SoftDeleted && entry.ExpiresAt.Value == nil {
		entry.Disabled = patch.NewField(true)
	}
	identifyRejectedRow(&entry, string(decoded.ImportLine))
	return entry, cmp.Or(createdErr, expiresErr, clicksErr, keyErr, decoded.checkRestrictions(&entry, dates))
}

// resolveKey fills entry's Key and Domain from the alias and short URL, and clears its ShortURL.
func (l *jsonLine) resolveKey(entry *transfer.Entry) error {
	entry.Key = cmp.Or(l.Key, l.Alias)
	entry.ShortURL = ""
	// In Terse's own output, an absent domain means the default domain.
	mayLackDomain := l.Domain == "" && l.ExportedBy == "" && l.Version == nil
	if l.ShortURL == "" || entry.Key != "" && !mayLackDomain {
		return nil
	}
	key, host, err := splitShortURL(l.ShortURL)
	if err != nil {
		return fmt.Errorf("shortUrl %w", err)
	}
	entry.Key = cmp.Or(entry.Key, key)
	entry.Domain = cmp.Or(host, entry.Domain)
	return nil
}

// checkRestrictions rejects a line with a restriction that Terse cannot enforce.
func (l *jsonLine) checkRestrictions(entry *transfer.Entry, dates *dateParser) error {
	if l.HasRedirectRules {
		return fmt.Errorf("hasRedirectRules: true %w", errRedirectRules)
	}
	parseStartTime := func(text string) (time.Time, error) {
		startsAt, err := dates.parse(text)
		return startsAt, cmp.Or(err, checkStartTime(entry, startsAt))
	}
	_, startsAtErr := parseMember("startsAt", l.StartsAt, parseStartTime)
	_, validSinceErr := parseMember("validSince", l.ValidSince, parseStartTime)
	return cmp.Or(startsAtErr, validSinceErr)
}

// parseMember parses a JSON string, number or null in the same way as a table's cell.
func parseMember[T any](name string, value jsontext.Value, parse func(string) (T, error)) (patch.Field[T], error) {
	text := string(value)
	if value.Kind() == '"' {
		unquoted, _ := jsontext.AppendUnquote(nil, value) // json.Unmarshal has validated value
		text = trimSpace(string(unquoted))
	}
	parsed, err := parse(text)
	if err != nil {
		err = fmt.Errorf("%s: %.80q %w", name, text, err)
	}
	return patch.Field[T]{Set: value != nil, Value: parsed}, err
}

func describeJSONError(err error) error {
	mismatch, ok := errors.AsType[*json.SemanticError](err)
	if !ok || mismatch.JSONPointer == "" {
		return fmt.Errorf("this is not one JSON object on one line: %.200s",
			strings.TrimPrefix(err.Error(), "jsontext: "))
	}
	name := strings.TrimPrefix(string(mismatch.JSONPointer), "/")
	if errors.Is(err, json.ErrUnknownName) {
		return fmt.Errorf("%.80q is not a field of a link", name)
	}
	return fmt.Errorf("%.80q has the wrong type", name)
}
