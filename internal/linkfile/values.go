package linkfile

import (
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	tagEscaper = strings.NewReplacer(`\`, `\\`, `|`, `\|`)
	// tagUnescaper also replaces each separator with NUL, which no tag contains.
	tagUnescaper = strings.NewReplacer(`\\`, `\`, `\|`, `|`, `|`, "\x00")
)

func joinTags(tags []string) string {
	escaped := make([]string, len(tags))
	for i, tag := range tags {
		escaped[i] = tagEscaper.Replace(tag)
	}
	return strings.Join(escaped, "|")
}

// splitTags never fails. It returns an error only to match the parser type of parseField.
func (t *table) splitTags(text string) ([]string, error) {
	separator := ","
	switch {
	case t.hasColumn(colExportedBy):
		text = tagUnescaper.Replace(text)
		separator = "\x00"
	case t.tagSeparator != "":
		separator = t.tagSeparator
	case strings.Contains(text, "|"):
		separator = "|"
	}
	tags := strings.Split(text, separator)
	for i := range tags {
		tags[i] = strings.TrimSpace(tags[i])
	}
	return slices.DeleteFunc(tags, func(tag string) bool { return tag == "" }), nil
}

// groupedCountPattern matches an integer with digit grouping. A count has no fraction,
// so a separator before three digits can only be a thousands separator.
var groupedCountPattern = regexp.MustCompile(
	`^\+?(\d+|\d{1,3}(?:[,.'’ \x{a0}\x{202f}]\d{3})+|\d{1,2}(?:,\d\d)+,\d{3})(?:[.,]00?)?$`)

// parseOptionalCount reads a placeholder such as "none" as 0, which is valid for a limit but not for a total.
func parseOptionalCount(text string) (int64, error) {
	if isPlaceholder(text) {
		return 0, nil
	}
	return parseCount(text)
}

// exactFloatLimit is the first integer from which a float64 may have been rounded.
const exactFloatLimit = 1 << 53

// parseCount accepts plain digits, grouped digits and a spreadsheet's scientific notation.
func parseCount(text string) (int64, error) {
	if text == "" || strings.EqualFold(text, "null") {
		return 0, nil
	}
	if count, err := strconv.ParseUint(text, 10, 63); err == nil {
		return int64(count), nil
	}
	if match := groupedCountPattern.FindStringSubmatch(text); match != nil {
		digits := normalizeHeading(match[1])
		if count, err := strconv.ParseInt(digits, 10, 64); err == nil {
			return count, nil
		}
	}
	value, err := strconv.ParseFloat(text, 64)
	isScientific := err == nil && strings.ContainsAny(text, "eE")
	if isScientific && value >= 0 && value < exactFloatLimit && value == math.Trunc(value) {
		return int64(value), nil
	}
	return 0, errors.New("is not a whole number of zero or more")
}

// isPlaceholder reports whether text stands for a missing value.
func isPlaceholder(text string) bool {
	placeholders := []string{"-", "n/a", "na", "nan", "null", "none", "never"}
	return len(text) <= len("never") && slices.Contains(placeholders, strings.ToLower(text))
}

func parseFlag(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "t", "yes", "y", "1", "1.0":
		return true, nil
	case "false", "f", "no", "n", "0", "0.0":
		return false, nil
	}
	return false, errors.New("is neither true nor false")
}
