// Package pastebody parses and checks the HTTP request body of a paste upload,
// in memory that does not grow with the size of the text.
package pastebody

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"terse/internal/paste"
	"terse/internal/problem"
	"terse/router/request"
)

// MaxEnvelopeSize limits the envelope, which is every byte of a body other than
// the text. The envelope is buffered, and a larger one is rejected as too large.
const MaxEnvelopeSize = 32 << 10

// byteOrderMark starts the JSON files that some Windows tools write.
const byteOrderMark = "\uFEFF"

var (
	errNoText           = problem.NewFieldError("text", "the body must be a JSON object with a string named text")
	errEnvelopeTooLarge = problem.New(problem.TooLarge,
		"the members other than text are limited to %d bytes", MaxEnvelopeSize)
)

// ParseJSON reads a JSON object of paste.Options and a member named text, up to
// the start of the text. The request's Text streams that string, and its Trailer
// parses the options, because they may follow the text.
func ParseJSON(body io.Reader) (paste.CreateRequest, error) {
	var consumed bytes.Buffer
	offset, err := findTextMember(io.TeeReader(io.LimitReader(body, MaxEnvelopeSize), &consumed))
	if err != nil {
		if consumed.Len() == MaxEnvelopeSize {
			return paste.CreateRequest{}, errEnvelopeTooLarge
		}
		return paste.CreateRequest{}, request.MapJSONError(err)
	}
	head := consumed.Bytes()[:offset]
	remainder := bufio.NewReader(io.MultiReader(bytes.NewReader(consumed.Bytes()[offset:]), body))
	if err := skipToString(remainder); err != nil {
		return paste.CreateRequest{}, request.MapJSONError(err)
	}
	return paste.CreateRequest{
		Text:    &stringReader{source: remainder},
		Size:    -1,
		Trailer: func(options *paste.Options) error { return readOptions(head, remainder, options) },
	}, nil
}

// readOptions parses the envelope: head, which ends with the name of the text
// member, and the remainder of the body after the text. It preserves a request
// key or password that options already has.
func readOptions(head []byte, remainder io.Reader, options *paste.Options) error {
	tail, err := io.ReadAll(io.LimitReader(remainder, MaxEnvelopeSize))
	if err != nil {
		return request.MapJSONError(err)
	}
	if len(head)+len(tail) >= MaxEnvelopeSize {
		return errEnvelopeTooLarge
	}
	var parsed struct {
		paste.Options
		Text string `json:"text"`
	}
	envelope := slices.Concat(head, []byte(`:""`), tail)
	if err := request.DecodeJSON(envelope, &parsed); err != nil {
		return err
	}
	parsed.Password = cmp.Or(parsed.Password, options.Password)
	parsed.RequestKey, err = MergeRequestKeys(parsed.RequestKey, options.RequestKey)
	*options = parsed.Options
	return err
}

// MergeRequestKeys returns whichever of the requestKey option and the
// Idempotency-Key header is set. If both are set, they must be equal.
func MergeRequestKeys(requestKey, idempotencyKey string) (string, error) {
	if requestKey != "" && idempotencyKey != "" && requestKey != idempotencyKey {
		return "", problem.NewFieldError("requestKey", "requestKey and Idempotency-Key differ")
	}
	return cmp.Or(requestKey, idempotencyKey), nil
}

// MayBeJSON reports whether ResemblesJSON could be true of a body that starts with prefix.
func MayBeJSON(prefix []byte) bool {
	prefix = bytes.TrimLeft(prefix, byteOrderMark+" \t\r\n")
	return len(prefix) == 0 || prefix[0] == '{'
}

// ResemblesJSON reports whether a body looks like the input of ParseJSON. prefix
// is the whole body, or its first MaxEnvelopeSize bytes.
func ResemblesJSON(prefix []byte) bool {
	isTruncated := len(prefix) >= MaxEnvelopeSize
	prefix = bytes.TrimPrefix(prefix, []byte(byteOrderMark))
	if !MayBeJSON(prefix) {
		return false
	}
	if _, err := findTextMember(bytes.NewReader(prefix)); err != nil {
		return false
	}
	decoder := newLenientDecoder(bytes.NewReader(prefix))
	if err := decoder.SkipValue(); err != nil {
		return isTruncated && errors.Is(err, io.ErrUnexpectedEOF)
	}
	_, err := decoder.ReadToken()
	return errors.Is(err, io.EOF) // JSON Lines has a second value
}

func newLenientDecoder(source io.Reader) *jsontext.Decoder {
	return jsontext.NewDecoder(source, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}

// findTextMember returns the offset just past the name of the top-level member "text".
func findTextMember(body io.Reader) (int64, error) {
	decoder := newLenientDecoder(body)
	first, err := decoder.ReadToken()
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	if err != nil || first.Kind() != '{' {
		return 0, errNoText
	}
	for {
		name, err := decoder.ReadToken()
		switch {
		case err != nil:
			return 0, err
		case name.Kind() == '}':
			return 0, errNoText
		case name.String() == "text":
			return decoder.InputOffset(), nil
		}
		if err := decoder.SkipValue(); err != nil {
			return 0, err
		}
	}
}

// skipToString consumes the colon and the opening quote that follow a member's name.
func skipToString(source *bufio.Reader) error {
	expected := `:"`
	for range MaxEnvelopeSize {
		char, err := source.ReadByte()
		switch {
		case err != nil:
			return err
		case char == expected[0]:
			expected = expected[1:]
			if expected == "" {
				return nil
			}
		case char != ' ' && char != '\t' && char != '\r' && char != '\n':
			return errNoText
		}
	}
	return errEnvelopeTooLarge
}
