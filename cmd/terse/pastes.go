package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"

	"terse/internal/client"
	"terse/internal/units"
)

type pastesCommand struct {
	List   pastesListCommand   `cmd:"" help:"List pastes, newest first."`
	Show   pastesShowCommand   `cmd:"" help:"Print a paste's text."`
	Delete pastesDeleteCommand `cmd:"" help:"Delete a paste."`
}

func (pastesCommand) Help() string {
	return `Examples:

	terse pastes list --limit 10
	terse pastes show https://sho.example/pastes/3hT9xKq2LmZ8vBn4 > build.log
	terse pastes show 3hT9xKq2LmZ8vBn4 --reveal`
}

type pastesListCommand struct {
	Limit  int    `default:"50" help:"How many to list."`
	Cursor string `placeholder:"CURSOR" help:"Continue from this cursor."`
	Owner  string `placeholder:"NAME" help:"List another owner's (admins only)."`
	outputFlags
	connectionFlags
}

func (c pastesListCommand) Run(ctx context.Context, con *console) error {
	api, err := c.newClient(con)
	if err != nil {
		return err
	}
	list, err := api.ListPastes(ctx, c.Owner, c.Cursor, c.Limit)
	if err != nil {
		return err
	}
	rows := [][]string{{"ID", "SIZE", "ACCESS", "CREATED", "EXPIRES", "TITLE"}}
	for _, paste := range list.Value.Pastes {
		rows = append(rows, []string{
			paste.ID, units.Size(paste.Size).String(), formatPasteAccess(paste),
			formatTime(paste.CreatedAt), formatTime(paste.ExpiresAt), paste.Title,
		})
	}
	if list.Value.Next != "" && !c.JSON {
		defer con.printNotice("For more, add --cursor=%s", list.Value.Next)
	}
	return c.printResponse(con, list.RawResponse, rows)
}

func formatPasteAccess(paste client.Paste) string {
	access := string(paste.Visibility)
	if paste.HasPassword {
		access += ",password"
	}
	if paste.Burn {
		access += ",burn"
	}
	return access
}

// pasteArgument is the argument and flags that name a paste.
type pasteArgument struct {
	Paste string `arg:"" help:"An ID or a paste's URL."`
	connectionFlags
}

type pastesShowCommand struct {
	pasteArgument
	Reveal bool `help:"Read a burn paste, which deletes it. A password implies this."`
	passwordFlags
}

func (c pastesShowCommand) Run(ctx context.Context, con *console) error {
	api, err := c.newClient(con)
	if err != nil {
		return err
	}
	password, err := c.readPassword(ctx, con)
	if err != nil {
		return err
	}
	var unescaped bytes.Buffer
	output := con.stdout
	if isTerminal(output) {
		output = &unescaped
		defer func() { _, _ = io.WriteString(con.stdout, escapeControlsInLines(unescaped.String())) }()
	}
	if c.Reveal || password != "" {
		return api.RevealPaste(ctx, output, c.Paste, password)
	}
	err = api.CopyPaste(ctx, output, c.Paste)
	if client.GetStatus(err) == http.StatusForbidden {
		err = fmt.Errorf("%w\nadd --reveal or --password", err)
	}
	return err
}

type pastesDeleteCommand struct{ pasteArgument }

func (c pastesDeleteCommand) Run(ctx context.Context, con *console) error {
	api, err := c.newClient(con)
	if err != nil {
		return err
	}
	if err := api.DeletePaste(ctx, c.Paste); err != nil {
		return err
	}
	con.printNotice("Deleted %s.", c.Paste)
	return nil
}
