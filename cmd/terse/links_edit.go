package main

import (
	"context"
	"fmt"

	"terse/internal/client"
	"terse/internal/units"
)

type linksEditCommand struct {
	linkArgument
	URL          *string  `placeholder:"URL"  help:"The new destination."`
	Expires      *string  `placeholder:"WHEN" help:"A duration (7d), a time (2030-01-01T10:00:00Z), or never."`
	Title        *string  `placeholder:"TEXT" help:"The new title; empty for none."`
	Tag          []string `placeholder:"TAG"  xor:"tags" help:"Replace the tags; repeat the flag or use commas."`
	NoTags       bool     `xor:"tags"         help:"Remove the tags."`
	Status       *int     `placeholder:"CODE" help:"Redirect with 301, 302, 307 or 308."`
	ForwardQuery *bool    `negatable:""       help:"Add a visitor's query string to the destination."`
	Disabled     *bool    `negatable:""       help:"Return 410 instead of redirecting."`
	Visibility   *string  `placeholder:"WHO" help:"Who may follow it: public, or token for anyone with a valid token."`
	MaxClicks    *int64   `placeholder:"N" help:"The most visits to allow; 0 for no limit."`
	passwordFlags
	NoPassword bool    `xor:"password" help:"Remove the password."`
	Owner      *string `placeholder:"NAME" help:"Transfer it to another owner (admins only)."`
	TakenDown  *bool   `negatable:"" help:"Stop it in a way that its owner cannot undo (admins only)."`
	outputFlags
}

func (c linksEditCommand) Run(ctx context.Context, con *console) error {
	password, err := c.readPassword(ctx, con)
	if err != nil {
		return err
	}
	patch, err := c.buildPatch(password)
	if err != nil {
		return err
	}
	api, ref, err := c.locateLink(ctx, con)
	if err != nil {
		return err
	}
	response, err := api.EditLink(ctx, ref, patch)
	if err != nil {
		return err
	}
	return c.printResponse(con, response.RawResponse, formatLink(response.Value))
}

func (c linksEditCommand) buildPatch(password string) (client.Patch, error) {
	patch := client.Patch{}
	setIfGiven(patch, "url", c.URL)
	setIfGiven(patch, "title", c.Title)
	setIfGiven(patch, "status", c.Status)
	setIfGiven(patch, "forwardQuery", c.ForwardQuery)
	setIfGiven(patch, "disabled", c.Disabled)
	setIfGiven(patch, "visibility", c.Visibility)
	setIfGiven(patch, "maxClicks", c.MaxClicks)
	setIfGiven(patch, "owner", c.Owner)
	setIfGiven(patch, "takenDown", c.TakenDown)
	if c.NoPassword || password != "" {
		patch["password"] = password
	}
	if c.NoTags || len(c.Tag) > 0 {
		patch["tags"] = c.Tag
	}
	if c.Expires != nil && *c.Expires == "never" {
		patch["expiresAt"] = nil
	} else if c.Expires != nil {
		expires, err := units.ParseExpiry(*c.Expires)
		if err != nil {
			return nil, fmt.Errorf("--expires: %w", err)
		}
		setIfGiven(patch, "expiresAt", expires.ExpiresAt)
		setIfGiven(patch, "expiresIn", expires.ExpiresIn)
	}
	if len(patch) == 0 {
		return nil, errNoChange
	}
	return patch, nil
}
