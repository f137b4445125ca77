package router

import (
	"bytes"
	"net/url"

	"terse/internal/clicks/visitor"
	"terse/internal/link"
	"terse/internal/units"
	"terse/router/request"
	"terse/router/web"
)

const (
	// referrerField is a hidden field of the form in notice.html.
	referrerField = "referrer"
	// maxLinkFormSize exceeds that form's size with the longest password, percent-encoded.
	maxLinkFormSize = 8 * units.KiB
)

// newLinkForm returns the confirmation form that opens a protected link.
// postedForm is the form that the request submitted, if any.
func newLinkForm(c *request.Context, target link.Target, text string, postedForm url.Values) web.Notice {
	form := web.Notice{
		Title:       "Protected link",
		Text:        text,
		Button:      "Open the link",
		AskPassword: target.NeedsPassword(),
		// Only the host that statistics record. When posted back, it yields the same host.
		Referrer: "//" + visitor.GetHostLabel(visitor.ExtractAuthority(getOriginalReferrer(c, postedForm))),
	}
	if form.AskPassword {
		form.Title = "Password needed"
	}
	return form
}

// readLinkForm returns the fields of a POST whose body is addressed to Terse. It
// returns nil for other requests, including a POST that a 307 or 308 forwards.
func readLinkForm(c *request.Context, target *link.Target) (url.Values, error) {
	if target.NeedsPassword() || target.IsProtected() && !target.PreservesMethod() {
		return c.ReadCredentialsForm()
	}
	// The form may have been served before the link's password was removed, and
	// its fields must not reach the destination even then.
	length := c.Request.Header.ContentLength()
	isForm := bytes.HasPrefix(c.Request.Header.ContentType(), []byte("application/x-www-form-urlencoded"))
	if !c.IsPost() || !isForm || length <= 0 || length > int(maxLinkFormSize) || c.GetHeader("Content-Encoding") != "" {
		return nil, nil
	}
	body, err := c.ReadBodyUpTo(maxLinkFormSize, "a form")
	if err != nil {
		return nil, err
	}
	if form, _ := url.ParseQuery(string(body)); form.Has(request.RetryTokenField) {
		return form, nil
	}
	return nil, nil
}

// getOriginalReferrer returns the referrer of the visit that led to postedForm,
// since the Referer of the submission itself is the form's own page.
func getOriginalReferrer(c *request.Context, postedForm url.Values) []byte {
	isFromOwnPage := postedForm != nil && bytes.EqualFold(visitor.ExtractAuthority(c.Referer()), c.Host())
	if isFromOwnPage || postedForm.Has(referrerField) {
		return []byte(postedForm.Get(referrerField))
	}
	return c.Referer()
}
