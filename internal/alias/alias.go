// Package alias validates the keys that users choose, and maps keys to and
// from the paths of short URLs. A key is text in Unicode's composed form (NFC),
// and is case-sensitive.
package alias

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"terse/internal/problem"
)

// MaxLength is the maximum length of a key in bytes.
const MaxLength = 128

// maxUncomposedLength bounds the input of NFC composition, which shrinks text to no less than
// about a third. Longer input cannot become a valid key.
const maxUncomposedLength = 4 * MaxLength

// trailingPunctuation is what commonly follows a URL in prose.
const trailingPunctuation = `/.,;:!'")]}>*` + "`…’”»。、，；：！？）」』"

const errorField = "alias"

// Normalize returns raw as a key in NFC, or an error that names the rule it violates.
func Normalize(raw string) (string, error) {
	if !utf8.ValidString(raw) {
		return "", problem.NewFieldError(errorField, "alias is not valid UTF-8")
	}
	key := raw
	if len(raw) <= maxUncomposedLength {
		key = norm.NFC.String(raw)
	}
	switch {
	case key == "":
		return "", problem.NewFieldError(errorField, "alias is empty")
	case len(key) > MaxLength:
		return "", problem.NewFieldError(errorField, "alias is %d bytes; the limit is %d bytes", len(key), MaxLength)
	}
	if err := validateCharacters(key); err != nil {
		return "", err
	}
	if err := validateStructure(key); err != nil {
		return "", err
	}
	return key, nil
}

func validateCharacters(key string) error {
	for _, r := range key {
		switch {
		case strings.ContainsRune(`?#%\`, r):
			return problem.NewFieldError(errorField,
				`alias may not contain "%c", which has a meaning of its own in a URL`, r)
		case unicode.IsSpace(r):
			return problem.NewFieldError(errorField, "alias may not contain spaces")
		case unicode.IsControl(r) || isInvisible(r):
			return problem.NewFieldError(errorField, "alias may not contain the control or invisible character %U", r)
		}
	}
	return nil
}

func validateStructure(key string) error {
	if trimmed := TrimPunctuation(key); trimmed != key {
		return problem.NewFieldError(errorField,
			"alias may not end in %q, which chat apps take for punctuation", key[len(trimmed):])
	}
	for segment := range strings.SplitSeq(key, "/") {
		if segment == "" || segment == "." || segment == ".." {
			return problem.NewFieldError(errorField,
				`alias may not start with "/" or have an empty, "." or ".." part between slashes`)
		}
	}
	if first, _, _ := strings.Cut(key, "/"); IsReserved([]byte(first)) {
		return problem.NewFieldError(errorField, "alias may not be, or start with, the reserved path /%s", first)
	}
	return nil
}

// TrimPunctuation removes what a sentence, a chat app or copying may have appended
// to a key: punctuation, white space and invisible characters. No alias ends in
// those, so trimming never makes a link unreachable.
func TrimPunctuation(key string) string {
	return strings.TrimRightFunc(key, func(r rune) bool {
		return strings.ContainsRune(trailingPunctuation, r) || unicode.IsSpace(r) || isInvisible(r)
	})
}

func isInvisible(r rune) bool {
	return unicode.In(r, unicode.Cf, unicode.Other_Default_Ignorable_Code_Point)
}
