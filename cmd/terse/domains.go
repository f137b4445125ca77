package main

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"terse/internal/client"
	"terse/internal/domain"
)

type domainsCommand struct {
	List   domainsListCommand   `cmd:"" help:"List the domains that you may use."`
	Add    domainsAddCommand    `cmd:"" help:"Serve another domain."`
	Edit   domainsEditCommand   `cmd:"" help:"Change a domain, or the default one."`
	Remove domainsRemoveCommand `cmd:"" help:"Stop serving a domain. Its links are kept."`
}

func (domainsCommand) Help() string {
	return `Admins may create links on any domain, and --owner '*' lets everyone do so.

Examples:

	terse domains add go.example.com --owner marketing --root-url https://example.com/
	terse domains edit go.example.com --fallback-url https://old.example.com
	terse domains edit go.example.com --fallback-url ''`
}

func formatDomains(domains ...domain.Domain) [][]string {
	rows := [][]string{{"HOST", "OWNERS", "ROOT", "NOT FOUND", "FALLBACK"}}
	for _, d := range domains {
		if d.Default {
			d.Host += " (default)"
		}
		rows = append(rows, []string{d.Host, strings.Join(d.Owners, ","), d.RootURL, d.NotFoundURL, d.FallbackURL})
	}
	return rows
}

func formatDomain(d domain.Domain) [][]string { return formatDomains(d) }

type domainsListCommand struct{ requestFlags }

func (c domainsListCommand) Run(ctx context.Context, con *console) error {
	type list struct {
		Domains []domain.Domain `json:"domains"`
	}
	request := client.Request{Method: http.MethodGet, Path: "/v1/domains"}
	return requestAndPrint(ctx, con, c.requestFlags, request,
		func(body list) [][]string { return formatDomains(body.Domains...) })
}

type domainArgument struct {
	Host string `arg:"" help:"The domain, such as go.example.com."`
	requestFlags
}

func (d domainArgument) getPath() string { return "/v1/domains/" + url.PathEscape(d.Host) }

type domainFlags struct {
	domainArgument
	Owner    []string `xor:"owners" placeholder:"NAME" help:"Who may use it, or '*'. Repeatable; replaces the list."`
	NoOwners bool     `xor:"owners" help:"Allow only admins to create links on it."`

	RootURL     *string `placeholder:"URL" help:"Where / redirects."`
	NotFoundURL *string `placeholder:"URL" help:"Where unknown keys redirect."`
	FallbackURL *string `placeholder:"URL" help:"An older service, which gets unknown keys with their path."`
}

func (f domainFlags) buildPatch() client.Patch {
	patch := client.Patch{}
	if f.Owner != nil || f.NoOwners {
		patch["owners"] = f.Owner
	}
	setIfGiven(patch, "rootUrl", f.RootURL)
	setIfGiven(patch, "notFoundUrl", f.NotFoundURL)
	setIfGiven(patch, "fallbackUrl", f.FallbackURL)
	return patch
}

type domainsAddCommand struct{ domainFlags }

func (c domainsAddCommand) Run(ctx context.Context, con *console) error {
	body := c.buildPatch()
	body["host"] = c.Host
	request := client.Request{Method: http.MethodPost, Path: "/v1/domains", JSON: body}
	return requestAndPrint(ctx, con, c.requestFlags, request, formatDomain)
}

type domainsEditCommand struct{ domainFlags }

func (c domainsEditCommand) Run(ctx context.Context, con *console) error {
	patch := c.buildPatch()
	if len(patch) == 0 {
		return errNoChange
	}
	request := client.Request{Method: http.MethodPatch, Path: c.getPath(), JSON: patch}
	return requestAndPrint(ctx, con, c.requestFlags, request, formatDomain)
}

type domainsRemoveCommand struct{ domainArgument }

func (c domainsRemoveCommand) Run(ctx context.Context, con *console) error {
	request := client.Request{Method: http.MethodDelete, Path: c.getPath()}
	return requestAndPrint(ctx, con, c.requestFlags, request, formatNothing)
}
