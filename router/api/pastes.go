package api

import (
	"cmp"
	"strings"
	"time"

	"github.com/valyala/fasthttp"

	"terse/internal/paste"
	"terse/router/api/pastebody"
	"terse/router/request"
)

// PasteHandlers serve /pastes, except for the HTML viewer.
type PasteHandlers struct {
	Pastes   *paste.Service
	Reader   *PasteReader
	Settings paste.Settings
	BaseURL  string
}

// Routes returns the group's routes.
func (h *PasteHandlers) Routes() []request.Route {
	return []request.Route{
		request.NewRoute("POST /pastes"+request.UncheckedQuery, request.Authenticated, h.createPaste),
		request.NewRoute("PUT /pastes"+request.UncheckedQuery, request.Authenticated, h.createPaste),
		request.NewRoute("PUT /pastes/{id}"+request.UncheckedQuery, request.Authenticated, h.createPaste),
		request.NewRoute("GET /pastes?owner&limit&cursor", request.Authenticated, h.listPastes),
		request.NewRoute("DELETE /pastes/{id}", request.Authenticated, h.deletePaste),
		request.NewRoute("GET /pastes/{id}", request.Public, h.getPaste),
		request.NewRoute("POST /pastes/{id}/reveal", request.Public, h.revealPaste),
	}
}

// pasteDocument is the JSON representation of a paste.
type pasteDocument struct {
	paste.Paste
	URL     string `json:"url"`
	ViewURL string `json:"viewUrl"`
}

func (h *PasteHandlers) newPasteDocument(source paste.Paste) pasteDocument {
	url := h.BaseURL + pastePathPrefix + source.ID
	return pasteDocument{Paste: source, URL: url, ViewURL: url + "/view"}
}

func (h *PasteHandlers) createPaste(c *request.Context) error {
	c.SetTimeout(time.Duration(h.Settings.UploadTimeout))
	upload, err := h.parseUpload(c)
	if err != nil {
		return err
	}
	upload.RequestKey, err = pastebody.MergeRequestKeys(upload.RequestKey, c.GetIdempotencyKey())
	if err != nil {
		return err
	}
	upload.FileName = cmp.Or(upload.FileName, c.GetPathParameter("id")) // curl -T appends the file name to /pastes/
	upload.Password = c.GetHeader(request.PasswordHeader)
	created, err := h.Pastes.Create(c.Ctx, c.Principal, upload)
	if err != nil {
		return err
	}
	c.SetTimeout(request.DefaultTimeout)
	document := h.newPasteDocument(created)
	c.Response.Header.Set("Location", document.URL)
	if hasJSONBody(c) || strings.HasPrefix(c.GetHeader("Accept"), "application/json") {
		return c.WriteJSON(fasthttp.StatusCreated, &document)
	}
	c.SetStatusCode(fasthttp.StatusCreated)
	c.WriteText(document.URL + "\n")
	return nil
}

func (h *PasteHandlers) listPastes(c *request.Context) error {
	limit, err := c.ParseIntQuery("limit")
	if err != nil {
		return err
	}
	query := paste.Query{Owner: c.GetQuery("owner"), Cursor: c.GetQuery("cursor"), Limit: limit}
	page, err := h.Pastes.List(c.Ctx, c.Principal, query)
	if err != nil {
		return err
	}
	response := struct {
		Pastes []pasteDocument `json:"pastes"`
		Next   string          `json:"next,omitzero"`
	}{Next: page.Next}
	for _, listed := range page.Pastes {
		response.Pastes = append(response.Pastes, h.newPasteDocument(listed))
	}
	return c.WriteJSON(fasthttp.StatusOK, &response)
}

func (h *PasteHandlers) deletePaste(c *request.Context) error {
	c.SetStatusCode(fasthttp.StatusNoContent)
	return h.Pastes.Delete(c.Ctx, c.Principal, c.GetPathParameter("id"))
}
