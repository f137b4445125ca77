package main

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/go-json-experiment/json"

	"terse/internal/backup"
	"terse/internal/client"
)

type backupCommand struct {
	connectionFlags
	outputFlags
	File string `arg:"" help:"The file to write, or - for standard output."`
}

func (c backupCommand) Run(ctx context.Context, con *console) error {
	api, err := c.newClient(con)
	if err != nil {
		return err
	}
	if c.File == "-" {
		if isTerminal(con.stdout) {
			return errors.New("cannot write a backup to a terminal: name a file, or pipe the output")
		}
		summary, err := fetchBackup(ctx, con, api, con.stdout)
		if err == nil {
			con.printNotice("Saved %d rows.", summary.Rows)
		}
		return err
	}
	var summary backup.Summary
	err = writeFileAtomically(c.File, func(file io.Writer) (err error) {
		summary, err = fetchBackup(ctx, con, api, file)
		return err
	})
	if err != nil {
		return err
	}
	if !c.JSON {
		return con.printLine("Saved %d rows to %s.", summary.Rows, c.File)
	}
	document, err := json.Marshal(summary)
	return cmp.Or(err, con.printJSON(document))
}

func fetchBackup(ctx context.Context, con *console, api *client.Client, output io.Writer) (backup.Summary, error) {
	stream, err := api.Backup(ctx)
	if err != nil {
		return backup.Summary{}, err
	}
	defer stream.Close()
	bar := newByteProgressBar(con, "saving", unknownTotal)
	defer bar.Close()
	return backup.Verify(io.TeeReader(stream, io.MultiWriter(output, bar)))
}
