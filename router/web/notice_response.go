package web

import (
	"cmp"

	"github.com/valyala/fasthttp"

	"terse/internal/link"
	"terse/router/request"
)

const checkAddressAdvice = "Check the address: capital and small letters differ."

var noticeAdviceByStatus = map[int]string{
	fasthttp.StatusUnauthorized:       "If you have an account here, sign in and then come back.",
	fasthttp.StatusNotFound:           checkAddressAdvice + " A private paste shows only once its owner has signed in.",
	fasthttp.StatusGone:               "Whoever sent it to you may have a newer one.",
	fasthttp.StatusTooManyRequests:    "Wait a minute, then reload this page.",
	fasthttp.StatusServiceUnavailable: "The address may well be right. Wait a minute, then reload this page.",
}

// errorTitleByStatus replaces the standard status texts that a visitor would not understand.
var errorTitleByStatus = map[int]string{
	fasthttp.StatusUnauthorized:       "Sign-in needed",
	fasthttp.StatusNotFound:           "Not found",
	fasthttp.StatusGone:               "No longer here",
	fasthttp.StatusTooManyRequests:    "Try again shortly",
	fasthttp.StatusServiceUnavailable: "Try again shortly",
}

// WriteErrorPage responds with httpErr as a Notice.
func WriteErrorPage(c *request.Context, httpErr request.HTTPError) error {
	title := cmp.Or(errorTitleByStatus[httpErr.Status], fasthttp.StatusMessage(httpErr.Status))
	return WriteNotice(c, httpErr.Status, Notice{Title: title, Text: httpErr.Detail})
}

// WriteNotice responds with status and notice. It adds advice if the notice offers no action.
func WriteNotice(c *request.Context, status int, notice Notice) error {
	switch {
	case notice.Text == link.ErrBlocked.Detail:
		notice.Title = "Blocked"
		notice.Advice = "The people who run this service consider that site unsafe or unwanted."
	case notice.Text == link.ErrNotFound.Detail:
		notice.Advice = checkAddressAdvice
	case notice.Button == "" && notice.Home == "":
		notice.Advice = noticeAdviceByStatus[status]
	}
	notice.Status = status
	c.SetStatusCode(status)
	setHTMLHeaders(c, GetNoticePolicy())
	return notice.Render(c)
}
