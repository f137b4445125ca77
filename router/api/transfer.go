package api

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/valyala/fasthttp"

	"terse/internal/link"
	"terse/internal/link/transfer"
	"terse/internal/problem"
	"terse/router/request"
)

// TransferHandlers serve the import and export of links.
type TransferHandlers struct {
	Transfer *transfer.Service
	Errors   *request.ErrorMapper
}

// Routes returns the group's routes. They are not under /v1/links, where they would shadow aliases.
func (h *TransferHandlers) Routes() []request.Route {
	return []request.Route{
		request.NewRoute("POST /v1/import", request.Authenticated, h.importLinks),
		request.NewRoute("GET /v1/export"+linkListQuery, request.Authenticated, h.exportLinks),
	}
}

type importEntries []transfer.Entry

// UnmarshalJSONFrom fails at the first invalid entry.
func (entries *importEntries) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	*entries = make(importEntries, 0, link.MaxBatchSize)
	return decodeLinkArray(decoder, func(index int) error {
		*entries = append(*entries, transfer.Entry{})
		if err := json.UnmarshalDecode(decoder, &(*entries)[index]); err != nil {
			return problem.NewFieldError("links", "link %d is not valid: %.300v", index+1, err)
		}
		return nil
	})
}

type importResultDocument struct {
	transfer.ImportResult
	Error *request.ProblemDocument `json:"error,omitzero"`
}

func (h *TransferHandlers) importLinks(c *request.Context) error {
	var batch struct {
		transfer.ImportMode
		Links importEntries `json:"links"`
	}
	if err := readBatch(c, &batch); err != nil {
		return err
	}
	if batch.Links == nil {
		return errLinksNotArray
	}
	results, err := h.Transfer.Import(c.Ctx, c.Principal, batch.Links, batch.ImportMode)
	if err != nil {
		return err
	}
	documents := make([]importResultDocument, len(results))
	for i, result := range results {
		documents[i].ImportResult = result
		if result.Err != nil {
			documents[i].Error = h.Errors.MapError(result.Err).ToDocument()
		}
	}
	return c.WriteJSON(fasthttp.StatusOK, map[string]any{"results": documents})
}

func (h *TransferHandlers) exportLinks(c *request.Context) error {
	query, err := parseLinkQuery(c)
	if err != nil {
		return err
	}
	page, err := h.Transfer.Export(c.Ctx, c.Principal, query)
	if err != nil {
		return err
	}
	return c.WriteJSON(fasthttp.StatusOK, &page)
}
