package api

import (
	"github.com/valyala/fasthttp"

	"terse/internal/reindex"
	"terse/router/request"
)

// IndexHandlers serve rebuilds of the link index.
type IndexHandlers struct {
	Reindexer *reindex.Service
}

// Routes returns the group's routes.
func (h *IndexHandlers) Routes() []request.Route {
	return []request.Route{request.NewRoute("POST /v1/index/rebuild", request.Authenticated, h.rebuildIndex)}
}

func (h *IndexHandlers) rebuildIndex(c *request.Context) error {
	var rebuildRequest reindex.Request
	if request.HasBody(c.RequestCtx) {
		if err := c.ReadJSON(&rebuildRequest); err != nil {
			return err
		}
	}
	progress, err := h.Reindexer.RebuildPage(c.Ctx, c.Principal, rebuildRequest)
	if err != nil {
		return err
	}
	return c.WriteJSON(fasthttp.StatusOK, &progress)
}
