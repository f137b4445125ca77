package web

import (
	"bytes"
	"errors"
	"io"

	"github.com/valyala/fasthttp"

	"terse/internal/paste"
	"terse/internal/problem"
	"terse/router/api"
	"terse/router/request"
)

// ViewerHandlers serve pastes as HTML pages.
type ViewerHandlers struct {
	Reader *api.PasteReader
	Viewer *Viewer
}

// Routes returns the group's routes.
func (h *ViewerHandlers) Routes() []request.Route {
	return []request.Route{
		request.NewRoute("GET /pastes/{id}/view", request.Public, h.viewPaste),
		request.NewRoute("POST /pastes/{id}/view", request.Public, h.revealPaste),
	}
}

func (h *ViewerHandlers) viewPaste(c *request.Context) error {
	text, err := h.Reader.OpenText(c)
	if sealed, ok := errors.AsType[paste.RevealRequiredError](err); ok {
		return WriteNotice(c, fasthttp.StatusOK, newRevealForm(sealed))
	}
	if err != nil {
		return err
	}
	return h.Viewer.RunWithPageSlot(func() error { return h.writePastePage(c, text) })
}

// revealPaste handles the submitted reveal form. It bypasses the viewer's
// concurrency limit, because the read may already have deleted the paste.
func (h *ViewerHandlers) revealPaste(c *request.Context) error {
	text, err := h.Reader.RevealText(c)
	switch {
	case problem.KindOf(err) == problem.Unauthenticated:
		form := newRevealForm(paste.RevealRequiredError{Password: true})
		form.Text = err.Error()
		return WriteNotice(c, fasthttp.StatusUnauthorized, form)
	case err != nil:
		return err
	case text.Size() > MaxShownSize: // a page would truncate the text, and a second read may be impossible
		c.Response.Header.Set("Content-Disposition", `attachment; filename="`+text.Paste().ID+`.txt"`)
		return api.WritePasteText(c, text, 0, text.Size())
	}
	return h.writePastePage(c, text)
}

func newRevealForm(sealed paste.RevealRequiredError) Notice {
	form := Notice{
		Title:       "Password needed",
		Text:        "this paste is protected",
		Button:      "Show the paste",
		AskPassword: sealed.Password,
	}
	if sealed.Burn {
		form.Title = "One-time paste"
		form.Text = "this paste can be read only once: showing it deletes it"
	}
	return form
}

func (h *ViewerHandlers) writePastePage(c *request.Context, text *paste.Text) error {
	var prefix bytes.Buffer
	if _, err := io.Copy(&prefix, text.NewReader(c.Ctx, 0, MaxShownSize)); err != nil {
		return err
	}
	setHTMLHeaders(c, ContentSecurityPolicy)
	c.Response.Header.Set("Cache-Control", "private, no-store")
	return h.Viewer.Render(c, text.Paste(), prefix.Bytes(), c.IsAuthenticated())
}
