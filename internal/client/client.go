// Package client calls Terse's HTTP API. Do and Send are the core; the other
// files add the calls of one resource.
package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"terse/internal/retry"
)

const (
	// responseTimeout bounds one call of Do, including its retries.
	responseTimeout = 2 * time.Minute
	// maxResponseBytes exceeds the largest page of links. A larger response is an error.
	maxResponseBytes = 64 << 20
)

// A Client calls one server with one token. It never follows a redirect, which
// could send the token to another host or request a link's destination.
type Client struct {
	server, token string
	httpClient    *http.Client
}

// New returns a client of the server at the given URL.
func New(server, token string) (*Client, error) {
	server, err := ParseServer(server)
	if err != nil {
		return nil, err
	}
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, errors.New("the token has spaces or other characters that no token has")
	}
	noRedirects := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = transport.MaxIdleConns // some commands make many calls at once
	httpClient := &http.Client{Transport: transport, CheckRedirect: noRedirects}
	return &Client{server: server, token: token, httpClient: httpClient}, nil
}

// ParseServer validates a server's URL and returns its canonical form.
func ParseServer(server string) (string, error) {
	errInvalid := errors.New("the server must be a URL such as https://sho.example or http://127.0.0.1:8080")
	parsed, err := url.Parse(server)
	if err != nil {
		return "", errInvalid // err would quote any credentials in server
	}
	defaultPort, isWebScheme := map[string]string{"http": ":80", "https": ":443"}[parsed.Scheme]
	if !isWebScheme || parsed.Hostname() == "" || parsed.User != nil || strings.ContainsAny(server, "?#") {
		return "", errInvalid
	}
	host := strings.TrimSuffix(strings.ToLower(parsed.Host), defaultPort)
	return parsed.Scheme + "://" + host + strings.TrimRight(parsed.EscapedPath(), "/"), nil
}

// Server returns the server's URL, in the canonical form of ParseServer.
func (c *Client) Server() string { return c.server }

// A Request is one call of the API.
type Request struct {
	Method string
	// Path is already escaped.
	Path   string
	Query  url.Values
	Header http.Header
	// JSON, if not nil, is encoded as the body.
	JSON any
	// Body is sent otherwise. The request is retried only if this is nil, a
	// *bytes.Reader, a *bytes.Buffer or a *strings.Reader.
	Body io.Reader
}

// A Response is a successful response with its decoded body.
type Response[T any] struct {
	Value T
	RawResponse
}

// A RawResponse is the status and the undecoded body of a successful response.
type RawResponse struct {
	Status int
	// Body is the JSON as the server sent it, or empty.
	Body []byte
}

// GetPendingWarning returns the warning for a 202: the change is stored, but some node has not
// acknowledged it. It is empty for any other status.
func (r RawResponse) GetPendingWarning() string {
	if r.Status != http.StatusAccepted {
		return ""
	}
	const warning = "the change is stored, but a node has not confirmed it and may act on the old value"
	var accepted struct {
		StaleUntil string `json:"staleUntil"`
	}
	if json.Unmarshal(r.Body, &accepted) != nil || accepted.StaleUntil == "" {
		return warning + " until its lease ends"
	}
	return warning + " until " + accepted.StaleUntil
}

// Do makes a call whose response is a JSON document of type T, or empty.
func Do[T any](ctx context.Context, c *Client, request Request) (Response[T], error) {
	ctx, cancel := context.WithTimeoutCause(ctx, responseTimeout, fmt.Errorf("timed out after %s", responseTimeout))
	defer cancel()
	return doWithoutTimeout[T](ctx, c, request)
}

// doWithoutTimeout is Do limited only by ctx.
func doWithoutTimeout[T any](ctx context.Context, c *Client, request Request) (result Response[T], err error) {
	response, err := c.Send(ctx, request)
	if err != nil {
		return result, err
	}
	defer response.Body.Close()
	result.Status = response.StatusCode
	result.Body, err = io.ReadAll(http.MaxBytesReader(nil, response.Body, maxResponseBytes))
	if err != nil {
		return result, fmt.Errorf("read the response from %s: %w", c.server, err)
	}
	if len(result.Body) == 0 && (result.Status == http.StatusNoContent || result.Status == http.StatusAccepted) {
		return result, nil
	}
	if err := json.Unmarshal(result.Body, &result.Value); err != nil {
		return result, fmt.Errorf("%s did not respond as a Terse server does: %w", c.server, err)
	}
	return result, nil
}

// Send makes a call limited only by ctx, and returns a 2xx response
// for the caller to read and close. Any other status is an *Error.
func (c *Client) Send(ctx context.Context, request Request) (*http.Response, error) {
	httpRequest, err := c.buildHTTPRequest(ctx, request)
	if err != nil {
		return nil, err
	}
	for attempt := 1; ; attempt++ {
		response, err := c.sendOnce(httpRequest)
		delay, shouldRetry := decideRetry(httpRequest, err, attempt)
		if !shouldRetry {
			return response, err
		}
		if err := retry.Sleep(ctx, delay); err != nil {
			return nil, err
		}
		if httpRequest.GetBody != nil {
			httpRequest = httpRequest.Clone(ctx)
			httpRequest.Body, err = httpRequest.GetBody()
			if err != nil {
				return nil, err
			}
		}
	}
}

func (c *Client) buildHTTPRequest(ctx context.Context, request Request) (*http.Request, error) {
	header := http.Header{"Accept": {"application/json"}, "User-Agent": {"terse"}}
	if c.token != "" {
		header.Set("Authorization", "Bearer "+c.token)
	}
	if request.JSON != nil {
		body, err := json.Marshal(request.JSON)
		if err != nil {
			return nil, err
		}
		request.Body = bytes.NewReader(body)
		header.Set("Content-Type", "application/json")
	}
	maps.Copy(header, request.Header)
	httpRequest, err := http.NewRequestWithContext(ctx, request.Method, c.server+request.Path, request.Body)
	if err != nil {
		return nil, err
	}
	httpRequest.Header = header
	httpRequest.URL.RawQuery = request.Query.Encode()
	return httpRequest, nil
}

func (c *Client) sendOnce(request *http.Request) (*http.Response, error) {
	response, err := c.httpClient.Do(request)
	if err != nil {
		return nil, c.wrapTransportError(err)
	}
	if response.StatusCode/100 != 2 {
		defer response.Body.Close()
		return nil, c.parseErrorResponse(response)
	}
	return response, nil
}
