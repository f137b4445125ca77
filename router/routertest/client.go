package routertest

import (
	"bytes"
	"io"
	"net/http"
	"path"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
)

// A Client sends requests with one token and never follows a redirect. It
// validates every response against the OpenAPI document.
type Client struct {
	URL   string
	Token string

	t         testing.TB
	transport *http.Transport
	succeeded *sync.Map // the routes that have returned a status below 400
}

// maxIdleConnections exceeds the concurrency of any test, so that connections are reused.
const maxIdleConnections = 256

// Request headers that tests of several packages send.
const (
	JSONContentType = "Content-Type: application/json"
	FormContentType = "Content-Type: application/x-www-form-urlencoded"
	AcceptHTML      = "Accept: text/html"
)

// NewClient returns a Client for the node at url that reports failures to t.
func NewClient(t testing.TB, url, token string) Client {
	transport := &http.Transport{MaxIdleConnsPerHost: maxIdleConnections, DisableCompression: true}
	return Client{URL: url, Token: token, t: t, transport: transport, succeeded: &sync.Map{}}
}

// WithToken returns a copy of c that sends token, or no Authorization header if token is empty.
func (c Client) WithToken(token string) Client {
	c.Token = token
	return c
}

// AsOwner returns a Client with a new user token of owner.
func (c Client) AsOwner(owner string) Client {
	c.t.Helper()
	response := c.Do("POST /v1/tokens", map[string]string{"owner": owner}).ExpectStatus(http.StatusCreated)
	return c.WithToken(response.GetField("token"))
}

// Shorten creates a link from a JSON body, and returns its key.
func (c Client) Shorten(body any, headers ...string) string {
	c.t.Helper()
	return c.Do("POST /v1/links", body, headers...).ExpectStatus(http.StatusCreated).GetField("key")
}

// UploadPaste posts text as curl --data-binary does, and returns the paste's path. query is empty or starts with "?".
func (c Client) UploadPaste(query string, text any, headers ...string) string {
	c.t.Helper()
	response := c.Do("POST /pastes"+query, text, append(headers, FormContentType)...)
	response.ExpectStatus(http.StatusCreated, c.URL+"/pastes/")
	return "/pastes/" + path.Base(strings.TrimSuffix(string(response.Body), "\n"))
}

// Visit sends a GET without a token. path has no leading slash.
func (c Client) Visit(path string, headers ...string) Response {
	c.t.Helper()
	return c.WithToken("").Do("GET /"+path, nil, headers...)
}

// Do sends a request such as "GET /v1/me". A body other than a string or a byte
// slice is encoded as JSON. Each header has the form "Name: value".
func (c Client) Do(request string, body any, headers ...string) Response {
	c.t.Helper()
	response, err := c.TryDo(request, body, headers...)
	if err != nil {
		c.t.Errorf("%s: %v", request, err)
	}
	return response
}

// TryDo is like Do, but returns a transport error instead of failing the test.
func (c Client) TryDo(request string, body any, headers ...string) (Response, error) {
	response := Response{t: c.t, request: request}
	content, err := encodeBody(body)
	if err != nil {
		return response, err
	}
	method, path, _ := strings.Cut(request, " ")
	outgoing, err := http.NewRequest(method, c.URL+path, bytes.NewReader(content))
	if err != nil {
		return response, err
	}
	if c.Token != "" {
		outgoing.Header.Set("Authorization", "Bearer "+c.Token)
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		outgoing.Header.Set(name, value)
	}
	outgoing.Host = outgoing.Header.Get("Host")
	incoming, err := c.transport.RoundTrip(outgoing)
	if err != nil {
		return response, err
	}
	defer incoming.Body.Close()
	response.Status = incoming.StatusCode
	response.Header = incoming.Header
	response.Body, err = io.ReadAll(incoming.Body)
	if err != nil {
		return response, err
	}
	c.checkContract(outgoing, response)
	return response, nil
}

func encodeBody(body any) ([]byte, error) {
	switch body := body.(type) {
	case nil:
		return nil, nil
	case string:
		return []byte(body), nil
	case []byte:
		return body, nil
	}
	return json.Marshal(body)
}
