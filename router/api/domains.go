package api

import (
	"github.com/valyala/fasthttp"

	"terse/internal/domain"
	"terse/internal/problem"
	"terse/router/request"
)

// DomainHandlers serve custom domains.
type DomainHandlers struct {
	Domains *domain.Registry
}

// Routes returns the group's routes.
func (h *DomainHandlers) Routes() []request.Route {
	return []request.Route{
		request.NewRoute("GET /v1/domains", request.Authenticated, h.listDomains),
		request.NewRoute("POST /v1/domains", request.Authenticated, h.addDomain),
		request.NewRoute("GET /v1/domains/{host}", request.Authenticated, h.getDomain),
		request.NewRoute("PATCH /v1/domains/{host}", request.Authenticated, h.editDomain),
		request.NewRoute("DELETE /v1/domains/{host}", request.Authenticated, h.removeDomain),
	}
}

func (h *DomainHandlers) listDomains(c *request.Context) error {
	return c.WriteJSON(fasthttp.StatusOK, map[string]any{"domains": h.Domains.List(c.Principal)})
}

func (h *DomainHandlers) addDomain(c *request.Context) error {
	var body struct {
		Host string `json:"host"`
		domain.Patch
	}
	if err := c.ReadJSON(&body); err != nil {
		return err
	}
	if h.isRequestHost(c, body.Host) {
		return problem.New(problem.Conflict, "this request came to %s, where a custom domain would shut off the API; "+
			"if that is intended, send the request to another host name", c.Host()).WithField("host")
	}
	added, outcome, err := h.Domains.Add(c.Ctx, c.Principal, body.Host, body.Patch)
	if err != nil {
		return err
	}
	return c.WriteOutcome(fasthttp.StatusCreated, added, outcome)
}

// isRequestHost reports whether the Host header is host or its www. alias. It is false for the default domain.
func (h *DomainHandlers) isRequestHost(c *request.Context, host string) bool {
	requestHost, _ := h.Domains.CanonicalizeHost(string(c.Host()))
	host, _ = h.Domains.CanonicalizeHost(host)
	return host != "" && (requestHost == host || requestHost == domain.WWWPrefix+host)
}

func (h *DomainHandlers) getDomain(c *request.Context) error {
	found, err := h.Domains.Get(c.Principal, c.GetPathParameter("host"))
	if err != nil {
		return err
	}
	return c.WriteJSON(fasthttp.StatusOK, found)
}

func (h *DomainHandlers) editDomain(c *request.Context) error {
	var patch domain.Patch
	if err := c.ReadJSON(&patch); err != nil {
		return err
	}
	edited, outcome, err := h.Domains.Edit(c.Ctx, c.Principal, c.GetPathParameter("host"), patch)
	if err != nil {
		return err
	}
	return c.WriteOutcome(fasthttp.StatusOK, edited, outcome)
}

func (h *DomainHandlers) removeDomain(c *request.Context) error {
	outcome, err := h.Domains.Remove(c.Ctx, c.Principal, c.GetPathParameter("host"))
	if err != nil {
		return err
	}
	return c.WriteOutcome(fasthttp.StatusNoContent, nil, outcome)
}
