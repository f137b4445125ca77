package api

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"terse/internal/paste"
	"terse/internal/problem"
	"terse/internal/units"
	"terse/router/request"
)

// uploadOptions are the query parameters and form fields of a raw or multipart upload.
// An unknown one is rejected, since a misspelt visibility would publish a private paste.
type uploadOptions struct {
	paste.Options
	isRaw     bool // store the body even if it resembles JSON or a form
	seenNames []string
}

func parseUploadQuery(c *request.Context) (options uploadOptions, err error) {
	for name, value := range c.QueryArgs().All() {
		if err := options.rejectDuplicate(string(name)); err != nil {
			return options, err
		}
		if err := options.setOption(string(name), string(value)); err != nil {
			return options, err
		}
	}
	return options, nil
}

func (o *uploadOptions) rejectDuplicate(name string) error {
	if slices.Contains(o.seenNames, name) {
		return problem.New(problem.Invalid, "the option %.100q is given more than once", name)
	}
	o.seenNames = append(o.seenNames, name)
	return nil
}

func (o *uploadOptions) setOption(name, value string) (err error) {
	expected := "1 or 0"
	switch name {
	case "visibility":
		if value == "" { // probably an unset shell variable, which must not select the default
			return problem.NewFieldError(name, "visibility must be public or private")
		}
		o.Visibility = paste.Visibility(value)
	case "title":
		o.Title = value
	case "language":
		o.Language = value
	case "requestKey":
		o.RequestKey = value
	case "sha256":
		o.SHA256 = value
	case "burn":
		o.Burn, err = strconv.ParseBool(cmp.Or(value, "1"))
	case "raw":
		o.isRaw, err = strconv.ParseBool(cmp.Or(value, "1"))
	case "expiresIn":
		expected = "a duration such as 90m or 7d"
		o.ExpiresIn = new(units.Duration)
		err = o.ExpiresIn.UnmarshalText([]byte(value))
	case "expiresAt":
		expected = "an RFC 3339 time, such as 2030-01-01T10:00:00Z"
		o.ExpiresAt = new(time.Time)
		// An unescaped + in the UTC offset is decoded as a space.
		err = o.ExpiresAt.UnmarshalText([]byte(strings.ReplaceAll(value, " ", "+")))
	case "password":
		return problem.NewFieldError(name, "send the password in the %s header, since URLs end up in logs",
			request.PasswordHeader)
	default:
		return problem.New(problem.Invalid, "%.100q is not an option of a paste", name)
	}
	if err != nil {
		return problem.NewFieldError(name, "%s must be %s", name, expected)
	}
	return nil
}
