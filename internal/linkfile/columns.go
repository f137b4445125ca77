package linkfile

import (
	"strings"
	"unicode"
)

// A column identifies the meaning of a table's cells. Terse's own CSV has the
// columns up to colExportedBy, in this order.
type column int

const (
	colKey column = iota
	colDomain
	colShortURL
	colURL
	colTitle
	colTags
	colClicks
	colCreatedAt
	colEditedAt
	colExpiresAt
	colStatus
	colForwardQuery
	colVisibility
	colMaxClicks
	colUses
	colDisabled
	colHasPassword
	colPasswordHash
	colTakenDown
	colDeleted
	colGenerated
	colOwner
	colExportedBy

	colCustomLink
	colPassword
	colRedirectStatus
	colEnabled
	colStartsAt

	colSecretKey
	colForeignPassword
	colRedirectRules
	colRegex
	colActionType
	colMatchType
	colImportLine
	colImportError
	columnCount

	// firstInternalColumn and those after it are not fields for --column.
	firstInternalColumn = colSecretKey
	// colIgnored is the column of a heading that is not imported.
	colIgnored column = -1
)

// layoutOnlyColumns have ambiguous names, so only a layout or --column maps them.
var layoutOnlyColumns = []column{colStatus, colForeignPassword, colRegex, colActionType, colMatchType}

// headings lists, for each column, Terse's heading and then those of other tools.
// If a file has two headings for one column, the one listed first is used.
var headings = [columnCount][]string{
	colKey:      {"key", "short code", "keyword", "alias", "slug", "custom slug", "back-half", "slashtag"},
	colDomain:   {"domain"},
	colShortURL: {"shortUrl", "short link", "bitlink", "link", "url"},
	colURL: {
		"url", "long url", "destination url", "destination", "original url", "target url", "target", "link",
	},
	colTitle: {"title"},
	colTags:  {"tags", "tag"},
	colClicks: {
		"clicks", "visits", "hits", "engagements", "total clicks", "total engagements", "visits count", "visit count",
	},
	colCreatedAt:      {"createdAt", "date created", "created", "creation date", "timestamp", "date"},
	colEditedAt:       {"editedAt"},
	colExpiresAt:      {"expiresAt", "valid until", "expires", "expiry", "expiration", "expiration date"},
	colStatus:         {"status"},
	colForwardQuery:   {"forwardQuery"},
	colVisibility:     {"visibility"},
	colMaxClicks:      {"maxClicks", "max visits"},
	colUses:           {"uses"},
	colDisabled:       {"disabled", "is disabled", "banned", "is banned"},
	colHasPassword:    {"hasPassword"},
	colPasswordHash:   {"passwordHash"},
	colTakenDown:      {"takenDown"},
	colDeleted:        {"deleted"},
	colGenerated:      {"generated"},
	colOwner:          {"owner"},
	colExportedBy:     {"exportedBy"},
	colCustomLink:     {"custom link", "custom bitlink", "custom links", "custom bitlinks"},
	colPassword:       {"password"},
	colRedirectStatus: {"redirectStatus"},
	colEnabled:        {"enabled"},
	colStartsAt:       {"startsAt", "valid since", "valid from"},

	colSecretKey:       {"secretKey"},
	colForeignPassword: {"hashedPassword"},
	colRedirectRules:   {"hasRedirectRules"},
	colRegex:           {"regex"},
	colActionType:      {"actionType"},
	colMatchType:       {"matchType"},
	colImportLine:      {"importLine"},
	colImportError:     {"importError"},
}

// normalizeHeading reduces heading to its letters and digits, in lower case.
func normalizeHeading(heading string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, heading)
}
