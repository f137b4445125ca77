// Package compat serves the APIs of other URL shorteners, by translating them
// to calls of the link service: Shlink's REST API, and the "short forms", which
// are the minimal endpoints that clients of simpler shorteners use.
package compat

import (
	"github.com/valyala/fasthttp"

	"terse/internal/link"
	"terse/internal/problem"
	"terse/internal/units"
	"terse/router/request"
)

// ShortFormHandlers serve the short forms.
type ShortFormHandlers struct {
	Links *link.Service
}

// Routes returns the group's routes.
func (h *ShortFormHandlers) Routes() []request.Route {
	return []request.Route{
		request.NewRoute("POST /shorten", request.Authenticated, h.shortenURL),
		request.NewRoute("GET /shorten/stats/{key}?domain", request.Authenticated, h.getStats),
		request.NewRoute("POST /v1/url/share", request.Authenticated, h.shareURL),
		request.NewRoute("POST /v1/getShortURL", request.Authenticated, h.getShortURL),
		request.NewRoute("POST /v1/get", request.Authenticated, h.getShortURL),
		request.NewRoute("POST /v1/getFullURL", request.Authenticated, h.getFullURL),
	}
}

type urlDocument struct {
	URL string `json:"url"`
}

func (h *ShortFormHandlers) shortenURL(c *request.Context) error {
	var body struct {
		urlDocument
		Expiration string `json:"expiration"`
		Alias      string `json:"alias"`
		Domain     string `json:"domain"`
	}
	if err := c.ReadJSON(&body); err != nil {
		return err
	}
	linkRequest := link.Request{
		Options:    link.Options{URL: body.URL},
		Alias:      body.Alias,
		OnConflict: "suffix",
		Domain:     body.Domain,
	}
	if body.Expiration != "" {
		expiry, err := units.ParseExpiry(body.Expiration)
		if err != nil {
			return problem.NewFieldError("expiration", "expiration: %v", err)
		}
		linkRequest.Expiry = expiry
	}
	created := h.Links.Create(c.Ctx, c.Principal, linkRequest, c.GetIdempotencyKey())
	if created.Err != nil {
		return created.Err
	}
	return c.WriteOutcome(fasthttp.StatusOK, map[string]string{"shorturl": created.Link.ShortURL}, created.Outcome)
}

func (h *ShortFormHandlers) getStats(c *request.Context) error {
	found, stats, err := h.Links.GetStats(c.Ctx, c.Principal, c.GetLinkRef())
	if err != nil {
		return err
	}
	var expiresAt any
	if !found.ExpiresAt.IsZero() {
		expiresAt = found.ExpiresAt
	}
	return c.WriteJSON(fasthttp.StatusOK, map[string]any{
		"shortUrl":   found.ShortURL,
		"longUrl":    found.URL,
		"clickCount": stats.Clicks,
		"createdAt":  found.CreatedAt,
		"expiredAt":  expiresAt,
	})
}

func (h *ShortFormHandlers) shareURL(c *request.Context) error {
	shortURL, err := h.createFromURLDocument(c, 0)
	if err != nil {
		return err
	}
	return c.WriteJSON(fasthttp.StatusOK, map[string]any{"code": 0, "message": "success", "data": shortURL})
}

func (h *ShortFormHandlers) getShortURL(c *request.Context) error {
	shortURL, err := h.createFromURLDocument(c, fasthttp.StatusMovedPermanently)
	if err != nil {
		return err
	}
	return c.WriteJSON(fasthttp.StatusOK, shortURL)
}

// createFromURLDocument creates a link and returns its short URL. A redirectStatus of 0 selects the default.
func (h *ShortFormHandlers) createFromURLDocument(c *request.Context, redirectStatus int) (urlDocument, error) {
	var body urlDocument
	if err := c.ReadJSON(&body); err != nil {
		return urlDocument{}, err
	}
	linkRequest := link.Request{Options: link.Options{URL: body.URL, Status: redirectStatus}}
	created := h.Links.Create(c.Ctx, c.Principal, linkRequest, c.GetIdempotencyKey())
	return urlDocument{URL: created.Link.ShortURL}, created.Err
}

func (h *ShortFormHandlers) getFullURL(c *request.Context) error {
	var body urlDocument
	if err := c.ReadJSON(&body); err != nil {
		return err
	}
	longURL, err := h.Links.Expand(c.Ctx, c.Principal, body.URL)
	if err != nil {
		return err
	}
	return c.WriteJSON(fasthttp.StatusOK, urlDocument{URL: longURL})
}
