package api

import (
	"github.com/valyala/fasthttp"

	"terse/internal/link"
	"terse/router/request"
)

// linkListQuery lists the parameters that parseLinkQuery reads.
const linkListQuery = "?owner&tag&domain&destinationHost&q&clicks&limit&cursor"

func parseLinkQuery(c *request.Context) (link.Query, error) {
	includeClicks, err := c.ParseBoolQuery("clicks")
	if err != nil {
		return link.Query{}, err
	}
	limit, err := c.ParseIntQuery("limit")
	if err != nil {
		return link.Query{}, err
	}
	return link.Query{
		Filter: link.Filter{
			Owner:           c.GetQuery("owner"),
			Tag:             c.GetQuery("tag"),
			Domain:          c.GetQuery("domain"),
			DestinationHost: c.GetQuery("destinationHost"),
			Q:               c.GetQuery("q"),
		},
		Clicks: includeClicks,
		Limit:  limit,
		Cursor: c.GetQuery("cursor"),
	}, nil
}

func (h *LinkHandlers) listLinks(c *request.Context) error {
	query, err := parseLinkQuery(c)
	if err != nil {
		return err
	}
	page, err := h.Links.List(c.Ctx, c.Principal, query)
	if err != nil {
		return err
	}
	return c.WriteJSON(fasthttp.StatusOK, &page)
}

func (h *LinkHandlers) changeLinks(c *request.Context) error {
	var bulk link.BulkRequest
	if err := c.ReadJSON(&bulk); err != nil {
		return err
	}
	page, err := h.Links.ApplyBulk(c.Ctx, c.Principal, bulk)
	if err != nil {
		return err
	}
	return c.WriteOutcome(fasthttp.StatusOK, &page, page.Outcome)
}
