package api

import (
	"log/slog"
	"strings"

	"github.com/valyala/fasthttp"

	"terse/internal/blocklist"
	"terse/internal/units"
	"terse/router/request"
)

// maxFeedSize allows about 64 bytes a line for the longest permitted list.
const maxFeedSize = 128 * units.MiB

// BlocklistHandlers serve the lists of blocked hosts.
type BlocklistHandlers struct {
	Blocklist *blocklist.Blocklist
	Log       *slog.Logger
}

// Routes returns the group's routes.
func (h *BlocklistHandlers) Routes() []request.Route {
	return []request.Route{
		request.NewRoute("GET /v1/blocklist", request.Authenticated, h.listBlocklists),
		request.NewRoute("GET /v1/blocklist/{name}", request.Authenticated, h.getBlocklist),
		request.NewRoute("PUT /v1/blocklist/{name}", request.Authenticated, h.replaceBlocklist),
		request.NewRoute("PATCH /v1/blocklist/{name}", request.Authenticated, h.editBlocklist),
		request.NewRoute("DELETE /v1/blocklist/{name}", request.Authenticated, h.removeBlocklist),
	}
}

func (h *BlocklistHandlers) listBlocklists(c *request.Context) error {
	lists, err := h.Blocklist.GetLists(c.Principal)
	if err != nil {
		return err
	}
	return c.WriteJSON(fasthttp.StatusOK, map[string]any{"lists": lists})
}

func (h *BlocklistHandlers) getBlocklist(c *request.Context) error {
	hosts, err := h.Blocklist.GetHosts(c.Ctx, c.Principal, c.GetPathParameter("name"))
	if err != nil {
		return err
	}
	c.WriteText(strings.Join(hosts, "\n") + "\n")
	return nil
}

func (h *BlocklistHandlers) replaceBlocklist(c *request.Context) error {
	feed, err := c.OpenBody(maxFeedSize, "a feed")
	if err != nil {
		return err
	}
	loaded, outcome, err := h.Blocklist.Replace(c.Ctx, c.Principal, c.GetPathParameter("name"), feed)
	if err != nil {
		return err
	}
	if loaded.SkippedSuffixCount > 0 {
		h.Log.Warn("skipped private suffixes in a blocklist feed",
			"list", loaded.Name, "count", loaded.SkippedSuffixCount, "suffixes", loaded.SkippedSuffixes)
	}
	return c.WriteOutcome(fasthttp.StatusOK, loaded, outcome)
}

func (h *BlocklistHandlers) editBlocklist(c *request.Context) error {
	var patch blocklist.Patch
	if err := c.ReadJSON(&patch); err != nil {
		return err
	}
	list, outcome, err := h.Blocklist.Edit(c.Ctx, c.Principal, c.GetPathParameter("name"), patch)
	if err != nil {
		return err
	}
	return c.WriteOutcome(fasthttp.StatusOK, list, outcome)
}

func (h *BlocklistHandlers) removeBlocklist(c *request.Context) error {
	outcome, err := h.Blocklist.Remove(c.Ctx, c.Principal, c.GetPathParameter("name"))
	if err != nil {
		return err
	}
	return c.WriteOutcome(fasthttp.StatusNoContent, nil, outcome)
}
