package request

import (
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/valyala/fasthttp"

	"terse/shard/control"
)

// ContentTypeText is the Content-Type of plain text responses.
const ContentTypeText = "text/plain; charset=utf-8"

// WriteText sets a plain text body.
func (c *Context) WriteText(text string) {
	c.SetContentType(ContentTypeText)
	c.SetBodyString(text)
}

// WriteRedirect responds with 302. It sets Location directly, because fasthttp's Redirect normalizes the URL.
func (c *Context) WriteRedirect(targetURL string) {
	c.SetStatusCode(fasthttp.StatusFound)
	c.Response.Header.Set("Location", targetURL)
}

// WriteJSON responds with status and the encoding of value.
func (c *Context) WriteJSON(status int, value any) error {
	return c.WriteJSONAs("application/json", status, value)
}

// WriteJSONAs is WriteJSON with another Content-Type.
func (c *Context) WriteJSONAs(contentType string, status int, value any) error {
	c.SetStatusCode(status)
	c.SetContentType(contentType)
	if err := json.MarshalWrite(c, value, jsontext.AllowInvalidUTF8(true), json.Deterministic(true)); err != nil {
		return err
	}
	_, err := c.WriteString("\n")
	return err
}

// unconfirmedResponse is the body of a 202: the normal fields, and which nodes may be stale until when.
type unconfirmedResponse struct {
	Fields              jsontext.Value `json:",embed"`
	StaleUntil          time.Time      `json:"staleUntil"`
	UnacknowledgedNodes []string       `json:"silentNodes"`
}

// WriteOutcome responds to a change with status and value, which may be nil.
// If some node has not acknowledged the change, it responds with 202 instead.
func (c *Context) WriteOutcome(status int, value any, outcome control.Outcome) error {
	switch {
	case outcome.IsConfirmed() && value == nil:
		c.SetStatusCode(status)
		return nil
	case outcome.IsConfirmed():
		return c.WriteJSON(status, value)
	}
	response := unconfirmedResponse{StaleUntil: outcome.StaleUntil, UnacknowledgedNodes: outcome.UnacknowledgedNodes}
	if value != nil {
		fields, err := json.Marshal(value)
		if err != nil {
			return err
		}
		response.Fields = fields
	}
	return c.WriteJSON(fasthttp.StatusAccepted, response)
}
