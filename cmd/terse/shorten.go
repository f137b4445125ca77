package main

import (
	"context"

	"terse/internal/client"
)

type shortenCommand struct {
	URL          string     `arg:""              help:"The destination."`
	Alias        string     `placeholder:"KEY"   help:"Choose the key."`
	Expires      expiryFlag `placeholder:"WHEN"  help:"A duration (90m, 7d) or a time (2030-01-01T10:00:00Z)."`
	Title        string     `placeholder:"TEXT"  help:"A title."`
	Tag          []string   `placeholder:"TAG"   help:"Tags; repeat the flag or use commas."`
	Domain       string     `placeholder:"HOST"  help:"The short domain, if not the default."`
	Status       int        `placeholder:"CODE"  help:"Redirect with 301, 302, 307 or 308."`
	ForwardQuery bool       `help:"Add a visitor's query string to the destination."`
	Visibility   string     `placeholder:"WHO" help:"Who may follow it: public, or token for anyone with a valid token."`
	MaxClicks    int64      `placeholder:"N" help:"The most visits to allow."`
	Disabled     bool       `help:"Return 410 until it is enabled."`
	passwordFlags
	outputFlags
	connectionFlags
}

func (shortenCommand) Help() string {
	return `Examples:

	terse shorten https://example.com/a/long/path
	terse shorten example.com/sale --alias sale --expires 7d --tag spring
	terse shorten example.com/invitation --max-clicks 1 --password`
}

func (c shortenCommand) Run(ctx context.Context, con *console) error {
	api, err := c.newClient(con)
	if err != nil {
		return err
	}
	password, err := c.readPassword(ctx, con)
	if err != nil {
		return err
	}
	link, err := api.CreateLink(ctx, client.CreateLinkRequest{
		URL:          c.URL,
		Alias:        c.Alias,
		Domain:       c.Domain,
		Title:        c.Title,
		Tags:         c.Tag,
		Status:       c.Status,
		ForwardQuery: c.ForwardQuery,
		Expiry:       c.Expires.Expiry,
		Visibility:   c.Visibility,
		MaxClicks:    c.MaxClicks,
		Disabled:     c.Disabled,
		Password:     password,
	})
	if err != nil {
		return err
	}
	return c.printResponse(con, link.RawResponse, [][]string{{link.Value.ShortURL}})
}
