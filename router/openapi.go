package router

import (
	"sync"

	"terse/router/openapi"
	"terse/router/request"
)

const openAPISecurityPolicy = "default-src 'none'; style-src 'self'; img-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// openAPIHandlers serve the OpenAPI document and its reference page.
type openAPIHandlers struct{}

func (openAPIHandlers) Routes() []request.Route {
	return []request.Route{
		newRenderedRoute("/-/openapi.json", "application/json", func() ([]byte, error) {
			return openapi.New().JSON()
		}),
		newRenderedRoute("/-/api", "text/html; charset=utf-8", func() ([]byte, error) {
			return openapi.New().Reference()
		}),
		newRenderedRoute("/-/api.css", "text/css; charset=utf-8", func() ([]byte, error) {
			return []byte(openapi.Stylesheet), nil
		}),
	}
}

// newRenderedRoute calls render once, at the first request, so that it does not delay start-up.
func newRenderedRoute(path, contentType string, render func() ([]byte, error)) request.Route {
	render = sync.OnceValues(render)
	return request.NewRoute("GET "+path+request.UncheckedQuery, request.Anonymous, func(c *request.Context) error {
		body, err := render()
		if err != nil {
			return err
		}
		c.SetContentType(contentType)
		c.Response.Header.Set("Content-Security-Policy", openAPISecurityPolicy)
		c.Response.SetBodyRaw(body)
		return nil
	})
}
