package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/go-json-experiment/json"

	"terse/internal/backup"
	"terse/internal/client"
)

type restoreCommand struct {
	connectionFlags
	outputFlags
	File  string `arg:"" help:"The backup, or - for standard input."`
	Check bool   `help:"Only verify the file's integrity. This needs no server."`

	OneTimePastes bool `help:"Also restore burn pastes, although they may have been read since the backup."`
	OneTimeLinks  bool `help:"Keep one-click links open, although they may have been used since the backup."`
}

func (c restoreCommand) Run(ctx context.Context, con *console) error {
	api, err := c.newClient(con)
	if err != nil && !c.Check {
		return err
	}
	file, err := c.openBackup(con)
	if err != nil {
		return err
	}
	defer file.Close()
	var summary backup.Summary
	err = readWithProgress(ctx, con, file, "checking", func(input io.Reader) (err error) {
		summary, err = backup.Verify(input)
		return err
	})
	if err != nil {
		return fmt.Errorf("%s: %w; nothing was changed", c.File, err)
	}
	if c.Check {
		document, err := json.Marshal(summary)
		return cmp.Or(err, c.printSummary(con, "The file is valid:", summary, client.RawResponse{Body: document}))
	}
	return readWithProgress(ctx, con, file, "restoring", func(input io.Reader) error {
		options := backup.RestoreOptions{OneTimePastes: c.OneTimePastes, OneTimeLinks: c.OneTimeLinks}
		restored, err := api.Restore(ctx, input, options)
		if err != nil {
			return err
		}
		if count := restored.Value.OmittedOneTimePastes; count > 0 {
			defer con.printNotice("One-time pastes left out: %d. They may have been read since the backup. "+
				"To keep them, restore into an empty service with --one-time-pastes.", count)
		}
		if count := restored.Value.UsedUpOneTimeLinks; count > 0 {
			defer con.printNotice("One-click links restored as used up: %d. They may have been used since the backup. "+
				"To reopen one, raise its maxClicks; for all, restore into an empty service with --one-time-links.",
				count)
		}
		return c.printSummary(con, "Restored", summary, restored.RawResponse)
	})
}

func (c restoreCommand) printSummary(
	con *console, prefix string, summary backup.Summary, response client.RawResponse,
) error {
	line := fmt.Sprintf("%s %d rows, as of %s.", prefix, summary.Rows, formatTime(summary.TakenAt))
	return c.printResponse(con, response, [][]string{{line}})
}

// openBackup copies standard input to an unlinked temporary file, because a backup is read twice.
func (c restoreCommand) openBackup(con *console) (*os.File, error) {
	if c.File != "-" {
		return os.Open(c.File)
	}
	tempFile, err := os.CreateTemp("", "terse-restore-*")
	if err != nil {
		return nil, err
	}
	err = os.Remove(tempFile.Name())
	if err == nil {
		_, err = io.Copy(tempFile, con.stdin)
	}
	if err != nil {
		return nil, errors.Join(err, tempFile.Close())
	}
	return tempFile, nil
}

// readWithProgress calls read with the file's content from offset 0, and shows a progress bar.
func readWithProgress(
	ctx context.Context, con *console, file *os.File, label string, read func(io.Reader) error,
) error {
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return fmt.Errorf("%w; for a pipe, use -", err)
	}
	bar := newByteProgressBar(con, label, cmp.Or(size, unknownTotal))
	defer bar.Close()
	stopWatching := context.AfterFunc(ctx, func() { _ = file.Close() }) // interrupts the read
	defer stopWatching()
	err = read(io.TeeReader(io.NewSectionReader(file, 0, size), bar))
	if err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	return nil
}
