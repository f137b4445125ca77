package compat

import (
	"cmp"
	"fmt"

	"github.com/valyala/fasthttp"

	"terse/router/request"
)

const shlinkErrorTypePrefix = "https://shlink.io/api/error/"

// shlinkFieldNames translate the field names in the link service's errors.
var shlinkFieldNames = map[string]string{
	"url":       "longUrl",
	"alias":     "customSlug",
	"expiresAt": "validUntil",
	"maxClicks": "maxVisits",
}

// A shlinkError is a problem document with the members that Shlink adds.
type shlinkError struct {
	Type            string   `json:"type"`
	Title           string   `json:"title"`
	Status          int      `json:"status"`
	Detail          string   `json:"detail"`
	InvalidElements []string `json:"invalidElements,omitzero"`
	ExpectedHeaders []string `json:"expectedHeaders,omitzero"`
	ShortCode       string   `json:"shortCode,omitzero"`
	CustomSlug      string   `json:"customSlug,omitzero"`
	Domain          string   `json:"domain,omitzero"`
}

func (e *shlinkError) Error() string { return e.Detail }

// Unwrap keeps request.ErrorMapper from treating e as an internal error.
func (e *shlinkError) Unwrap() error { return request.HTTPError{Status: e.Status, Detail: e.Detail} }

func newSlugConflictError(slug, domain string) error {
	return &shlinkError{
		Type:       shlinkErrorTypePrefix + "non-unique-slug",
		Title:      "Invalid custom slug",
		Status:     fasthttp.StatusBadRequest,
		Detail:     fmt.Sprintf("the slug %q is taken", slug),
		CustomSlug: slug,
		Domain:     domain,
	}
}

func newShlinkError(c *request.Context, httpErr request.HTTPError) *shlinkError {
	status := httpErr.Status
	document := &shlinkError{
		Type:   "about:blank",
		Title:  fasthttp.StatusMessage(status),
		Status: status,
		Detail: httpErr.Detail,
	}
	ref := c.GetLinkRef()
	isMissing := status == fasthttp.StatusNotFound || status == fasthttp.StatusGone || httpErr.Field == "domain"
	switch {
	case status == fasthttp.StatusUnauthorized && c.GetHeader(apiKeyHeader) == "":
		document.Type = shlinkErrorTypePrefix + "missing-authentication"
		document.Title = "Invalid authorization"
		document.Detail = "this needs a token, sent as: X-Api-Key: TOKEN"
		document.ExpectedHeaders = []string{apiKeyHeader}
	case status == fasthttp.StatusUnauthorized:
		document.Type = shlinkErrorTypePrefix + "invalid-api-key"
		document.Title = "Invalid API key"
	case ref.Key != "" && isMissing:
		document.Type = shlinkErrorTypePrefix + "short-url-not-found"
		document.Title = "Short URL not found"
		document.Status = fasthttp.StatusNotFound
		document.ShortCode = ref.Key
		document.Domain = ref.Domain
	case status == fasthttp.StatusBadRequest:
		document.Type = shlinkErrorTypePrefix + "invalid-data"
		document.Title = "Invalid data"
		document.InvalidElements = []string{}
		if httpErr.Field != "" {
			document.InvalidElements = []string{cmp.Or(shlinkFieldNames[httpErr.Field], httpErr.Field)}
		}
	}
	return document
}
