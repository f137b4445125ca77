package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"
	_ "time/tzdata" // --timezone must work where the system has no zones

	"terse/internal/auth"
	"terse/internal/client"
	"terse/internal/importer"
	"terse/internal/link/transfer"
	"terse/internal/linkfile"
)

type importCommand struct {
	File      string `arg:"" help:"A CSV file, JSON Lines or a list of URLs; - for standard input."`
	Owner     string `placeholder:"NAME" help:"The links' owner (default: the file's owner column, or you)."`
	Domain    string `placeholder:"HOST" help:"Put every link on this domain."`
	DryRun    bool   `xor:"dry"    help:"Check every row against the service, and write nothing."`
	Update    bool   `xor:"update" help:"Apply the file's changes to links that the owner already has."`
	Verify    bool   `xor:"dry,update" help:"Only check that each row redirects as the file says."`
	Rejects   string `placeholder:"FILE" help:"Write the rows that fail here, to be corrected and imported."`
	Timezone  string `placeholder:"ZONE" help:"The zone of times without one, such as Europe/Berlin (default: UTC)."`
	DateOrder string `enum:",dmy,mdy" default:"" placeholder:"dmy|mdy" help:"How to read dates such as 01/02/2024."`

	Column       []string `sep:"none" placeholder:"FIELD=HEADING" help:"Read a field from this column. Repeatable."`
	IgnoreColumn []string `sep:"none" placeholder:"HEADING" help:"Do not import this column. Repeatable."`
	NoHeader     string   `enum:",urls,url-key-title" default:"" help:"What each line holds: urls or url-key-title."`

	JSON bool `help:"Print new keys, failed rows and the totals as JSON Lines."`
	connectionFlags
}

func (importCommand) Help() string {
	return `Exports of Shlink, YOURLS, Dub, Bitly, Kutt, Polr, Rebrandly, WordPress Redirection
and Terse are recognised by their header.
An import can be stopped and run again. For rows with no key, it prints the short URLs.

Examples:

	terse import short_urls.csv --dry-run
	terse import short_urls.csv --owner marketing --rejects rejects.csv
	terse import short_urls.csv --verify
	terse import sheet.csv --column key=Code --ignore-column Status`
}

func (c importCommand) Run(ctx context.Context, con *console) error {
	options, err := c.buildFileOptions()
	if err != nil {
		return err
	}
	input := con.stdin
	size := int64(unknownTotal)
	if c.File != "-" {
		file, err := os.Open(c.File)
		if err != nil {
			return err
		}
		defer file.Close()
		size, err = c.getInputSize(file)
		if err != nil {
			return err
		}
		input = file
	}
	api, err := c.newClient(con)
	if err != nil {
		return err
	}
	if err := c.checkCaller(ctx, api); err != nil {
		return err
	}
	report := newImportReport(c, con, size)
	options.Note = report.printNotice
	file, err := linkfile.NewReader(io.TeeReader(input, report.bar), options)
	if err != nil {
		return errors.Join(err, report.bar.Clear())
	}
	closeRejects, err := report.openRejects(file)
	if err != nil {
		return err
	}
	err = importer.Run(ctx, api, file, importer.Options{
		ImportMode: transfer.ImportMode{Update: c.Update, DryRun: c.DryRun, Verify: c.Verify},
		Owner:      c.Owner,
		Domain:     c.Domain,
		Report:     report.recordRow,
		OnRetry:    report.reportRetry,
	})
	return report.finish(cmp.Or(err, closeRejects()))
}

func (c importCommand) buildFileOptions() (options linkfile.Options, err error) {
	options.DateOrder = linkfile.DateOrder(c.DateOrder)
	options.Columns = c.Column
	options.IgnoredColumns = c.IgnoreColumn
	options.Headerless = linkfile.HeaderlessLayout(c.NoHeader)
	if c.Timezone != "" {
		options.Zone, err = time.LoadLocation(c.Timezone)
		if err != nil {
			return options, fmt.Errorf("--timezone: %q is not a zone such as Europe/Berlin, UTC or Local", c.Timezone)
		}
	}
	return options, nil
}

// getInputSize returns unknownTotal for a pipe. It rejects a file that --rejects would overwrite.
func (c importCommand) getInputSize(file *os.File) (int64, error) {
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return unknownTotal, err
	}
	if rejects, err := os.Stat(c.Rejects); err == nil && os.SameFile(info, rejects) {
		return 0, errors.New("--rejects names the file that is being imported; give it another name")
	}
	return info.Size(), nil
}

// checkCaller fails fast on an error that would fail every row, or be retried as an outage.
func (c importCommand) checkCaller(ctx context.Context, api *client.Client) error {
	caller, err := api.GetIdentity(ctx)
	switch {
	case err != nil || c.Owner == "":
		return err
	case c.Owner != caller.Value.Owner && caller.Value.Role != string(auth.Admin):
		return errors.New("--owner: only an admin may import links for another owner")
	}
	return auth.ValidateOwner(c.Owner)
}
