package destination

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"terse/internal/problem"
)

var (
	// unsafeSchemes run code or read files in the visitor's browser.
	unsafeSchemes       = []string{"javascript", "vbscript", "data", "file"}
	schemePrefixPattern = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]*:`)
)

// ValidateSchemes checks a list of schemes that destinations may have.
func ValidateSchemes(schemes []string) error {
	if len(schemes) == 0 {
		return errors.New(`list at least one scheme, such as "https"`)
	}
	for _, name := range schemes {
		if scheme, rest := cutScheme(name + ":"); scheme == "" || rest != "" {
			return fmt.Errorf(`%q is not the name of a scheme, such as "https" or "mailto"`, name)
		}
		if containsScheme(unsafeSchemes, name) {
			return fmt.Errorf("%q can never be allowed: it runs code or reads files in a visitor's browser", name)
		}
	}
	return nil
}

// cutScheme returns url's scheme in lower case, if any, and what follows the colon.
func cutScheme(url string) (scheme, rest string) {
	prefix := schemePrefixPattern.FindString(url)
	return strings.ToLower(strings.TrimSuffix(prefix, ":")), url[len(prefix):]
}

func validateScheme(scheme string, schemes []string) error {
	switch {
	case containsScheme(unsafeSchemes, scheme):
		return problem.NewFieldError(errorField, "url has the scheme %q, which is never allowed", scheme)
	case !containsScheme(schemes, scheme):
		return problem.NewFieldError(errorField, "url has the scheme %.40q; the allowed ones are %s (links.schemes)",
			scheme, strings.Join(schemes, ", "))
	}
	return nil
}

func containsScheme(schemes []string, scheme string) bool {
	return slices.ContainsFunc(schemes, func(name string) bool { return strings.EqualFold(name, scheme) })
}
