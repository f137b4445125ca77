package main

import (
	"context"
	"net/http"
	"net/url"

	"github.com/dustin/go-humanize"

	"terse/internal/auth"
	"terse/internal/client"
	"terse/internal/units"
)

type ownersCommand struct {
	Show ownersShowCommand `cmd:"" help:"Show an owner's limits."`
	Set  ownersSetCommand  `cmd:"" help:"Change an owner's limits."`
}

func (ownersCommand) Help() string {
	return `Example:

	terse owners set marketing --links-per-second 1000 --paste-bytes 10GiB`
}

type ownerArgument struct {
	Owner string `arg:"" help:"The owner's name."`
	requestFlags
}

func (o ownerArgument) getPath() string { return "/v1/owners/" + url.PathEscape(o.Owner) }

type ownersShowCommand struct{ ownerArgument }

func (c ownersShowCommand) Run(ctx context.Context, con *console) error {
	request := client.Request{Method: http.MethodGet, Path: c.getPath()}
	return requestAndPrint(ctx, con, c.requestFlags, request, formatOwner)
}

type ownersSetCommand struct {
	ownerArgument
	LinksPerSecond  *float64    `placeholder:"N"    help:"How fast the owner may create links."`
	PastesPerSecond *float64    `placeholder:"N"    help:"How fast the owner may create pastes."`
	PasteBytes      *units.Size `placeholder:"SIZE" help:"How much the owner may keep in pastes, such as 10GiB."`
}

func (c ownersSetCommand) Run(ctx context.Context, con *console) error {
	patch := client.Patch{}
	setIfGiven(patch, "linksPerSecond", c.LinksPerSecond)
	setIfGiven(patch, "pastesPerSecond", c.PastesPerSecond)
	setIfGiven(patch, "pasteBytes", (*int64)(c.PasteBytes))
	if len(patch) == 0 {
		return errNoChange
	}
	request := client.Request{Method: http.MethodPatch, Path: c.getPath(), JSON: patch}
	return requestAndPrint(ctx, con, c.requestFlags, request, formatOwner)
}

func formatOwner(owner auth.Owner) [][]string {
	if owner.Owner == "" {
		return nil // a 202 need not carry the limits
	}
	return [][]string{
		{"Owner", owner.Owner},
		{"Links a second", humanize.Ftoa(owner.LinksPerSecond)},
		{"Pastes a second", humanize.Ftoa(owner.PastesPerSecond)},
		{"Paste storage", units.Size(owner.PasteBytes).String()},
	}
}
