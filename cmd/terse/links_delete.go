package main

import (
	"context"
	"errors"

	"terse/internal/client"
)

type linksDeleteCommand struct {
	// Link is a pointer so that an empty key, as from an unset shell variable, is not taken for a bulk delete.
	Link *string `arg:"" optional:"" help:"A key or a short URL, to delete just that link."`
	bulkFlags
}

func (c linksDeleteCommand) Run(ctx context.Context, con *console) error {
	if c.Link == nil {
		return c.runBulkChange(ctx, con, "delete", client.BulkRequest{Delete: true})
	}
	if c.All || c.Cursor != "" || c.linkFilter != (linkFilter{Domain: c.Domain}) {
		return errors.New("give a link or a filter, not both")
	}
	argument := linkArgument{Link: *c.Link, Domain: c.Domain, connectionFlags: c.connectionFlags}
	api, ref, err := argument.locateLink(ctx, con)
	if err != nil {
		return err
	}
	if c.DryRun {
		response, err := api.GetLink(ctx, ref)
		if err != nil {
			return err
		}
		return printLinks(con, response.Value)
	}
	response, err := api.DeleteLink(ctx, ref)
	if err != nil {
		return err
	}
	con.printNotice("Deleted %s.", *c.Link)
	con.warnIfPending(response)
	return nil
}
