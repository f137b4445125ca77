package main

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"

	"terse/internal/client"
)

// maxBufferedTextSize is the most text that is held in memory so that its request can be
// retried. A longer text is streamed.
const maxBufferedTextSize = 1 << 20

type pasteCommand struct {
	File     string     `arg:"" optional:"" help:"The file to paste (default: standard input)."`
	Expires  expiryFlag `placeholder:"WHEN" help:"A duration (90m, 7d) or a time (2030-01-01T10:00:00Z)."`
	Private  bool       `help:"Show it only to its owner."`
	Burn     bool       `help:"Delete it when it is first read."`
	Title    string     `placeholder:"TEXT" help:"A title."`
	Language string     `placeholder:"NAME" help:"The language that it is written in."`
	passwordFlags
	outputFlags
	connectionFlags
}

func (pasteCommand) Help() string {
	return `Examples:

	make 2>&1 | terse paste --expires 1d
	terse paste credentials.txt --burn --password`
}

func (c pasteCommand) Run(ctx context.Context, con *console) error {
	api, err := c.newClient(con)
	if err != nil {
		return err
	}
	paste := client.CreatePasteRequest{
		Title:    c.Title,
		Language: c.Language,
		Private:  c.Private,
		Burn:     c.Burn,
		Expiry:   c.Expires.Expiry,
	}
	source := con.stdin
	if c.File != "" && c.File != "-" {
		file, err := os.Open(c.File)
		if err != nil {
			return err
		}
		defer file.Close()
		source = file
	}
	paste.Password, err = c.readPassword(ctx, con)
	if err != nil {
		return err
	}
	if isTerminal(source) {
		con.printNotice("Type the text, and end it with Ctrl-D.")
	}
	paste.Text, err = readAhead(ctx, source)
	if err != nil {
		return err
	}
	created, err := api.CreatePaste(ctx, paste)
	if err != nil {
		return err
	}
	pasteURL := created.Value.URL
	if c.Burn || paste.Password != "" {
		pasteURL = created.Value.ViewURL // the one that a recipient can open
	}
	return c.printResponse(con, created.RawResponse, [][]string{{pasteURL}})
}

// readAhead buffers up to maxBufferedTextSize of source. That also keeps a slow
// producer from exhausting the server's body timeout.
func readAhead(ctx context.Context, source io.Reader) (io.Reader, error) {
	var prefix bytes.Buffer
	done := make(chan error, 1)
	go func() {
		_, err := io.CopyN(&prefix, source, maxBufferedTextSize)
		done <- err
	}()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case err := <-done:
		if errors.Is(err, io.EOF) {
			return &prefix, nil
		}
		return io.MultiReader(&prefix, source), err
	}
}
