package client

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"terse/internal/paste"
	"terse/internal/units"
)

// CreatePasteRequest holds the arguments of CreatePaste.
type CreatePasteRequest struct {
	Text                      io.Reader
	Title, Language, Password string
	Private, Burn             bool
	units.Expiry
}

// Paste describes a stored paste.
type Paste struct {
	paste.Paste
	URL     string `json:"url"`
	ViewURL string `json:"viewUrl"`
}

// PasteList is one page of an owner's pastes, newest first.
type PasteList struct {
	Pastes []Paste `json:"pastes"`
	Next   string  `json:"next"`
}

func (p CreatePasteRequest) encodeQuery() url.Values {
	query := url.Values{"raw": {"1"}}
	setIfNotEmpty(query, "title", p.Title)
	setIfNotEmpty(query, "language", p.Language)
	if p.Private {
		query.Set("visibility", "private")
	}
	if p.Burn {
		query.Set("burn", "1")
	}
	if p.ExpiresAt != nil {
		query.Set("expiresAt", p.ExpiresAt.Format(time.RFC3339Nano))
	}
	if p.ExpiresIn != nil {
		query.Set("expiresIn", p.ExpiresIn.String())
	}
	return query
}

func setIfNotEmpty(query url.Values, name, value string) {
	if value != "" {
		query.Set(name, value)
	}
}

// CreatePaste streams a text to the server, with no timeout.
func (c *Client) CreatePaste(ctx context.Context, p CreatePasteRequest) (Response[Paste], error) {
	header := NewIdempotencyHeader()
	header.Set("Content-Type", "application/octet-stream")
	if p.Password != "" {
		header.Set("Terse-Password", p.Password)
	}
	request := Request{Method: http.MethodPost, Path: "/pastes", Query: p.encodeQuery(), Header: header, Body: p.Text}
	return doWithoutTimeout[Paste](ctx, c, request)
}

// ListPastes lists the pastes of owner, or else the caller's.
func (c *Client) ListPastes(ctx context.Context, owner, cursor string, limit int) (Response[PasteList], error) {
	query := url.Values{"limit": {strconv.Itoa(limit)}}
	setIfNotEmpty(query, "owner", owner)
	setIfNotEmpty(query, "cursor", cursor)
	return Do[PasteList](ctx, c, Request{Method: http.MethodGet, Path: "/pastes", Query: query})
}

// CopyPaste writes the text of a paste to w. It never consumes a burn-after-reading paste.
func (c *Client) CopyPaste(ctx context.Context, w io.Writer, idOrURL string) error {
	return c.copyText(ctx, w, Request{Method: http.MethodGet, Path: buildPastePath(idOrURL)})
}

// RevealPaste writes the text of a burn or password paste to w. Its retry token
// lets it repeat the request if the response is lost.
func (c *Client) RevealPaste(ctx context.Context, w io.Writer, idOrURL, password string) error {
	return c.copyText(ctx, w, Request{
		Method: http.MethodPost,
		Path:   buildPastePath(idOrURL) + "/reveal",
		Header: NewIdempotencyHeader(),
		JSON:   map[string]string{"password": password},
	})
}

// DeletePaste deletes a paste.
func (c *Client) DeletePaste(ctx context.Context, idOrURL string) error {
	request := Request{Method: http.MethodDelete, Path: buildPastePath(idOrURL), Header: NewIdempotencyHeader()}
	_, err := Do[struct{}](ctx, c, request)
	return err
}

// buildPastePath takes only the ID from a URL, so the token goes to no other server.
func buildPastePath(idOrURL string) string {
	id := idOrURL
	if _, rest, isURL := strings.Cut(idOrURL, "/pastes/"); isURL {
		id = rest[:strings.IndexAny(rest+"/", "/?#")]
	}
	if id == "" {
		id = "-" // an empty ID would request the list of pastes
	}
	return "/pastes/" + url.PathEscape(id)
}
