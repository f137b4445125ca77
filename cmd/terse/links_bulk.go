package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"terse/internal/client"
	"terse/internal/link"
)

// bulkProgressInterval is how often a long change prints its counts.
const bulkProgressInterval = 2 * time.Second

// bulkFlags are the flags of a change to all links that match a filter.
type bulkFlags struct {
	linkFilter
	All    bool   `group:"Filter" help:"All of your links: needed if there is no filter."`
	DryRun bool   `help:"Only print the links that would change."`
	Yes    bool   `short:"y" help:"Do not count the links and ask first."`
	Cursor string `placeholder:"CURSOR" help:"Resume an earlier run from this cursor."`
	connectionFlags
}

type linksRetargetCommand struct {
	To     string `xor:"to" required:"" placeholder:"URL"  help:"The new destination."`
	ToHost string `xor:"to" required:"" placeholder:"HOST" help:"The new host; the rest of each destination stays."`
	bulkFlags
}

func (c linksRetargetCommand) Run(ctx context.Context, con *console) error {
	if c.ToHost != "" {
		return c.runBulkChange(ctx, con, "retarget", client.BulkRequest{ToHost: c.ToHost})
	}
	return c.runBulkChange(ctx, con, "retarget", client.BulkRequest{Patch: client.Patch{"url": c.To}})
}

type linksDisableCommand struct{ bulkFlags }

func (c linksDisableCommand) Run(ctx context.Context, con *console) error {
	return c.runBulkChange(ctx, con, "disable", client.BulkRequest{Patch: client.Patch{"disabled": true}})
}

type linksEnableCommand struct{ bulkFlags }

func (c linksEnableCommand) Run(ctx context.Context, con *console) error {
	return c.runBulkChange(ctx, con, "enable", client.BulkRequest{Patch: client.Patch{"disabled": false}})
}

type linksTransferCommand struct {
	To string `required:"" placeholder:"OWNER" help:"The new owner."`
	bulkFlags
}

func (c linksTransferCommand) Run(ctx context.Context, con *console) error {
	return c.runBulkChange(ctx, con, "transfer", client.BulkRequest{Patch: client.Patch{"owner": c.To}})
}

func (f bulkFlags) runBulkChange(ctx context.Context, con *console, verb string, bulk client.BulkRequest) error {
	if !f.All && (f.linkFilter == linkFilter{} || f.linkFilter == linkFilter{Owner: link.AllOwners}) {
		return fmt.Errorf("give a filter such as --tag, or --all to %s every link", verb)
	}
	api, err := f.newClient(con)
	if err != nil {
		return err
	}
	bulk.Filter = link.Filter(f.linkFilter)
	bulk.All = f.All
	bulk.Cursor = f.Cursor
	if !f.Yes && !f.DryRun {
		bulk.DryRun = true
		preview := bulkRun{con: con, bulk: bulk, countOnly: true}
		if err := preview.processPages(ctx, api); err != nil {
			return err
		}
		if preview.changedCount+preview.unchangedCount+preview.rejectedCount == 0 {
			con.printNotice("No link matches.")
			return nil
		}
		question := fmt.Sprintf("This will %s %s. Continue?", verb, formatLinkCount(preview.changedCount))
		if preview.changedCount > 0 && !con.askConfirmation(ctx, question) {
			return errors.Join(ctx.Err(), errors.New("nothing was changed; enter y, or add --yes"))
		}
	}
	bulk.DryRun = f.DryRun
	run := bulkRun{con: con, bulk: bulk}
	if err := run.processPages(ctx, api); err != nil {
		if run.bulk.Cursor != "" {
			con.printNotice("Stopped after %s. To continue, run this again, or add --cursor=%s",
				formatLinkCount(run.changedCount), run.bulk.Cursor)
		}
		return err
	}
	con.printNotice("%s.", run.formatSummary())
	con.warnIfPending(run.pendingResponse)
	if run.rejectedCount > 0 {
		return fmt.Errorf("could not %s %s", verb, formatLinkCount(run.rejectedCount))
	}
	return nil
}

// A bulkRun applies a change to every page of matching links.
type bulkRun struct {
	con       *console
	bulk      client.BulkRequest
	countOnly bool // print no links or rejections

	changedCount, unchangedCount, rejectedCount int
	pendingResponse                             client.RawResponse // the latest 202, if any
}

func (r *bulkRun) processPages(ctx context.Context, api *client.Client) error {
	lastProgressTime := time.Now()
	for {
		response, err := api.ChangeLinks(ctx, r.bulk)
		if err != nil {
			return err
		}
		page := response.Value
		r.changedCount += page.Changed
		r.unchangedCount += page.Unchanged
		r.rejectedCount += len(page.Rejected)
		if response.GetPendingWarning() != "" {
			r.pendingResponse = response.RawResponse
		}
		if !r.countOnly {
			for _, rejection := range page.Rejected {
				r.con.printNotice("%s: %s", rejection.ShortURL, rejection.Detail)
			}
			if err := printLinks(r.con, page.Links...); err != nil {
				return err
			}
		}
		r.bulk.Cursor = page.Next
		if page.Next == "" {
			return nil
		}
		if time.Since(lastProgressTime) > bulkProgressInterval {
			r.con.printNotice("%s so far...", r.formatSummary())
			lastProgressTime = time.Now()
		}
	}
}

func (r *bulkRun) formatSummary() string {
	summary := "Changed " + formatLinkCount(r.changedCount)
	switch {
	case r.bulk.DryRun && r.bulk.Delete:
		summary = "Would delete " + formatLinkCount(r.changedCount)
	case r.bulk.DryRun:
		summary = "Would change " + formatLinkCount(r.changedCount)
	case r.bulk.Delete:
		summary = "Deleted " + formatLinkCount(r.changedCount)
	}
	if r.unchangedCount > 0 {
		summary += fmt.Sprintf("; %d needed no change", r.unchangedCount)
	}
	return summary
}

func printLinks(con *console, links ...link.Link) error {
	for _, l := range links {
		if err := con.printLine("%s %s", l.ShortURL, l.URL); err != nil {
			return err
		}
	}
	return nil
}

func formatLinkCount(count int) string {
	if count == 1 {
		return "1 link"
	}
	return fmt.Sprintf("%d links", count)
}
