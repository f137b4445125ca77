package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"terse/internal/audit"
	"terse/internal/client"
)

type auditCommand struct {
	Actor  string `placeholder:"OWNER"  help:"Only changes made by this owner."`
	Action string `placeholder:"ACTION" help:"Only this action, such as link.delete."`
	Target string `placeholder:"KEY"    help:"Only changes to this link, paste, token or domain."`
	Limit  int    `default:"50"         help:"How many events to show."`
	Cursor string `help:"Continue from this cursor."`
	requestFlags
}

func (auditCommand) Help() string {
	return `Examples:

	terse audit --target sale
	terse audit --actor marketing --action link.delete --json`
}

func (c auditCommand) Run(ctx context.Context, con *console) error {
	api, err := c.newClient(con)
	if err != nil {
		return err
	}
	result, err := c.fetchEvents(ctx, api)
	if err != nil {
		return err
	}
	rows := [][]string{{"WHEN", "WHO", "ACTION", "TARGET", "OUTCOME", "CHANGE"}}
	for _, event := range result.Events {
		rows = append(rows, []string{
			formatTime(event.At), event.Actor, event.Action, event.Target, string(event.Outcome), describeChange(event),
		})
	}
	if result.Next != "" {
		con.printNotice("For older events, add: --cursor %s", result.Next)
	}
	document, err := json.Marshal(result, json.Deterministic(true))
	return cmp.Or(err, c.printResponse(con, client.RawResponse{Body: document}, rows))
}

// fetchEvents concatenates pages, because each scans a bounded part of the trail and may be empty.
func (c auditCommand) fetchEvents(ctx context.Context, api *client.Client) (audit.Page, error) {
	result := audit.Page{Next: c.Cursor}
	for {
		query := url.Values{
			"actor":  {c.Actor},
			"action": {c.Action},
			"target": {c.Target},
			"limit":  {strconv.Itoa(c.Limit - len(result.Events))},
			"cursor": {result.Next},
		}
		request := client.Request{Method: http.MethodGet, Path: "/v1/audit", Query: query}
		page, err := client.Do[audit.Page](ctx, api, request)
		if err != nil {
			return audit.Page{}, err
		}
		result.Events = append(result.Events, page.Value.Events...)
		result.Next = page.Value.Next
		if result.Next == "" || len(result.Events) >= c.Limit {
			return result, nil
		}
	}
}

// describeChange lists the fields that an edit changed.
func describeChange(event audit.Event) string {
	before, _ := event.Before.(map[string]any)
	after, _ := event.After.(map[string]any)
	if before == nil || after == nil {
		return ""
	}
	fields := maps.Clone(before)
	maps.Copy(fields, after)
	var changes []string
	for _, field := range slices.Sorted(maps.Keys(fields)) {
		oldValue := formatFieldValue(before[field])
		newValue := formatFieldValue(after[field])
		if oldValue != newValue && field != "version" && field != "updatedAt" {
			changes = append(changes, fmt.Sprintf("%s: %.80s -> %.80s", field, oldValue, newValue))
		}
	}
	return strings.Join(changes, "; ")
}

func formatFieldValue(value any) string {
	switch value := value.(type) {
	case nil:
		return "none"
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	default:
		return fmt.Sprint(value)
	}
}
