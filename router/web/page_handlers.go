package web

import (
	"strings"

	"github.com/valyala/fasthttp"

	"terse/internal/auth"
	"terse/internal/domain"
	"terse/internal/paste"
	"terse/router/request"
)

// PageHandlers serve the pages of the app and their assets.
type PageHandlers struct {
	Authenticator *Authenticator
	Domains       *domain.Registry
	// HasOIDCSignIn, DefaultLinkStatus and PasteSettings determine what the forms offer.
	HasOIDCSignIn     bool
	DefaultLinkStatus int
	PasteSettings     paste.Settings
}

// Routes returns the group's routes.
func (h *PageHandlers) Routes() []request.Route {
	routes := []request.Route{
		request.NewRoute("GET "+WelcomePath+request.UncheckedQuery, request.Anonymous, h.serveSignInPage),
		request.NewRoute("GET "+AssetPath+"{version}/{name}", request.Public, serveVersionedAsset),
		request.NewRoute("GET /favicon.ico", request.Public, serveFavicon),
	}
	for _, page := range Pages {
		handler := func(c *request.Context) error { return h.servePage(c, page) }
		routes = append(routes, request.NewRoute("GET "+page.Path+request.UncheckedQuery, request.Anonymous, handler))
	}
	return routes
}

// servePage responds with the page's static HTML, which its script fills from the API.
func (h *PageHandlers) servePage(c *request.Context, page Page) error {
	if err := h.Authenticator.Identify(c); err != nil {
		return err
	}
	role := c.Principal.Role
	switch {
	case !c.IsAuthenticated():
		return h.serveSignInPage(c)
	case page.AllowsRole(role):
		return h.writePage(c, page)
	case role == auth.Monitor && page.Path == "/":
		c.WriteRedirect(ClusterPath)
		return nil
	}
	return WriteNotice(c, fasthttp.StatusForbidden, Notice{
		Title: "Not allowed",
		Text:  "this page is not for the role " + string(role),
		Home:  "Back to the app",
	})
}

func (h *PageHandlers) serveSignInPage(c *request.Context) error { return h.writePage(c, SignInPage) }

func (h *PageHandlers) writePage(c *request.Context, page Page) error {
	app := App{
		Page:       page,
		Principal:  c.Principal,
		OffersFlow: h.HasOIDCSignIn,
		LinkStatus: h.DefaultLinkStatus,
		Pastes:     h.PasteSettings,
	}
	if c.IsAuthenticated() {
		app.Domains = h.Domains.List(c.Principal)
	}
	setHTMLHeaders(c, ContentSecurityPolicy)
	return app.Render(c)
}

func setHTMLHeaders(c *request.Context, securityPolicy string) {
	c.SetContentType("text/html; charset=utf-8")
	c.Response.Header.Set("Content-Security-Policy", securityPolicy)
	// With no-referrer, the page's own forms would post with the Origin "null".
	c.Response.Header.Set("Referrer-Policy", "same-origin")
}

func serveVersionedAsset(c *request.Context) error {
	return writeAssetResponse(c, c.GetPathParameter("name"), c.GetPathParameter("version"))
}

func serveFavicon(c *request.Context) error { return writeAssetResponse(c, "icon.svg", "") }

// writeAssetResponse also serves a requestedVersion other than this node's, which
// a rolling upgrade requires, but then makes the browser revalidate it.
func writeAssetResponse(c *request.Context, name, requestedVersion string) error {
	asset, err := FindAsset(name)
	if err != nil {
		return err
	}
	cacheControl := "no-cache"
	if requestedVersion == GetAssetVersion() {
		cacheControl = "public, max-age=31536000, immutable"
	}
	header := &c.Response.Header
	header.SetContentType(asset.ContentType)
	header.Set("Vary", "Accept-Encoding")
	header.Set("ETag", `W/"`+GetAssetVersion()+`"`)
	header.Set("Cache-Control", cacheControl)
	switch {
	case strings.Contains(c.GetHeader("If-None-Match"), GetAssetVersion()):
		c.SetStatusCode(fasthttp.StatusNotModified)
	case c.Request.Header.HasAcceptEncoding("gzip"):
		header.SetContentEncoding("gzip")
		c.Response.SetBodyRaw(asset.Gzipped)
	default:
		c.Response.SetBodyRaw(asset.Content)
	}
	return nil
}
