package api

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"github.com/valyala/fasthttp"

	"terse/internal/paste"
	"terse/router/request"
)

// pasteETagLength is that of a quoted hexadecimal SHA-256 digest.
const pasteETagLength = 2*sha256.Size + len(`""`)

// A PasteReader opens the paste that a request names, for the API and for the HTML viewer.
type PasteReader struct {
	Pastes *paste.Service
	// Identify sets the request's principal if it has credentials, which a private paste requires.
	Identify        func(*request.Context) error
	Proxies         request.TrustedProxies
	DownloadTimeout time.Duration
}

// OpenText returns the text, or a paste.RevealRequiredError if it requires RevealText.
func (r *PasteReader) OpenText(c *request.Context) (*paste.Text, error) {
	if err := r.Identify(c); err != nil {
		return nil, err
	}
	c.SetTimeout(r.DownloadTimeout)
	return r.Pastes.Open(c.Ctx, c.Principal, getPasteID(c))
}

// RevealText returns the text of a paste that may have a password or be deleted by the read.
func (r *PasteReader) RevealText(c *request.Context) (*paste.Text, error) {
	if err := r.Identify(c); err != nil {
		return nil, err
	}
	form, err := c.ReadCredentialsForm()
	if err != nil {
		return nil, err
	}
	credentials, err := c.ParseCredentials(form, r.Proxies)
	if err != nil {
		return nil, err
	}
	c.SetTimeout(r.DownloadTimeout)
	return r.Pastes.Reveal(c.Ctx, c.Principal, getPasteID(c), credentials.Attempt, credentials.RetryToken)
}

func (h *PasteHandlers) getPaste(c *request.Context) error {
	text, err := h.Reader.OpenText(c)
	if _, isSealed := errors.AsType[paste.RevealRequiredError](err); isSealed && c.AcceptsHTML() {
		c.Response.Header.Set("Location", pastePathPrefix+getPasteID(c)+"/view")
		c.SetStatusCode(fasthttp.StatusSeeOther)
		return nil
	}
	if err != nil {
		return err
	}
	etag := append(make([]byte, 0, pasteETagLength), '"')
	etag = append(hex.AppendEncode(etag, text.Sum()), '"')
	c.Response.Header.SetCanonical([]byte("Etag"), etag)
	c.Response.Header.SetCanonical([]byte("Accept-Ranges"), []byte("bytes"))
	cachedETags := c.Request.Header.Peek("If-None-Match")
	if bytes.Contains(cachedETags, etag) || string(cachedETags) == "*" {
		c.SetStatusCode(fasthttp.StatusNotModified)
		return nil
	}
	start, end, err := applyRangeHeader(c, etag, text.Size())
	if err != nil {
		return err
	}
	return WritePasteText(c, text, start, end)
}

func (h *PasteHandlers) revealPaste(c *request.Context) error {
	text, err := h.Reader.RevealText(c)
	if err != nil {
		return err
	}
	return WritePasteText(c, text, 0, text.Size())
}

// applyRangeHeader returns the bytes [start, end) to send, and sets the status and Content-Range of
// a partial response. As RFC 9110 allows, several ranges, or a unit other than bytes, select everything.
func applyRangeHeader(c *request.Context, etag []byte, size int64) (start, end int64, err error) {
	byteRange := c.Request.Header.Peek("Range")
	if !bytes.HasPrefix(byteRange, []byte("bytes=")) || bytes.ContainsRune(byteRange, ',') || c.IsHead() {
		return 0, size, nil
	}
	if condition := c.Request.Header.Peek("If-Range"); len(condition) > 0 && !bytes.Equal(condition, etag) {
		return 0, size, nil
	}
	first, last, err := fasthttp.ParseByteRange(byteRange, int(size))
	if err != nil {
		c.Response.Header.Set("Content-Range", fmt.Sprintf("bytes */%d", size))
		return 0, 0, request.HTTPError{
			Status: fasthttp.StatusRequestedRangeNotSatisfiable,
			Detail: fmt.Sprintf("the range is not within the paste's %d bytes", size),
		}
	}
	c.SetStatusCode(fasthttp.StatusPartialContent)
	c.Response.Header.SetContentRange(first, last, int(size))
	return int64(first), int64(last) + 1, nil
}

// WritePasteText responds with the bytes [start, end) of text. It fetches the first
// chunk before the headers are sent, so that a failure can still become an error response.
func WritePasteText(c *request.Context, text *paste.Text, start, end int64) error {
	firstChunk, err := text.ReadChunk(c.Ctx, start)
	if err != nil {
		return err
	}
	c.SetContentType(request.ContentTypeText)
	c.Response.Header.SetCanonical([]byte("Cache-Control"), []byte("private, no-store"))
	c.Response.Header.SetCanonical([]byte("X-Robots-Tag"), []byte("noindex"))
	length := int(end - start)
	if length > len(firstChunk) {
		c.SetBodyStream(text.NewReader(c.Ctx, start, end), length)
		return nil
	}
	c.Response.SetBodyRaw(firstChunk[:length])
	c.Response.Header.SetContentLength(length) // fasthttp would omit a zero length from a HEAD response
	return nil
}
