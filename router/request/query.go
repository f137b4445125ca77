package request

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"terse/internal/problem"
)

// queryIntBits makes every accepted integer fit in an int on any platform.
const queryIntBits = 31

// GetQuery returns a query parameter, or "" if it is absent.
func (c *Context) GetQuery(name string) string { return string(c.QueryArgs().Peek(name)) }

// ParseIntQuery returns a non-negative integer query parameter, or 0 if it is absent.
func (c *Context) ParseIntQuery(name string) (int, error) {
	text := c.GetQuery(name)
	if text == "" {
		return 0, nil
	}
	value, err := strconv.ParseUint(text, 10, queryIntBits)
	if err != nil {
		return 0, problem.NewFieldError(name, "%s must be a whole number", name)
	}
	return int(value), nil
}

// ParseBoolQuery returns a boolean query parameter, or false if it is absent.
func (c *Context) ParseBoolQuery(name string) (bool, error) {
	value, err := strconv.ParseBool(cmp.Or(c.GetQuery(name), "false"))
	if err != nil {
		return false, problem.NewFieldError(name, "%s must be true or false", name)
	}
	return value, nil
}

// CheckQuery rejects a query parameter that is not in acceptedNames or is repeated.
// Ignoring one would drop a filter, or address another domain's link.
func (c *Context) CheckQuery(acceptedNames []string) error {
	arguments := c.QueryArgs()
	for key := range arguments.All() {
		name := string(key)
		switch {
		case len(acceptedNames) == 0:
			return problem.NewFieldError(name, "unknown query parameter %.100q: this request takes none", name)
		case !slices.Contains(acceptedNames, name):
			return problem.NewFieldError(name, "unknown query parameter %.100q: this request takes %s",
				name, strings.Join(acceptedNames, ", "))
		case len(arguments.PeekMulti(name)) > 1:
			return problem.New(problem.Invalid, "query parameter %q is repeated: it takes one value", name)
		}
	}
	return nil
}
