package api

import (
	"cmp"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"slices"
	"strings"

	"terse/internal/paste"
	"terse/internal/problem"
	"terse/router/api/pastebody"
	"terse/router/request"
)

var errNoTextPart = problem.NewFieldError("text", "the multipart body needs a part named text or file")

func hasMultipartBody(c *request.Context) bool {
	return strings.HasPrefix(strings.ToLower(c.GetHeader("Content-Type")), "multipart/")
}

func (h *PasteHandlers) parseMultipartUpload(c *request.Context) (paste.CreateRequest, error) {
	_, parameters, err := mime.ParseMediaType(c.GetHeader("Content-Type"))
	if err != nil || parameters["boundary"] == "" {
		return paste.CreateRequest{}, problem.New(problem.Invalid,
			"a multipart Content-Type needs a valid boundary parameter")
	}
	options, err := parseUploadQuery(c)
	if err != nil {
		return paste.CreateRequest{}, err
	}
	body, err := h.openUploadBody(c)
	if err != nil {
		return paste.CreateRequest{}, err
	}
	return parseMultipartBody(body, parameters["boundary"], options)
}

// A multipartUpload reads the parts of one paste: the text, and options before or after it.
type multipartUpload struct {
	body    io.Reader
	parts   *multipart.Reader
	options uploadOptions
}

// parseMultipartBody reads body up to the start of the text, which then streams.
// The result's Trailer supplies the options, so the paste is published only after the last part.
func parseMultipartBody(body io.Reader, boundary string, options uploadOptions) (paste.CreateRequest, error) {
	// mime/multipart reports a body that ends within a part's headers as complete, so it
	// must never see io.EOF. It then needs a line break after the closing boundary.
	unterminated := io.MultiReader(body, strings.NewReader("\r\n"), unexpectedEOFReader{})
	upload := &multipartUpload{body: body, parts: multipart.NewReader(unterminated, boundary), options: options}
	text, err := upload.readUntilText()
	if err != nil {
		return paste.CreateRequest{}, err
	}
	if text == nil {
		return paste.CreateRequest{}, errNoTextPart
	}
	return paste.CreateRequest{
		Text:     text,
		Size:     request.UnknownLength,
		FileName: text.FileName(),
		Trailer:  upload.readTrailer,
	}, nil
}

type unexpectedEOFReader struct{}

func (unexpectedEOFReader) Read([]byte) (int, error) { return 0, io.ErrUnexpectedEOF }

// readUntilText applies option parts, and returns the next text part, or nil after the closing boundary.
func (u *multipartUpload) readUntilText() (*multipart.Part, error) {
	for {
		part, err := u.parts.NextRawPart()
		if errors.Is(err, io.EOF) {
			return nil, nil
		}
		if err != nil {
			return nil, wrapMultipartError(err)
		}
		name := part.FormName()
		encoding := strings.ToLower(part.Header.Get("Content-Transfer-Encoding"))
		if !slices.Contains([]string{"", "7bit", "8bit", "binary"}, encoding) {
			return nil, problem.New(problem.Unsupported,
				"send the part %.100q without a Content-Transfer-Encoding", name)
		}
		if name == "text" || name == "file" {
			return part, nil
		}
		if err := u.readOption(name, part); err != nil {
			return nil, err
		}
	}
}

func (u *multipartUpload) readOption(name string, part io.Reader) error {
	value, err := io.ReadAll(io.LimitReader(part, pastebody.MaxEnvelopeSize+1))
	if err != nil {
		return wrapMultipartError(err)
	}
	if len(value) > pastebody.MaxEnvelopeSize {
		return problem.New(problem.TooLarge,
			"the part %.100q exceeds %d bytes: the text goes in a part named text or file",
			name, pastebody.MaxEnvelopeSize)
	}
	if err := u.options.rejectDuplicate(name); err != nil {
		return err
	}
	if name == "password" {
		u.options.Password = string(value)
		return nil
	}
	return u.options.setOption(name, string(value))
}

// readTrailer completes options, which holds the password and request key from the headers.
func (u *multipartUpload) readTrailer(options *paste.Options) error {
	secondText, err := u.readUntilText()
	if err != nil {
		return err
	}
	if secondText != nil {
		return problem.NewFieldError("text", "a paste has one text, but the body has a second part named %s",
			secondText.FormName())
	}
	if _, err := io.Copy(io.Discard, u.body); err != nil {
		return err
	}
	u.options.Password = cmp.Or(u.options.Password, options.Password)
	u.options.RequestKey, err = pastebody.MergeRequestKeys(u.options.RequestKey, options.RequestKey)
	*options = u.options.Options
	return err
}

func wrapMultipartError(err error) error {
	if problem.KindOf(err) != 0 {
		return err
	}
	return problem.New(problem.Invalid, "the body is not valid multipart/form-data: %.200v", err)
}
