package api_test

import (
	"bufio"
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"terse/internal/testutil"
	"terse/router/routertest"
)

const smallPasteConfig = "[pastes]\nmax_size = \"2MiB\""

func TestPasteCreation(t *testing.T) {
	routertest.RunSubtests(t, options{Config: smallPasteConfig}, routertest.Subtests{
		"RoundTrip":             testPasteRoundTrip,
		"Idempotency":           testPasteIdempotency,
		"RejectsInvalidRequest": testPasteRejectsInvalidRequest,
		"BodyFraming":           testPasteBodyFraming,
	})
}

func testPasteRoundTrip(t *testing.T, node *routertest.Node) {
	for _, text := range [][]byte{
		{}, []byte("a\r\nb\n"), []byte("<name>"), []byte("a=b&c+d%20"), {0x63, 0x61, 0x66, 0xE9, 0x00, 0xFF},
		generateRandomBytes(2 << 20),
	} {
		address := node.UploadPaste("", text)
		expectPasteText(t, node.WithToken("").Do("GET "+address+"?fbclid=zz", nil), http.StatusOK, text)
		node.WithToken("").Do("HEAD "+address, nil).
			ExpectStatus(http.StatusOK).ExpectHeader("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(text))).
			ExpectHeader("Content-Length", fmt.Sprint(len(text)))
	}
	for _, text := range []string{"", "a\r\nb\n", strings.Repeat("é\"\n", 512<<10)} {
		created := node.Do("POST /pastes", map[string]string{"text": text, "expiresIn": "7d"},
			routertest.JSONContentType).ExpectStatus(http.StatusCreated, `"expiresAt"`)
		address := "/pastes/" + created.GetField("id")
		actual := []string{
			created.GetField("url"), created.GetField("viewUrl"), created.GetField("size"), created.GetField("sha256"),
		}
		checksum := fmt.Sprintf("%x", sha256.Sum256([]byte(text)))
		expected := []string{node.URL + address, node.URL + address + "/view", fmt.Sprint(len(text)), checksum}
		if !slices.Equal(actual, expected) {
			t.Errorf("created %q, expected %q", actual, expected)
		}
		expectPasteText(t, node.Do("GET "+address, nil), http.StatusOK, []byte(text))
	}
}

func testPasteIdempotency(t *testing.T, node *routertest.Node) {
	address := node.UploadPaste("?requestKey=k", "text")
	if again := node.UploadPaste("", "text", "Idempotency-Key: k"); again != address {
		t.Errorf("the retry returned %s, expected %s", again, address)
	}
	node.Do("POST /pastes", `{"text":"text","requestKey":"k"}`, routertest.JSONContentType).
		ExpectStatus(http.StatusCreated, address)
	node.Do("POST /pastes", `{"text":"text","visibility":"private"}`, routertest.JSONContentType, "Idempotency-Key: k").
		ExpectStatus(http.StatusConflict)
	node.Do("POST /pastes?requestKey=k", "other").ExpectStatus(http.StatusConflict)
	node.Do("POST /pastes?requestKey=k", "text", "Idempotency-Key: j").ExpectStatus(http.StatusBadRequest, "differ")
}

func testPasteRejectsInvalidRequest(t *testing.T, node *routertest.Node) {
	const private = `{"text":"secret","visibility":"private"}`
	node.Do("POST /pastes", private, routertest.FormContentType).ExpectStatus(http.StatusUnsupportedMediaType, "raw=1")
	node.Do("POST /pastes", "\uFEFF"+private, routertest.FormContentType).ExpectStatus(http.StatusUnsupportedMediaType)
	node.Do("POST /pastes", "\uFEFF"+`{"text":"`+strings.Repeat("a", 1<<16)+`"}`, routertest.FormContentType).
		ExpectStatus(http.StatusUnsupportedMediaType)
	node.Do("POST /pastes", `{"text":"`+strings.Repeat("a", 1<<20)+`"}`).ExpectStatus(http.StatusUnsupportedMediaType)
	expectPasteText(t, node.Do("GET "+node.UploadPaste("?raw=1", private), nil), http.StatusOK, []byte(private))
	node.UploadPaste("", `{"log":"text"}`)
	node.WithToken("").Do("POST /pastes", "text").ExpectStatus(http.StatusUnauthorized)
	node.Do("POST /pastes?visibility=private", `{"text":""}`, routertest.JSONContentType).
		ExpectStatus(http.StatusBadRequest, "options go in the body")
	node.Do("POST /pastes", `{"text":"`+strings.Repeat("a", 2<<20+1)+`"}`, routertest.JSONContentType).
		ExpectStatus(http.StatusRequestEntityTooLarge, "pastes.max_size")
	for query, cause := range map[string]string{
		"visibility=": "public or private", "visibility=private&visibility=public": "more than once",
		"visiblity=private":                   "not an option",
		"visibility=secret":                   "public",
		"password=a":                          "Terse-Password",
		"burn=maybe":                          "1 or 0",
		"expiresIn=2y":                        "duration",
		"expiresIn=366d":                      "pastes.max_lifetime",
		"expiresAt=2001-01-01T10:00:00+03:00": "future",
		"sha256=00":                           "SHA-256",
	} {
		node.Do("POST /pastes?"+query, "text").ExpectStatus(http.StatusBadRequest, cause)
	}
}

// sendRawUpload writes a raw upload, in which rest holds the last headers and the body, and returns the final response.
func sendRawUpload(t *testing.T, client routertest.Client, rest string, closeWrite bool) (status int, body string) {
	t.Helper()
	connection, err := net.Dial("tcp", strings.TrimPrefix(client.URL, "http://"))
	testutil.RequireNoError(t, err)
	defer func() { _ = connection.Close() }()
	_ = connection.SetDeadline(time.Now().Add(30 * time.Second))
	fmt.Fprintf(connection, "POST /pastes HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer %s\r\n%s", client.Token, rest)
	if closeWrite {
		_ = connection.(*net.TCPConn).CloseWrite()
	}
	response, err := http.ReadResponse(bufio.NewReader(connection), nil)
	testutil.RequireNoError(t, err)
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func testPasteBodyFraming(t *testing.T, node *routertest.Node) {
	const chunked = "Transfer-Encoding: chunked\r\n\r\n"
	text := strings.Repeat("a", 300_000)
	chunk := fmt.Sprintf("%x\r\n%s\r\n", len(text), text)
	_, url := sendRawUpload(t, node.Client, chunked+chunk+chunk+"0\r\n\r\n", false)
	expectPasteText(t, node.Do("GET /pastes/"+path.Base(strings.TrimSpace(url)), nil), http.StatusOK, []byte(text+text))

	zoe := node.AsOwner("zoe")
	for rest, expected := range map[string]int{
		"Content-Length: 3000000\r\n\r\n" + text[:9000]:           http.StatusRequestEntityTooLarge,
		"Content-Length: 3000000\r\nExpect: 100-continue\r\n\r\n": http.StatusRequestEntityTooLarge,
		"Content-Length: 300001\r\n\r\n" + text:                   http.StatusBadRequest,
		chunked + chunk:                                           http.StatusBadRequest,
		chunked + strings.Repeat(chunk, 7):                        http.StatusRequestEntityTooLarge,
	} {
		if status, body := sendRawUpload(t, zoe, rest, true); status != expected {
			t.Errorf("%.30q: status %d with body %s, expected %d", rest, status, body, expected)
		}
	}
	zoe.Do("GET /pastes", nil).ExpectStatus(http.StatusOK, `{"pastes":[]}`)
}

func TestPasteUploadTimesOut(t *testing.T) {
	t.Parallel()
	node := routertest.Start(t, options{Config: "[pastes]\nupload_timeout = \"1s\""})
	status, body := sendRawUpload(t, node.Client, "Content-Length: 20000\r\n\r\n"+strings.Repeat("a", 10_000), false)
	if status != http.StatusRequestTimeout || !strings.Contains(body, "pastes.upload_timeout") {
		t.Errorf("status %d with body %s, expected 408 naming pastes.upload_timeout", status, body)
	}
}
