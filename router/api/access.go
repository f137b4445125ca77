package api

import (
	"github.com/valyala/fasthttp"

	"terse/internal/audit"
	"terse/internal/auth"
	"terse/router/request"
)

// AccessHandlers serve tokens, owners and the audit trail.
type AccessHandlers struct {
	Tokens *auth.Tokens
	Owners *auth.Owners
	Audit  *audit.Trail
}

// Routes returns the group's routes.
func (h *AccessHandlers) Routes() []request.Route {
	return []request.Route{
		request.NewRoute("GET /v1/me", request.Authenticated, getPrincipal),
		request.NewRoute("POST /v1/tokens", request.Authenticated, h.createToken),
		request.NewRoute("GET /v1/tokens", request.Authenticated, h.listTokens),
		request.NewRoute("DELETE /v1/tokens/{id}", request.Authenticated, h.revokeToken),
		request.NewRoute("GET /v1/owners/{owner}", request.Authenticated, h.getOwner),
		request.NewRoute("PATCH /v1/owners/{owner}", request.Authenticated, h.editOwner),
		request.NewRoute("GET /v1/audit?limit&cursor&actor&action&target", request.Authenticated, h.listAuditEvents),
	}
}

func getPrincipal(c *request.Context) error {
	return c.WriteJSON(fasthttp.StatusOK, map[string]any{"owner": c.Principal.Owner, "role": c.Principal.Role})
}

func (h *AccessHandlers) createToken(c *request.Context) error {
	var tokenRequest auth.TokenRequest
	if err := c.ReadJSON(&tokenRequest); err != nil {
		return err
	}
	issued, err := h.Tokens.Create(c.Ctx, c.Principal, tokenRequest)
	if err != nil {
		return err
	}
	return c.WriteJSON(fasthttp.StatusCreated, issued)
}

func (h *AccessHandlers) listTokens(c *request.Context) error {
	tokens, err := h.Tokens.List(c.Ctx, c.Principal)
	if err != nil {
		return err
	}
	return c.WriteJSON(fasthttp.StatusOK, map[string]any{"tokens": tokens})
}

func (h *AccessHandlers) revokeToken(c *request.Context) error {
	_, outcome, err := h.Tokens.Revoke(c.Ctx, c.Principal, c.GetPathParameter("id"))
	if err != nil {
		return err
	}
	return c.WriteOutcome(fasthttp.StatusNoContent, nil, outcome)
}

func (h *AccessHandlers) getOwner(c *request.Context) error {
	owner, err := h.Owners.Get(c.Principal, c.GetPathParameter("owner"))
	if err != nil {
		return err
	}
	return c.WriteJSON(fasthttp.StatusOK, owner)
}

func (h *AccessHandlers) editOwner(c *request.Context) error {
	patch, err := c.ReadBody()
	if err != nil {
		return err
	}
	owner, outcome, err := h.Owners.Patch(c.Ctx, c.Principal, c.GetPathParameter("owner"), patch)
	if err != nil {
		return err
	}
	return c.WriteOutcome(fasthttp.StatusOK, owner, outcome)
}

func (h *AccessHandlers) listAuditEvents(c *request.Context) error {
	limit, err := c.ParseIntQuery("limit")
	if err != nil {
		return err
	}
	page, err := h.Audit.List(c.Ctx, c.Principal, audit.Query{
		Limit:  limit,
		Cursor: c.GetQuery("cursor"),
		Actor:  c.GetQuery("actor"),
		Action: c.GetQuery("action"),
		Target: c.GetQuery("target"),
	})
	if err != nil {
		return err
	}
	return c.WriteJSON(fasthttp.StatusOK, page)
}
