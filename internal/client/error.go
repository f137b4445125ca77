package client

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
)

// maxErrorBodyBytes bounds how much of an error response is parsed.
const maxErrorBodyBytes = 64 << 10

// Error is a response with a status other than 2xx. Detail is the server's own text.
type Error struct {
	Status     int           `json:"status"`
	Detail     string        `json:"detail"`
	RetryAfter time.Duration `json:"-"`
}

func (e *Error) Error() string {
	status := strings.TrimSpace(fmt.Sprintf("%d %s", e.Status, http.StatusText(e.Status)))
	if e.RetryAfter > 0 {
		return fmt.Sprintf("%s (%s; try again in %s)", e.Detail, status, e.RetryAfter)
	}
	return fmt.Sprintf("%s (%s)", e.Detail, status)
}

// GetStatus returns the HTTP status of the *Error in err, or 0.
func GetStatus(err error) int {
	if responseErr, ok := errors.AsType[*Error](err); ok {
		return responseErr.Status
	}
	return 0
}

func (c *Client) parseErrorResponse(response *http.Response) *Error {
	responseErr := &Error{Status: response.StatusCode}
	if seconds, err := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 32); err == nil {
		responseErr.RetryAfter = time.Duration(seconds) * time.Second
	}
	var document struct {
		Title  string `json:"title"`
		Detail string `json:"detail"`
	}
	err := json.UnmarshalRead(io.LimitReader(response.Body, maxErrorBodyBytes), &document)
	responseErr.Detail = cmp.Or(document.Detail, document.Title)
	if location := response.Header.Get("Location"); location != "" {
		responseErr.Detail = fmt.Sprintf("%s redirects to %s; give the server's own address", c.server, location)
	} else if err != nil || responseErr.Detail == "" {
		responseErr.Detail = c.server + " gave no reason, so it may be a proxy or not Terse's API"
	}
	return responseErr
}

func (c *Client) wrapTransportError(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	if errors.Is(err, syscall.ECONNREFUSED) {
		return fmt.Errorf(`nothing is listening at %s (%w); start a node with "terse serve", `+
			`or name another with --server`, c.server, syscall.ECONNREFUSED)
	}
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return fmt.Errorf("cannot trust %s: %w; name a private authority's certificate in SSL_CERT_FILE, "+
			"or add it to the system's", c.server, err)
	}
	return fmt.Errorf("no response from %s: %w", c.server, err)
}
