package api

import (
	"bytes"
	"io"
	"mime/multipart"
	"testing"

	"terse/internal/paste"
)

func parseWholeMultipart(body []byte, boundary string) (text []byte, options paste.Options, err error) {
	upload, err := parseMultipartBody(bytes.NewReader(body), boundary, uploadOptions{})
	if err != nil {
		return nil, options, err
	}
	text, err = io.ReadAll(upload.Text)
	if err != nil {
		return nil, options, err
	}
	err = upload.Trailer(&options)
	return text, options, err
}

// However a body is truncated, the result is an error or the whole text with the password that follows it.
func FuzzParseMultipartBody(f *testing.F) {
	f.Add([]byte("a\r\n--"))
	f.Fuzz(func(t *testing.T, text []byte) {
		_, _, _ = parseWholeMultipart(text, "b") // must not panic

		var body bytes.Buffer
		writer := multipart.NewWriter(&body)
		_ = writer.WriteField("text", string(text)) // a bytes.Buffer cannot fail
		textEnd := body.Len()
		_ = writer.WriteField("password", "secret")
		_ = writer.Close()
		for length := textEnd; length <= body.Len(); length++ {
			parsed, options, err := parseWholeMultipart(body.Bytes()[:length], writer.Boundary())
			if err != nil && length < body.Len() {
				continue
			}
			if err != nil || !bytes.Equal(parsed, text) || options.Password != "secret" {
				t.Fatalf("%d of %d bytes: text %q, password %q, error %v; expected text %q and the password",
					length, body.Len(), parsed, options.Password, err, text)
			}
		}
	})
}
