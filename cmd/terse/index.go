package main

import (
	"context"
	"fmt"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/time/rate"

	"terse/internal/reindex"
)

// checkpointInterval is how often a rebuild prints its counts and a cursor to resume from.
const checkpointInterval = 30 * time.Second

type indexCommand struct {
	Rebuild indexRebuildCommand `cmd:"" help:"Add the index entries of every stored link."`
}

type indexRebuildCommand struct {
	Rate   *int   `placeholder:"N" help:"Rows to scan per second, or 0 for no throttle (default: 10000)."`
	Cursor string `help:"Resume an interrupted rebuild from the cursor that it printed."`
	requestFlags
}

func (indexRebuildCommand) Help() string {
	return `Run this if links that redirect are missing from lists, exports or the expiry sweep.
The service keeps running, and a rebuild can be repeated safely.

Examples:

	terse index rebuild
	terse index rebuild --rate 2000`
}

func (c indexRebuildCommand) Run(ctx context.Context, con *console) error {
	api, err := c.newClient(con)
	if err != nil {
		return err
	}
	display := newTransferProgress(con, unknownTotal, progressbar.OptionSetDescription("Links indexed"))
	checkpoints := rate.Sometimes{Interval: checkpointInterval}
	request := reindex.Request{Cursor: c.Cursor, Rate: c.Rate}
	for {
		response, err := api.RebuildIndexPage(ctx, request, display.reportRetry)
		if err != nil {
			if request.Cursor != c.Cursor {
				display.printNotice("The rebuild is incomplete. To resume, add --cursor=" + request.Cursor)
			}
			return err
		}
		progress := response.Value
		if progress.Next == "" {
			_ = display.bar.Finish() // the result does not depend on the progress bar
			return c.printResponse(con, response.RawResponse, [][]string{{formatRebuildCounts(progress.Counts)}})
		}
		if progress.Restarted {
			display.printNotice("A shard move changed phase, so the scan restarts from the first row.")
		}
		checkpoints.Do(func() {
			counts := formatRebuildCounts(progress.Counts)
			display.printNotice(counts + " To resume from here: --cursor=" + progress.Next)
		})
		_ = display.bar.Set64(progress.LinkCount)
		request.Cursor = progress.Next
	}
}

func formatRebuildCounts(counts reindex.Counts) string {
	return fmt.Sprintf("Indexed %s; scanned %d rows.",
		formatLinkCount(int(counts.LinkCount)), counts.RowCount)
}
