package api

import (
	"strconv"
	"strings"

	"github.com/valyala/fasthttp"

	"terse/internal/link"
	"terse/internal/problem"
	"terse/internal/qr"
	"terse/router/request"
)

// LinkHandlers serve /v1/links. They only decode and encode: link.Service validates and authorizes.
type LinkHandlers struct {
	Links  *link.Service
	Errors *request.ErrorMapper
}

// Routes returns the group's routes.
func (h *LinkHandlers) Routes() []request.Route {
	return []request.Route{
		request.NewRoute("POST /v1/links", request.Authenticated, h.createLink),
		request.NewRoute("POST /v1/links/batch", request.Authenticated, h.createBatch),
		request.NewRoute("GET /v1/links/{key}?domain", request.Authenticated, h.getLink),
		request.NewRoute("PATCH /v1/links/{key}?domain", request.Authenticated, h.editLink),
		request.NewRoute("DELETE /v1/links/{key}?domain", request.Authenticated, h.deleteLink),
		request.NewRoute("GET /v1/links/{key}/stats?domain", request.Authenticated, h.getStats),
		request.NewRoute("GET /v1/links/{key}/qr?domain&format", request.Authenticated, h.getQRCode),
		request.NewRoute("GET /v1/links"+linkListQuery, request.Authenticated, h.listLinks),
		request.NewRoute("POST /v1/links/bulk", request.Authenticated, h.changeLinks),
	}
}

func (h *LinkHandlers) createLink(c *request.Context) error {
	var linkRequest link.Request
	if err := c.ReadJSON(&linkRequest); err != nil {
		return err
	}
	created := h.Links.Create(c.Ctx, c.Principal, linkRequest, c.GetIdempotencyKey())
	if created.Err != nil {
		return created.Err
	}
	setVersionETag(c, created.Link.Version)
	return c.WriteOutcome(fasthttp.StatusCreated, &created.Link, created.Outcome)
}

func (h *LinkHandlers) getLink(c *request.Context) error {
	found, err := h.Links.Get(c.Ctx, c.Principal, c.GetLinkRef())
	if err != nil {
		return err
	}
	setVersionETag(c, found.Version)
	return c.WriteJSON(fasthttp.StatusOK, &found)
}

func (h *LinkHandlers) editLink(c *request.Context) error {
	var patch link.Patch
	if err := c.ReadJSON(&patch); err != nil {
		return err
	}
	edited, outcome, err := h.Links.Edit(c.Ctx, c.Principal, c.GetLinkRef(), patch, parseIfMatch(c))
	if err != nil {
		return err
	}
	setVersionETag(c, edited.Version)
	return c.WriteOutcome(fasthttp.StatusOK, &edited, outcome)
}

func (h *LinkHandlers) deleteLink(c *request.Context) error {
	outcome, err := h.Links.Delete(c.Ctx, c.Principal, c.GetLinkRef(), parseIfMatch(c))
	if err != nil {
		return err
	}
	return c.WriteOutcome(fasthttp.StatusNoContent, nil, outcome)
}

func (h *LinkHandlers) getStats(c *request.Context) error {
	_, stats, err := h.Links.GetStats(c.Ctx, c.Principal, c.GetLinkRef())
	if err != nil {
		return err
	}
	return c.WriteJSON(fasthttp.StatusOK, stats)
}

// getQRCode encodes the short URL, so the image does not disclose the destination.
func (h *LinkHandlers) getQRCode(c *request.Context) error {
	found, err := h.Links.Get(c.Ctx, c.Principal, c.GetLinkRef())
	if err != nil {
		return err
	}
	code, err := qr.Encode(found.ShortURL)
	if err != nil {
		return err
	}
	switch c.GetQuery("format") {
	case "", "svg":
		c.SetContentType("image/svg+xml")
		return code.WriteSVG(c)
	case "png":
		c.SetContentType("image/png")
		return code.WritePNG(c)
	}
	return problem.NewFieldError("format", `format must be "svg" or "png"`)
}

func setVersionETag(c *request.Context, version int64) {
	c.Response.Header.Set("ETag", `"`+strconv.FormatInt(version, 10)+`"`)
}

// parseIfMatch returns nil if the header is absent. It accepts a version with
// or without quotes, and with the W/ prefix that a proxy may add.
func parseIfMatch(c *request.Context) link.Precondition {
	etags := c.GetHeader("If-Match")
	if etags == "" {
		return nil
	}
	return func(version int64) bool {
		for etag := range strings.SplitSeq(etags, ",") {
			etag = strings.Trim(strings.TrimPrefix(strings.TrimSpace(etag), "W/"), `"`)
			if etag == "*" || etag == strconv.FormatInt(version, 10) {
				return true
			}
		}
		return false
	}
}
