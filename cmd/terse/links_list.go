package main

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"terse/internal/link"
)

// linkFilter holds the flags that select links.
type linkFilter struct {
	Owner           string `group:"Filter" placeholder:"NAME" help:"This owner's, or '*' for everyone's (admins only)."`
	Tag             string `group:"Filter" placeholder:"TAG"  help:"With this tag."`
	Domain          string `group:"Filter" placeholder:"HOST" help:"On this short domain."`
	DestinationHost string `group:"Filter" placeholder:"HOST" help:"Leading to this host."`

	Q string `group:"Filter" placeholder:"TEXT" name:"search" short:"q" help:"With this in key, URL, title or tags."`
}

type linksListCommand struct {
	linkFilter
	Limit  int    `default:"50"         help:"How many to list."`
	All    bool   `help:"List them all."`
	Cursor string `placeholder:"CURSOR" help:"Continue from this cursor."`
	Clicks bool   `help:"Add each link's clicks."`
	JSON   bool   `help:"Print the server's responses as JSON, one page per line."`
	connectionFlags
}

func (c linksListCommand) Run(ctx context.Context, con *console) error {
	if c.Limit < 1 {
		return errors.New("--limit must be at least 1")
	}
	api, err := c.newClient(con)
	if err != nil {
		return err
	}
	rows := [][]string{c.selectColumns("SHORT URL", "CREATED", "STATE", "OWNER", "CLICKS", "TAGS", "DESTINATION")}
	remainingCount := c.Limit
	query := link.Query{Filter: link.Filter(c.linkFilter), Cursor: c.Cursor, Clicks: c.Clicks}
	for {
		if c.All {
			remainingCount = link.MaxPageSize
		}
		query.Limit = min(remainingCount, link.MaxPageSize)
		page, err := api.ListLinks(ctx, query)
		if err != nil {
			return err
		}
		links := page.Value.Links
		remainingCount -= len(links)
		query.Cursor = page.Value.Next
		for _, l := range links {
			rows = append(rows, c.formatRow(l))
		}
		isLastPage := query.Cursor == "" || remainingCount <= 0 && !c.All
		// Short pages are buffered, so that their columns are aligned together.
		if isLastPage || len(rows) >= link.MaxPageSize || c.JSON && len(links) > 0 {
			if err := (outputFlags{JSON: c.JSON}).printResponse(con, page.RawResponse, rows); err != nil {
				return err
			}
			rows = nil
		}
		if isLastPage {
			if query.Cursor != "" && !c.JSON {
				con.printNotice("For more, add --all or --cursor=%s", query.Cursor)
			}
			return nil
		}
	}
}

func (c linksListCommand) formatRow(l link.Link) []string {
	clicks := "0"
	if l.Clicks != nil {
		clicks = strconv.FormatInt(*l.Clicks, 10)
	}
	tags := strings.Join(l.Tags, ",")
	return c.selectColumns(l.ShortURL, formatTime(l.CreatedAt), getLinkState(l), l.Owner, clicks, tags, l.URL)
}

// selectColumns omits the columns that the flags do not request.
func (c linksListCommand) selectColumns(shortURL, created, state, owner, clicks, tags, destination string) []string {
	row := []string{shortURL, created, state}
	if c.Owner == link.AllOwners {
		row = append(row, owner)
	}
	if c.Clicks {
		row = append(row, clicks)
	}
	return append(row, tags, destination)
}

func getLinkState(l link.Link) string {
	switch {
	case l.TakenDown:
		return "taken-down"
	case !l.ExpiresAt.IsZero() && time.Now().After(l.ExpiresAt):
		return "expired"
	case l.Disabled:
		return "disabled"
	}
	return "active"
}
