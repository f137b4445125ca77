package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"terse/internal/alias"
	"terse/internal/clicks"
	"terse/internal/link"
	"terse/internal/units"
)

// CreateLinkRequest is the body of CreateLink.
type CreateLinkRequest struct {
	URL          string   `json:"url"`
	Alias        string   `json:"alias,omitzero"`
	Domain       string   `json:"domain,omitzero"`
	Title        string   `json:"title,omitzero"`
	Tags         []string `json:"tags,omitempty"`
	Status       int      `json:"status,omitzero"`
	ForwardQuery bool     `json:"forwardQuery,omitzero"`
	Visibility   string   `json:"visibility,omitzero"`
	MaxClicks    int64    `json:"maxClicks,omitzero"`
	Disabled     bool     `json:"disabled,omitzero"`
	Password     string   `json:"password,omitzero"`
	units.Expiry
}

// Link is the API representation of a link.
type Link = link.Link

// A Patch is a JSON merge patch: a nil value clears its field.
type Patch map[string]any

// A Ref names a link. An empty Domain is the server's default.
type Ref struct{ Key, Domain string }

// NewRequest returns a request to the link's route, with suffix appended to its path.
func (r Ref) NewRequest(method, suffix string) Request {
	request := Request{Method: method, Path: "/v1/links/" + url.PathEscape(r.Key) + suffix}
	if r.Domain != "" {
		request.Query = url.Values{"domain": {r.Domain}}
	}
	return request
}

// ResolveRef converts a key on a domain, or a short URL, to a Ref.
func (c *Client) ResolveRef(ctx context.Context, keyOrURL, domain string) (Ref, error) {
	if keyOrURL == "" {
		return Ref{}, errors.New("give a link's key or its short URL")
	}
	if !strings.Contains(keyOrURL, "://") {
		return Ref{Key: keyOrURL, Domain: domain}, nil
	}
	shortURL, err := url.Parse(keyOrURL)
	if err != nil {
		return Ref{}, err
	}
	key, ok := alias.ParsePath([]byte(shortURL.EscapedPath()))
	switch {
	case !ok || shortURL.Hostname() == "":
		return Ref{}, fmt.Errorf("%s is not a short URL", keyOrURL)
	case domain != "":
		return Ref{}, errors.New("a short URL names its own domain; give a key with --domain")
	}
	// Only the server knows its default domain, which need not be its API's host.
	found, err := c.GetLink(ctx, Ref{Key: key})
	if status := GetStatus(err); err != nil && status != http.StatusNotFound && status != http.StatusGone {
		return Ref{}, err
	}
	defaultURL, err := url.Parse(found.Value.ShortURL)
	if err == nil && strings.EqualFold(defaultURL.Hostname(), shortURL.Hostname()) {
		return Ref{Key: key}, nil
	}
	return Ref{Key: key, Domain: strings.ToLower(shortURL.Hostname())}, nil
}

// CreateLink creates exactly one link, even if the request is retried.
func (c *Client) CreateLink(ctx context.Context, link CreateLinkRequest) (Response[Link], error) {
	return Do[Link](ctx, c, Request{
		Method: http.MethodPost,
		Path:   "/v1/links",
		Header: NewIdempotencyHeader(),
		JSON:   link,
	})
}

// GetLink reads a link.
func (c *Client) GetLink(ctx context.Context, ref Ref) (Response[Link], error) {
	return Do[Link](ctx, c, ref.NewRequest(http.MethodGet, ""))
}

// EditLink changes a link.
func (c *Client) EditLink(ctx context.Context, ref Ref, patch Patch) (Response[Link], error) {
	request := ref.NewRequest(http.MethodPatch, "")
	request.JSON = patch
	return Do[Link](ctx, c, request)
}

// DeleteLink deletes a link.
func (c *Client) DeleteLink(ctx context.Context, ref Ref) (RawResponse, error) {
	response, err := Do[struct{}](ctx, c, ref.NewRequest(http.MethodDelete, ""))
	return response.RawResponse, err
}

// GetLinkStats reads a link's click statistics.
func (c *Client) GetLinkStats(ctx context.Context, ref Ref) (Response[clicks.Stats], error) {
	return Do[clicks.Stats](ctx, c, ref.NewRequest(http.MethodGet, "/stats"))
}
