package compat

import (
	"errors"
	"time"

	"github.com/valyala/fasthttp"

	"terse/internal/auth"
	"terse/internal/link"
	"terse/internal/problem"
	"terse/router/request"
)

const (
	// shlinkVersion is the Shlink release that the responses match. Clients select features by it.
	shlinkVersion = "4.3.0"
	apiKeyHeader  = "X-Api-Key"
)

// ShlinkHandlers serve the short URL endpoints of Shlink's REST API.
type ShlinkHandlers struct {
	Links  *link.Service
	Tokens *auth.Tokens
	Errors *request.ErrorMapper
	// CheckReadiness returns an error if the node should receive no traffic.
	CheckReadiness func(now time.Time) error
}

// Routes returns the group's routes. They authenticate and check the query in
// wrapHandler, so that those errors have Shlink's format too.
func (h *ShlinkHandlers) Routes() []request.Route {
	newRoute := func(spec string, handler request.Handler) request.Route {
		return request.NewRoute(spec+request.UncheckedQuery, request.Anonymous, handler)
	}
	return []request.Route{
		newRoute("GET /rest/health", h.getHealth),
		newRoute("GET /rest/v3/health", h.getHealth),
		newRoute("POST /rest/v3/short-urls", h.wrapHandler(h.createLink)),
		// Shlink's clients do not escape slashes in a short code.
		newRoute("GET /rest/v3/short-urls/{key:*}", h.wrapHandler(h.getLink, "domain")),
		newRoute("PATCH /rest/v3/short-urls/{key:*}", h.wrapHandler(h.editLink, "domain")),
		newRoute("DELETE /rest/v3/short-urls/{key:*}", h.wrapHandler(h.deleteLink, "domain")),
	}
}

// wrapHandler authenticates with X-Api-Key, accepts only the query parameters
// queryNames, and writes errors in Shlink's format.
func (h *ShlinkHandlers) wrapHandler(handler request.Handler, queryNames ...string) request.Handler {
	serve := func(c *request.Context) (err error) {
		c.Principal, err = h.Tokens.Authenticate(c.Ctx, c.GetHeader(apiKeyHeader))
		if err != nil {
			return err
		}
		if err := c.CheckQuery(queryNames); err != nil {
			return err
		}
		return handler(c)
	}
	return func(c *request.Context) error {
		if err := serve(c); err != nil {
			return h.writeError(c, err)
		}
		return nil
	}
}

func (h *ShlinkHandlers) writeError(c *request.Context, err error) error {
	httpErr := h.Errors.MapError(err)
	c.ResetForError(httpErr)
	document, ok := errors.AsType[*shlinkError](err)
	if !ok {
		document = newShlinkError(c, httpErr)
	}
	return c.WriteJSONAs(request.ContentTypeProblem, document.Status, document)
}

func (h *ShlinkHandlers) getHealth(c *request.Context) error {
	status := fasthttp.StatusOK
	health := map[string]string{"status": "pass", "version": shlinkVersion}
	if h.CheckReadiness(c.Time()) != nil {
		status = fasthttp.StatusServiceUnavailable
		health["status"] = "fail"
	}
	return c.WriteJSONAs("application/health+json", status, health)
}

func (h *ShlinkHandlers) createLink(c *request.Context) error {
	var body shlinkCreateRequest
	if err := c.ReadJSON(&body); err != nil {
		return err
	}
	linkRequest, err := body.toLinkRequest()
	if err != nil {
		return err
	}
	created := h.Links.Create(c.Ctx, c.Principal, linkRequest, c.GetIdempotencyKey())
	if problem.KindOf(created.Err) == problem.Conflict && h.Errors.MapError(created.Err).Field == "alias" {
		return newSlugConflictError(body.CustomSlug, body.Domain)
	}
	if created.Err != nil {
		return created.Err
	}
	return c.WriteOutcome(fasthttp.StatusOK, newShlinkURL(created.Link, 0, 0), created.Outcome)
}

func (h *ShlinkHandlers) getLink(c *request.Context) error {
	found, stats, err := h.Links.GetStats(c.Ctx, c.Principal, c.GetLinkRef())
	if err != nil {
		return err
	}
	return c.WriteJSON(fasthttp.StatusOK, newShlinkURL(found, stats.Clicks, stats.Bots))
}

func (h *ShlinkHandlers) editLink(c *request.Context) error {
	var body shlinkOptions
	if err := c.ReadJSON(&body); err != nil {
		return err
	}
	linkPatch, err := body.toLinkPatch()
	if err != nil {
		return err
	}
	// Read the statistics first, so that a committed edit never gets an error response.
	_, stats, err := h.Links.GetStats(c.Ctx, c.Principal, c.GetLinkRef())
	if err != nil {
		return err
	}
	edited, outcome, err := h.Links.Edit(c.Ctx, c.Principal, c.GetLinkRef(), linkPatch, nil)
	if err != nil {
		return err
	}
	return c.WriteOutcome(fasthttp.StatusOK, newShlinkURL(edited, stats.Clicks, stats.Bots), outcome)
}

func (h *ShlinkHandlers) deleteLink(c *request.Context) error {
	outcome, err := h.Links.Delete(c.Ctx, c.Principal, c.GetLinkRef(), nil)
	if err != nil {
		return err
	}
	return c.WriteOutcome(fasthttp.StatusNoContent, nil, outcome)
}
