package linkfile

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"terse/internal/link/transfer"
)

// ErrUnmappedRestriction stops an import at a value that may restrict access and would be dropped.
var ErrUnmappedRestriction = errors.New("may restrict access, and is not mapped to a field")

var (
	// restrictionStems match anywhere in a normalized heading.
	restrictionStems = regexp.MustCompile(`passw|passcode|passphrase|secret|disabl|enabled|banned|blocked|blacklist|` +
		`whitelist|suspend|expir|priva|protect|restrict|delet|revok|inactiv|isactiv|deactiv|visib|locked|` +
		`singleuse|publish|quarantin|takedown|takendown|maxclick|maxvisit|maxview|maxuse|maxhit|notbefore|notafter|` +
		`onetime|startdate|enddate|lifetime|redirectrule`)
	// restrictionWords are too short or too common to match inside another word.
	restrictionWords = regexp.MustCompile(`\b(pass|pw|pwd|pin|ban|block|lock|ttl|max|maximum|limits?|limited|` +
		`quota|uses|once|burn|valid|validity|until|since|starts?|ends?|deadline|active|activat\w*|live|` +
		`paused|hidden|public|draft|approved|flagged|spam|abuse|removed|trashed|status|state|access|acl|` +
		`auth|login|token|permissions?|allow\w*|deny\w*|regexp?)\b`)
	camelCaseBoundary = regexp.MustCompile(`([a-z])([A-Z])`)
)

// suggestsRestriction prefers false positives, which cost the user one flag.
func suggestsRestriction(heading string) bool {
	words := strings.ToLower(camelCaseBoundary.ReplaceAllString(heading, "$1 $2"))
	words = strings.ReplaceAll(words, "_", " ")
	return restrictionStems.MatchString(normalizeHeading(heading)) || restrictionWords.MatchString(words)
}

// checkUnmappedRestrictions treats even "false" as a value, because under an unknown heading it may deny access.
func (t *table) checkUnmappedRestrictions(cells []cell) error {
	for _, index := range t.unmappedRestrictions {
		if index >= len(cells) {
			break
		}
		if text := trimSpace(cells[index].text); text != "" && !isDatabaseNull(text) {
			return fmt.Errorf("the column %.80[1]q %[2]w; add --column FIELD=%.80[1]q or --ignore-column %.80[1]q",
				t.header[index].text, ErrUnmappedRestriction)
		}
	}
	return nil
}

var (
	errFutureStart = errors.New("is in the future, and Terse has no start dates; " +
		"import the row after that time, or with disabled set to true")
	errRedirectRules = errors.New("means that rules send some visitors elsewhere, and Terse has no redirect rules")
)

// checkStartTime rejects an enabled entry whose start time is in the future.
func checkStartTime(entry *transfer.Entry, startsAt time.Time) error {
	if startsAt.After(time.Now()) && !entry.Disabled.Value {
		return errFutureStart
	}
	return nil
}

// readRestrictions applies the columns that Terse's export lacks, and fails the
// row if one holds a restriction that Terse cannot enforce.
func (r *rowParser) readRestrictions(entry *transfer.Entry) {
	if r.hasColumn(colEnabled) {
		enabled, err := parseFlag(r.getText(colEnabled))
		if err != nil {
			r.recordError(colEnabled, err)
		}
		entry.Disabled.Set = true
		entry.Disabled.Value = entry.Disabled.Value || !enabled
	}
	if err := checkStartTime(entry, parseField(r, colStartsAt, r.dates.parse).Value); err != nil {
		r.recordError(colStartsAt, err)
	}
	if parseField(r, colRedirectRules, parseFlag).Value {
		r.recordError(colRedirectRules, errRedirectRules)
	}
	if parseField(r, colRegex, parseFlag).Value {
		r.recordError(colRegex, errors.New("makes the source a regular expression, and a key is literal"))
	}
	for _, target := range []column{colActionType, colMatchType} {
		if text := r.getText(target); text != "" && !strings.EqualFold(text, "url") {
			r.recordError(target, errors.New(`is not "url", the only kind of redirect that Terse has`))
		}
	}
	// These errors omit the cell's value, which is a secret.
	if r.err == nil && r.getText(colSecretKey) != "" {
		r.err = fmt.Errorf("%[1]s is set, and Terse has no secret URLs; --column password=%[1]q makes it the password",
			r.header[r.cellIndex[colSecretKey]].text)
	}
	if r.err == nil && r.getText(colForeignPassword) != "" {
		r.err = fmt.Errorf("%[1]s holds a hash that Terse cannot check; "+
			"replace it with the password in clear, and add --column password=%[1]q",
			r.header[r.cellIndex[colForeignPassword]].text)
	}
}
