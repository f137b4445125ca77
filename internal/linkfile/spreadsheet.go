package linkfile

import (
	"regexp"
	"strings"
)

const monthPattern = `(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}`

// autoConvertedPattern matches text that a spreadsheet converts to a number, a date or a boolean.
var autoConvertedPattern = regexp.MustCompile(`^(?i:[.$]?\d[\d.,:/ -]*(e[+-]?\d+|%|[ap]m|` + monthPattern +
	`[\d/ -]*)?|` +
	monthPattern + `[/ -]?\d+|true|false)$`)

// convertibleLengthLimit exceeds the length of any ordinary number or date. Text
// of this length or more is not matched against autoConvertedPattern.
const convertibleLengthLimit = 40

// isFormula ignores leading apostrophes, so that unescapeCell is the exact inverse of escapeCell.
func isFormula(text string) bool {
	text = strings.TrimLeft(text, "'")
	if strings.HasPrefix(text, " ") {
		text = strings.TrimLeft(text, " '")
	}
	return text != "" && strings.IndexByte("=+-@\t\r", text[0]) >= 0
}

func needsEscaping(text string) bool {
	if isFormula(text) {
		return true
	}
	return len(text) < convertibleLengthLimit && autoConvertedPattern.MatchString(strings.TrimLeft(text, "'"))
}

// escapeCell prefixes an apostrophe to text that a spreadsheet would evaluate or convert.
func escapeCell(text string) string {
	if needsEscaping(text) {
		return "'" + text
	}
	return text
}

func unescapeCell(text string) string {
	if strings.HasPrefix(text, "'") && needsEscaping(text) {
		return text[1:]
	}
	return text
}
