package linkfile

import (
	"cmp"
	"errors"
	"net/url"
	"strings"

	"terse/internal/link/transfer"
	"terse/internal/patch"
)

// expandKeys returns a copy of entry for each of the row's keys. Only the first copy has the clicks.
func (r *rowParser) expandKeys(entry transfer.Entry) []transfer.Entry {
	first := entry
	first.Key, first.Domain = r.parseMainKey()
	entries := []transfer.Entry{first}
	entry.Clicks = patch.Field[int64]{}
	isSeparator := func(character rune) bool { return strings.ContainsRune(", |\n", character) }
	for customLink := range strings.FieldsFuncSeq(r.getText(colCustomLink), isSeparator) {
		key, domain, err := splitShortURL(customLink)
		switch {
		case customLink == "-":
		case err != nil:
			r.recordError(colCustomLink, err)
		case entries[0].Key == "":
			entries[0].Key = key
			entries[0].Domain = domain
		default:
			entry.Key = key
			entry.Domain = cmp.Or(domain, first.Domain)
			if entry.Key != first.Key || entry.Domain != first.Domain {
				entries = append(entries, entry)
			}
		}
	}
	return entries
}

// parseMainKey combines the key, domain and short URL columns.
func (r *rowParser) parseMainKey() (key, domain string) {
	key = r.getText(colKey)
	domain = r.getText(colDomain)
	if strings.EqualFold(domain, "default") {
		domain = ""
	}
	if strings.Contains(key, "://") {
		urlKey, host, err := splitShortURL(key)
		if err != nil {
			r.recordError(colKey, err)
		}
		return urlKey, host
	}
	key = decodeKey(key)
	shortURL := r.getText(colShortURL)
	if shortURL == "" {
		return key, domain
	}
	urlKey, host, err := splitShortURL(shortURL)
	if key == "" && err != nil {
		r.recordError(colShortURL, err)
	}
	if domain == "" && (key == "" || !r.hasColumn(colDomain)) {
		domain = host
	}
	if key == "" || key != urlKey && mayBeAutoConverted(key, urlKey) {
		key = urlKey
	}
	return key, domain
}

// mayBeAutoConverted reports whether a spreadsheet may have converted original to key, as it does 007 to 7.
func mayBeAutoConverted(key, original string) bool {
	return autoConvertedPattern.MatchString(key) && autoConvertedPattern.MatchString(original)
}

// decodeKey trims slashes and decodes percent-encoding, which is unambiguous because no key contains "%".
func decodeKey(path string) string {
	if key := strings.Trim(path, "/"); key != "" {
		path = key
	}
	if key, err := url.PathUnescape(path); err == nil {
		return key
	}
	return path
}

var errNoKey = errors.New("has no key; a domain's front page is set with its rootUrl")

// splitShortURL accepts a short URL with or without its scheme, or a bare key.
func splitShortURL(shortURL string) (key, domain string, err error) {
	_, rest, hasScheme := strings.Cut(shortURL, "://")
	if !hasScheme {
		rest = shortURL
	}
	domain, path, hasPath := strings.Cut(rest, "/")
	if !hasScheme && (!hasPath || !strings.ContainsAny(domain, ".:")) {
		domain = ""
		path = rest
	}
	if strings.Trim(path, "/") == "" {
		return "", "", errNoKey
	}
	return decodeKey(path), strings.ToLower(domain), nil
}
