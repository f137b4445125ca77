package api_test

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"terse/internal/paste"
	"terse/internal/testutil"
	"terse/router/routertest"
)

// multiChunkSize is the size of a paste that is stored in several chunks before its body has ended.
const multiChunkSize = 600_000

func createPasteWithCurl(t *testing.T, client routertest.Client, stdin []byte, arguments ...string) paste.Paste {
	t.Helper()
	output, err := runCurl(t, client, stdin, arguments...)
	var created paste.Paste
	if err != nil || json.Unmarshal(output, &created) != nil {
		t.Fatalf("curl %q: %v: %s", arguments, err, output)
	}
	return created
}

func writeUploadFile(t *testing.T, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	testutil.RequireNoError(t, os.WriteFile(path, content, 0o600))
	return path
}

func TestCurlMultipartAppliesOptionsInAnyOrder(t *testing.T) {
	server := routertest.Start(t, options{})
	for _, text := range [][]byte{{}, []byte("a\r\n--b\r\n"), generateRandomBytes(multiChunkSize)} {
		path := writeUploadFile(t, "a.txt", text)
		for _, fields := range [][]string{
			{"text=@" + path, "visibility=private", "password=x", "burn=true"},
			{"visibility=private", "password=x", "burn=true", "file=@" + path},
			{"password=x", "text=<" + path, "title=a.txt", "burn=1", "visibility=private"},
		} {
			arguments := []string{server.URL + "/pastes"}
			for _, field := range fields {
				arguments = append(arguments, "-F", field)
			}
			created := createPasteWithCurl(t, server.Client, nil, arguments...)
			if created.Visibility != paste.Private || !created.Burn || !created.HasPassword ||
				created.Title != "a.txt" {
				t.Errorf("fields %q created %+v, expected a private burn paste a.txt with a password", fields, created)
			}
			reveal := "POST /pastes/" + created.ID + "/reveal"
			server.WithToken("").Do(reveal, object{"password": "x"}).ExpectStatus(http.StatusNotFound)
			expectPasteText(t, server.Do(reveal, object{"password": "x"}), http.StatusOK, text)
		}
	}
}

func TestCurlUploadFileCreatesPaste(t *testing.T) {
	server := routertest.Start(t, options{Config: "[pastes]\nmax_size = \"2MiB\""})
	text := generateRandomBytes(multiChunkSize)
	path := writeUploadFile(t, "build log.txt", text)
	longNamePath := "/pastes/" + strings.Repeat("n", 300)
	for _, test := range []struct{ source, path, expectedTitle string }{
		{path, "/pastes", ""},
		{"-", "/pastes", ""},
		{path, "/pastes/", "build log.txt"},
		{path, "/pastes/a.txt?title=chosen", "chosen"},
		{path, longNamePath, ""},
		{path, "/pastes/3hT9xKq2LmZ8vBn4", ""},
	} {
		created := createPasteWithCurl(t, server.Client, text, "-T", test.source, server.URL+test.path)
		if created.Title != test.expectedTitle {
			t.Errorf("PUT %s: title %q, expected %q", test.path, created.Title, test.expectedTitle)
		}
		expectPasteText(t, server.Visit("pastes/"+created.ID), http.StatusOK, text)
	}
	created := createPasteWithCurl(t, server.Client, nil, "-T", path, server.URL+"/pastes?visibility=private")
	server.Visit("pastes/" + created.ID).ExpectStatus(http.StatusNotFound)
	server.WithToken("").Do("PUT /pastes/a.txt", "text").ExpectStatus(http.StatusUnauthorized)

	oversizedPath := writeUploadFile(t, "oversized", generateRandomBytes(3<<20))
	output, _ := runCurl(t, server.Client, nil, "-T", oversizedPath, "--expect100-timeout", "60",
		"-w", "%{http_code} after %{size_upload} bytes", server.URL+"/pastes/")
	if !bytes.HasSuffix(output, []byte("413 after 0 bytes")) {
		t.Errorf("oversized upload: %s, expected 413 before the body is sent", output)
	}
}

func TestCurlRawBodyWithAccessFieldIsRejected(t *testing.T) {
	server := routertest.Start(t, options{})
	longText := strings.Repeat("x", multiChunkSize)
	bodies := []string{
		"text=hi&visibility=private", `{"content":"s","visibility":"private"}`,
		"text=" + longText + "&password=x", `{"content":"` + longText + `","burn":true}`,
	}
	for _, body := range bodies {
		output, err := runCurl(t, server.Client, []byte(body), "-d", "@-", server.URL+"/pastes")
		if err == nil || !bytes.Contains(output, []byte("raw=1")) {
			t.Errorf("body %.40q: %v: %s, expected a rejection", body, err, output)
		}
		server.Do("PUT /pastes/a.txt", body).ExpectStatus(http.StatusUnsupportedMediaType, "raw=1")
	}
	output, err := runCurl(t, server.Client, nil,
		"-H", "Content-Type: text/plain", "-F", "text=hi", "-F", "password=x", server.URL+"/pastes")
	if err == nil || !bytes.Contains(output, []byte("raw=1")) {
		t.Errorf("multipart sent as text/plain: %v: %s, expected a rejection", err, output)
	}
	expectNoPastes(t, server)

	for query, accepted := range map[string][]string{"?raw=1": bodies, "": {"a=b&c\n", `{"log":"burn"}`, longText}} {
		for _, body := range accepted {
			created := createPasteWithCurl(t, server.Client, []byte(body), "--data-binary", "@-",
				server.URL+"/pastes"+query)
			expectPasteText(t, server.Visit("pastes/"+created.ID), http.StatusOK, []byte(body))
		}
	}
}

func expectNoPastes(t *testing.T, server *routertest.Node) {
	t.Helper()
	server.Do("GET /pastes", nil).ExpectStatus(http.StatusOK, `{"pastes":[]}`)
	usedBytes, err := server.Server.Pastes.GetUsedBytes(t.Context(), adminPrincipal.Owner)
	if usedBytes != 0 || err != nil {
		t.Errorf("the owner uses %d bytes (%v), expected 0", usedBytes, err)
	}
}

const (
	multipartHeader = "Content-Type: multipart/form-data; boundary=b"
	closingBoundary = "--b--"
)

func formatPart(name, value string) string {
	return fmt.Sprintf("--b\r\nContent-Disposition: form-data; name=%q\r\n\r\n%s\r\n", name, value)
}

func TestInvalidMultipartPublishesNothing(t *testing.T) {
	server := routertest.Start(t, options{Config: "[pastes]\nmax_size = \"1MiB\""})
	text := formatPart("text", strings.Repeat("x", multiChunkSize))
	for _, test := range []struct{ query, body, expectedDetail string }{
		{"", formatPart("burn", "1") + closingBoundary, "text or file"},
		{"", text + formatPart("file", "more") + closingBoundary, "second part"},
		{"", text + formatPart("visiblity", "private") + closingBoundary, "not an option"},
		{"", text + formatPart("visibility", "secret") + closingBoundary, "public"},
		{"", formatPart("burn", "1") + text + formatPart("burn", "0") + closingBoundary, "more than once"},
		{"?visibility=private", text + formatPart("visibility", "public") + closingBoundary, "more than once"},
		{"?password=x", text + closingBoundary, "Terse-Password"},
		{"", text, "truncated after"},
		{"", text + "--b\r\n", "multipart"},
		{"", text + "--b\r\nContent-Disposition: form-da", "multipart"},
		{"", text + formatPart("password", "x"), "multipart"},
	} {
		server.Do("POST /pastes"+test.query, test.body, multipartHeader).
			ExpectStatus(http.StatusBadRequest, test.expectedDetail)
	}
	server.Do("POST /pastes", text, "Content-Type: multipart/form-data").ExpectStatus(http.StatusBadRequest, "boundary")
	for name, expectedDetail := range map[string]string{"text": "pastes.max_size", "content": "text or file"} {
		server.Do("POST /pastes", formatPart(name, strings.Repeat("x", 1<<20+1))+closingBoundary, multipartHeader).
			ExpectStatus(http.StatusRequestEntityTooLarge, expectedDetail)
	}
	encoded := strings.Replace(formatPart("text", "aGk="), "\r\n", "\r\nContent-Transfer-Encoding: base64\r\n", 1)
	server.Do("POST /pastes", encoded+closingBoundary, multipartHeader).ExpectStatus(http.StatusUnsupportedMediaType)
	expectNoPastes(t, server)
}

func TestMultipartCombinesFieldsWithQueryAndHeaders(t *testing.T) {
	server := routertest.Start(t, options{Config: "[pastes]\nmax_size = \"1MiB\""})
	body := formatPart("text", strings.Repeat("x", 1<<20)) + formatPart("burn", "1") + closingBoundary
	headers := []string{multipartHeader, "Terse-Password: x", "Idempotency-Key: key", "Accept: application/json"}
	created := server.Do("POST /pastes?visibility=private", body, headers...).
		ExpectStatus(http.StatusCreated, `"visibility":"private"`, `"burn":true`, `"hasPassword":true`)
	server.Do("POST /pastes?visibility=private", body, headers...).
		ExpectStatus(http.StatusCreated, created.GetField("id"))
}

func TestCurlUploadsStandardInputToDirectoryURL(t *testing.T) {
	server := routertest.Start(t, options{})
	created := createPasteWithCurl(t, server.Client, []byte("piped"), "-T", "-", server.URL+"/pastes/")
	server.Visit("pastes/"+created.ID).ExpectStatus(http.StatusOK, "piped")
}
