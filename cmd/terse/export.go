package main

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/schollz/progressbar/v3"

	"terse/internal/client"
	"terse/internal/link"
	"terse/internal/linkfile"
)

type exportCommand struct {
	Output string `short:"o" placeholder:"FILE" help:"Write this file atomically (default: standard output)."`
	Format string `enum:",csv,jsonl" default:"" placeholder:"csv|jsonl" help:"The format (default: by extension, or csv)."`
	JSON   bool   `help:"The same as --format jsonl."`
	BOM    bool   `help:"Start CSV with a byte order mark, which Excel needs for text outside ASCII."`
	linkFilter
	connectionFlags
}

func (exportCommand) Help() string {
	return `Examples:

	terse export --tag spring > spring.csv
	terse export --owner '*' --output links.jsonl`
}

func (c exportCommand) Run(ctx context.Context, con *console) error {
	api, err := c.newClient(con)
	if err != nil {
		return err
	}
	caller, err := api.GetIdentity(ctx) // fails fast, whereas later requests are retried during an outage
	if err != nil {
		return err
	}
	progress := newTransferProgress(con, unknownTotal, progressbar.OptionShowIts())
	var count int64
	write := func(output io.Writer) (err error) {
		count, err = c.writeLinks(ctx, api, output, progress)
		return err
	}
	if c.Output == "" || c.Output == "-" {
		err = write(con.stdout)
	} else {
		err = writeFileAtomically(c.Output, write)
	}
	if err != nil {
		return progress.writeAboveBar(func() error { return err })
	}
	summary := fmt.Sprintf("Links exported: %s.", humanize.Comma(count))
	if c.Owner == "" && caller.Value.Role == "admin" {
		summary += fmt.Sprintf(" These are %s's own; --owner '*' exports everyone's.", caller.Value.Owner)
	}
	progress.printNotice(summary)
	return nil
}

func (c exportCommand) getFormat() linkfile.Format {
	extension := strings.ToLower(filepath.Ext(c.Output))
	hasJSONExtension := slices.Contains([]string{".jsonl", ".ndjson", ".json"}, extension)
	if c.JSON || c.Format == string(linkfile.JSONLines) || c.Format == "" && hasJSONExtension {
		return linkfile.JSONLines
	}
	return linkfile.CSV
}

func (c exportCommand) writeLinks(
	ctx context.Context, api *client.Client, output io.Writer, progress *transferProgress,
) (count int64, err error) {
	format := c.getFormat()
	if c.BOM && format == linkfile.CSV {
		if _, err := io.WriteString(output, "\ufeff"); err != nil {
			return 0, err
		}
	}
	writer := linkfile.NewWriter(output, format)
	for page, err := range api.Export(ctx, link.Filter(c.linkFilter), progress.reportRetry) {
		if err != nil {
			return count, err
		}
		for i := range page {
			if err := writer.Write(&page[i]); err != nil {
				return count, err
			}
		}
		if err := progress.writeAboveBar(writer.Flush); err != nil {
			return count, err
		}
		count += int64(len(page))
		_ = progress.bar.Add(len(page)) // the result does not depend on the progress bar
	}
	return count, nil
}
