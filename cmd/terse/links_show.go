package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"terse/internal/link"
)

type linksShowCommand struct {
	linkArgument
	outputFlags
}

func (c linksShowCommand) Run(ctx context.Context, con *console) error {
	api, ref, err := c.locateLink(ctx, con)
	if err != nil {
		return err
	}
	response, err := api.GetLink(ctx, ref)
	if err != nil {
		return err
	}
	return c.printResponse(con, response.RawResponse, formatLink(response.Value))
}

func formatLink(l link.Link) (rows [][]string) {
	if l.ShortURL == "" {
		return nil // a 202 need not carry the link
	}
	addRow := func(label string, value any) {
		if !slices.Contains([]any{"", 0, int64(0), false}, value) {
			rows = append(rows, []string{label, fmt.Sprint(value)})
		}
	}
	addRow("Short URL", l.ShortURL)
	addRow("Destination", l.URL)
	addRow("Title", l.Title)
	addRow("Tags", strings.Join(l.Tags, ", "))
	addRow("Status", l.Status)
	addRow("Forward query", l.ForwardQuery)
	addRow("Visibility", string(l.Visibility))
	addRow("Max clicks", l.MaxClicks)
	addRow("Password", l.HasPassword)
	addRow("Disabled", l.Disabled)
	addRow("Taken down", l.TakenDown)
	addRow("Owner", l.Owner)
	addRow("Created", formatTime(l.CreatedAt))
	addRow("Expires", formatTime(l.ExpiresAt))
	addRow("Version", l.Version)
	return rows
}
