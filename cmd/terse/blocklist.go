package main

import (
	"context"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/dustin/go-humanize"

	"terse/internal/blocklist"
	"terse/internal/client"
)

type blocklistCommand struct {
	Add    blocklistAddCommand    `cmd:"" help:"Block hosts and their subdomains."`
	Remove blocklistRemoveCommand `cmd:"" help:"Remove hosts from a list."`
	Load   blocklistLoadCommand   `cmd:"" help:"Replace a list with a hosts file or a plain list."`
	List   blocklistListCommand   `cmd:"" help:"Show the lists."`
	Show   blocklistShowCommand   `cmd:"" help:"Print the hosts of a list."`
	Drop   blocklistDropCommand   `cmd:"" help:"Remove a whole list."`
}

func (blocklistCommand) Help() string {
	return `Examples:

	terse blocklist add bad.example
	terse blocklist load phishing hosts.txt`
}

func getBlocklistPath(name string) string { return "/v1/blocklist/" + url.PathEscape(name) }

func formatBlocklists(lists ...blocklist.List) [][]string {
	rows := [][]string{{"LIST", "HOSTS", "UPDATED"}}
	for _, list := range lists {
		rows = append(rows, []string{list.Name, humanize.Comma(int64(list.Hosts)), formatTime(list.UpdatedAt)})
	}
	return rows
}

type blocklistEditFlags struct {
	Hosts []string `arg:"" name:"host" help:"Hosts such as bad.example."`
	List  string   `default:"manual" placeholder:"NAME" help:"The list to change (default: ${default})."`
	requestFlags
}

func (f blocklistEditFlags) applyPatch(ctx context.Context, con *console, patch blocklist.Patch) error {
	request := client.Request{Method: http.MethodPatch, Path: getBlocklistPath(f.List), JSON: patch}
	return requestAndPrint(ctx, con, f.requestFlags, request,
		func(edited blocklist.EditResult) [][]string {
			for _, host := range edited.StillBlocked {
				con.printNotice("Warning: %s is still blocked, by another list (--list) or a parent domain.", host)
			}
			return formatBlocklists(edited.List)
		})
}

type blocklistAddCommand struct{ blocklistEditFlags }

func (c blocklistAddCommand) Run(ctx context.Context, con *console) error {
	return c.applyPatch(ctx, con, blocklist.Patch{Add: c.Hosts})
}

type blocklistRemoveCommand struct{ blocklistEditFlags }

func (c blocklistRemoveCommand) Run(ctx context.Context, con *console) error {
	return c.applyPatch(ctx, con, blocklist.Patch{Remove: c.Hosts})
}

type blocklistArgument struct {
	Name string `arg:"" help:"The list's name."`
}

type blocklistLoadCommand struct {
	blocklistArgument
	File string `arg:"" default:"-" help:"The feed (default: stdin)."`
	requestFlags
}

func (c blocklistLoadCommand) Run(ctx context.Context, con *console) error {
	feed := con.stdin
	if c.File != "-" {
		file, err := os.Open(c.File)
		if err != nil {
			return err
		}
		defer file.Close()
		feed = file
	}
	request := client.Request{Method: http.MethodPut, Path: getBlocklistPath(c.Name), Body: feed}
	return requestAndPrint(ctx, con, c.requestFlags, request,
		func(loaded blocklist.ReplaceResult) [][]string {
			if loaded.Skipped > 0 {
				con.printNotice("Skipped %d lines that name no single site, among them %v.",
					loaded.Skipped, loaded.SkippedLines)
			}
			if loaded.SkippedSuffixCount > 0 {
				con.printNotice("Skipped %d private suffixes, which unrelated sites share: %s. "+
					"To block every site below one, run: terse blocklist add HOST",
					loaded.SkippedSuffixCount, strings.Join(loaded.SkippedSuffixes, ", "))
			}
			return formatBlocklists(loaded.List)
		})
}

type blocklistListCommand struct{ requestFlags }

func (c blocklistListCommand) Run(ctx context.Context, con *console) error {
	type lists struct {
		Lists []blocklist.List `json:"lists"`
	}
	request := client.Request{Method: http.MethodGet, Path: "/v1/blocklist"}
	return requestAndPrint(ctx, con, c.requestFlags, request,
		func(body lists) [][]string { return formatBlocklists(body.Lists...) })
}

type blocklistShowCommand struct {
	blocklistArgument
	connectionFlags
}

func (c blocklistShowCommand) Run(ctx context.Context, con *console) error {
	api, err := c.newClient(con)
	if err != nil {
		return err
	}
	request := client.Request{Method: http.MethodGet, Path: getBlocklistPath(c.Name)}
	return copyResponseToStdout(ctx, con, api, request)
}

type blocklistDropCommand struct {
	blocklistArgument
	requestFlags
}

func (c blocklistDropCommand) Run(ctx context.Context, con *console) error {
	request := client.Request{Method: http.MethodDelete, Path: getBlocklistPath(c.Name)}
	return requestAndPrint(ctx, con, c.requestFlags, request, formatNothing)
}
