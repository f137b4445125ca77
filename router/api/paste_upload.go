package api

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"terse/internal/paste"
	"terse/internal/problem"
	"terse/router/api/pastebody"
	"terse/router/request"
)

const (
	// maxJSONEscapeLength is how many bytes of JSON one byte of text can take: \u0000.
	maxJSONEscapeLength = 6
	// jsonSniffLength is how much of a raw body is buffered to rule out JSON, which is the common case.
	jsonSniffLength = 64
)

// CheckUploadHeaders rejects a paste upload whose Content-Length or Content-Encoding is
// unacceptable, without reading the body. It returns nil for any other request.
func (h *PasteHandlers) CheckUploadHeaders(c *request.Context) error {
	path := string(c.URI().PathOriginal())
	isUpload := path == "/pastes" && (c.IsPost() || c.IsPut()) || strings.HasPrefix(path, pastePathPrefix) && c.IsPut()
	if !isUpload {
		return nil
	}
	_, err := h.openUploadBody(c)
	return err
}

func hasJSONBody(c *request.Context) bool {
	mediaType, _, _ := bytes.Cut(c.Request.Header.ContentType(), []byte(";"))
	return bytes.EqualFold(bytes.TrimSpace(mediaType), []byte("application/json"))
}

// openUploadBody limits the body to pastes.max_size plus the overhead of its encoding.
func (h *PasteHandlers) openUploadBody(c *request.Context) (io.Reader, error) {
	maxSize := h.Settings.MaxSize
	switch {
	case hasJSONBody(c):
		return c.OpenBody(maxJSONEscapeLength*maxSize+pastebody.MaxEnvelopeSize,
			"the JSON of a paste (pastes.max_size)")
	case hasMultipartBody(c):
		return c.OpenBody(maxSize+pastebody.MaxEnvelopeSize, "the multipart body of a paste (pastes.max_size)")
	}
	return c.OpenBody(maxSize, "a paste (pastes.max_size)")
}

// parseUpload reads the body up to the start of the text, which the result streams.
func (h *PasteHandlers) parseUpload(c *request.Context) (paste.CreateRequest, error) {
	switch {
	case hasJSONBody(c):
		return h.parseJSONUpload(c)
	case hasMultipartBody(c):
		return h.parseMultipartUpload(c)
	}
	return h.parseRawUpload(c)
}

func (h *PasteHandlers) parseJSONUpload(c *request.Context) (paste.CreateRequest, error) {
	for name := range c.QueryArgs().All() {
		if string(name) != "raw" {
			return paste.CreateRequest{}, problem.New(problem.Invalid,
				"with a JSON body, options go in the body, and %.100q is in the query", name)
		}
	}
	body, err := h.openUploadBody(c)
	if err != nil {
		return paste.CreateRequest{}, err
	}
	return pastebody.ParseJSON(body)
}

func (h *PasteHandlers) parseRawUpload(c *request.Context) (paste.CreateRequest, error) {
	options, err := parseUploadQuery(c)
	if err != nil {
		return paste.CreateRequest{}, err
	}
	text, err := h.openUploadBody(c)
	if err != nil {
		return paste.CreateRequest{}, err
	}
	if !options.isRaw {
		text, err = rejectMislabeledJSON(pastebody.RejectAccessFields(text))
		if err != nil {
			return paste.CreateRequest{}, err
		}
	}
	size := max(c.Request.Header.ContentLength(), request.UnknownLength)
	return paste.CreateRequest{Options: options.Options, Text: text, Size: int64(size)}, nil
}

// rejectMislabeledJSON returns a reader of all of body, or an error if body is
// probably a JSON upload that lacks its Content-Type.
func rejectMislabeledJSON(body io.Reader) (io.Reader, error) {
	prefix, err := extendPrefix(nil, body, jsonSniffLength)
	if err == nil && pastebody.MayBeJSON(prefix) {
		prefix, err = extendPrefix(prefix, body, pastebody.MaxEnvelopeSize)
	}
	if err != nil {
		return nil, err
	}
	if pastebody.ResemblesJSON(prefix) {
		return nil, problem.New(problem.Unsupported, "the body is a JSON object with text: "+
			"send it with Content-Type: application/json, or add ?raw=1 to paste it as it is")
	}
	return io.MultiReader(bytes.NewReader(prefix), body), nil
}

// extendPrefix reads from body until prefix has length bytes or body ends.
func extendPrefix(prefix []byte, body io.Reader, length int) ([]byte, error) {
	extended := append(make([]byte, 0, length), prefix...)
	count, err := io.ReadFull(body, extended[len(prefix):length])
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil
	}
	return extended[:len(prefix)+count], err
}
