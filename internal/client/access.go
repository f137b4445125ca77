package client

import (
	"context"
	"net/http"
	"net/url"

	"terse/internal/auth"
	"terse/internal/units"
)

// Identity is the owner and the role of a token.
type Identity struct {
	Owner string `json:"owner"`
	Role  string `json:"role"`
}

// CreateTokenRequest is the body of CreateToken.
type CreateTokenRequest struct {
	Identity
	Name string `json:"name,omitzero"`
	units.Expiry
}

// GetIdentity returns the identity of the client's token.
func (c *Client) GetIdentity(ctx context.Context) (Response[Identity], error) {
	return Do[Identity](ctx, c, Request{Method: http.MethodGet, Path: "/v1/me"})
}

// CreateToken creates a token.
func (c *Client) CreateToken(ctx context.Context, token CreateTokenRequest) (Response[auth.IssuedToken], error) {
	return Do[auth.IssuedToken](ctx, c, Request{Method: http.MethodPost, Path: "/v1/tokens", JSON: token})
}

// RevokeToken revokes a token.
func (c *Client) RevokeToken(ctx context.Context, id string) (RawResponse, error) {
	response, err := Do[struct{}](ctx, c, Request{Method: http.MethodDelete, Path: "/v1/tokens/" + url.PathEscape(id)})
	return response.RawResponse, err
}
