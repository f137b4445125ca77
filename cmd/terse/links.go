package main

import (
	"context"

	"terse/internal/client"
)

type linksCommand struct {
	List   linksListCommand   `cmd:"" help:"List links, newest first."`
	Show   linksShowCommand   `cmd:"" help:"Show a link."`
	Edit   linksEditCommand   `cmd:"" help:"Change a link."`
	Delete linksDeleteCommand `cmd:"" help:"Delete a link, or all matching links."`
	Stats  linksStatsCommand  `cmd:"" help:"Show a link's clicks."`

	Retarget linksRetargetCommand `cmd:"" help:"Change the destination of all matching links."`
	Disable  linksDisableCommand  `cmd:"" help:"Disable all matching links."`
	Enable   linksEnableCommand   `cmd:"" help:"Enable all matching links."`
	Transfer linksTransferCommand `cmd:"" help:"Transfer all matching links to another owner (admins only)."`
}

func (linksCommand) Help() string {
	return `Examples:

	terse links list --tag spring --clicks
	terse links show sale
	terse links edit sale --url https://example.com/autumn --expires never
	terse links stats https://sho.example/sale --json
	terse links retarget --destination-host old.example --to-host new.example --dry-run`
}

// linkArgument is the argument and flags that name a link.
type linkArgument struct {
	Link   string `arg:""             help:"A key or a short URL."`
	Domain string `placeholder:"HOST" help:"The key's domain, if not the default."`
	connectionFlags
}

func (l linkArgument) locateLink(ctx context.Context, con *console) (*client.Client, client.Ref, error) {
	api, err := l.newClient(con)
	if err != nil {
		return nil, client.Ref{}, err
	}
	ref, err := api.ResolveRef(ctx, l.Link, l.Domain)
	return api, ref, err
}
