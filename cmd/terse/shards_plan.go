package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"terse/internal/client"
	"terse/internal/config"
	"terse/shard"
	"terse/shard/reshard"
)

// shardsFileFlags are the flags of the commands that send a file's shards.
type shardsFileFlags struct {
	Config string `placeholder:"FILE" help:"The config file that lists the shards (default: TERSE_CONFIG)."`
	requestFlags
}

func (f shardsFileFlags) loadShards(con *console) ([]shard.Spec, error) {
	// The config may be a copy on another machine, where its admin_token_file does not exist.
	env := func(name string) (string, bool) {
		if name == "TERSE_ADMIN_TOKEN" {
			return "not needed", true
		}
		return con.env(name)
	}
	settings, err := config.Load(f.Config, env, config.Overrides{})
	switch {
	case err != nil:
		return nil, err
	case settings.File == "":
		return nil, errors.New("name the file that lists the shards with --config or TERSE_CONFIG")
	case !settings.ShardsListed:
		return nil, fmt.Errorf(
			`%s has no [[shards]]; list every shard that is to stay, as "terse shards status" shows them`,
			settings.File)
	}
	return settings.Shards, nil
}

// submitShards sends the file's shards to the "plan" or "apply" endpoint, and prints the plan.
func (f shardsFileFlags) submitShards(
	ctx context.Context, con *console, endpoint string, rate *int,
) (*client.Client, reshard.Plan, error) {
	shards, err := f.loadShards(con)
	if err != nil {
		return nil, reshard.Plan{}, err
	}
	api, err := f.newClient(con)
	if err != nil {
		return nil, reshard.Plan{}, err
	}
	response, err := client.Do[reshard.Plan](ctx, api, client.Request{
		Method: http.MethodPost,
		Path:   "/v1/shards/" + endpoint,
		JSON:   map[string]any{"shards": shards, "rate": rate},
	})
	if err != nil {
		return nil, reshard.Plan{}, err
	}
	return api, response.Value, f.printResponse(con, response.RawResponse, formatPlan(response.Value))
}

func formatPlan(plan reshard.Plan) [][]string {
	rows := [][]string{{"SHARD", "ACTION", "PARTITIONS", "LOCATION"}}
	for _, s := range plan.Shards {
		rows = append(rows, []string{s.Name, string(s.Action), formatPartitionChange(s.Before, s.After), s.Location})
	}
	rows = append(rows, nil)
	switch {
	case plan.Running:
		return append(rows, []string{"This move is under way already."})
	case !plan.HasChanges():
		return append(rows, []string{"The cluster has these shards already."})
	case plan.Partitions == 0:
		return append(rows, []string{"Only connection settings change. Each node uses them from its next start."})
	}
	summary := fmt.Sprintf("%d partitions move, with about %.1f%% of the keys.", plan.Partitions, 100*plan.Share)
	rows = append(rows, []string{summary})
	if plan.Control != "" {
		rows = append(rows, []string{"The control records move to " + plan.Control + "."})
	}
	return rows
}

func formatPartitionChange(before, after int) string {
	if before == after {
		return strconv.Itoa(before)
	}
	return fmt.Sprintf("%d -> %d", before, after)
}

type shardsPlanCommand struct{ shardsFileFlags }

func (c shardsPlanCommand) Run(ctx context.Context, con *console) error {
	_, _, err := c.submitShards(ctx, con, "plan", nil)
	return err
}
