package main

import (
	"context"
	"net/http"

	"terse/internal/client"
)

type shardsCommand struct {
	Plan   shardsPlanCommand   `cmd:"" help:"Check a config file's shards, and show what would move."`
	Apply  shardsApplyCommand  `cmd:"" help:"Move to a config file's shards while serving, and watch."`
	Status shardsStatusCommand `cmd:"" help:"Show the shards, the move and the nodes."`
	Cancel shardsCancelCommand `cmd:"" help:"Cancel a move that has not begun to copy."`
	Forget shardsForgetCommand `cmd:"" help:"Remove a dead node from the cluster's membership."`
}

func (shardsCommand) Help() string {
	return `Examples:

	terse shards plan --config terse.toml
	terse shards apply --config terse.toml --rate 50000
	terse shards status`
}

type shardsCancelCommand struct{ requestFlags }

func (c shardsCancelCommand) Run(ctx context.Context, con *console) error {
	request := client.Request{Method: http.MethodPost, Path: "/v1/shards/cancel"}
	err := requestAndPrint(ctx, con, c.requestFlags, request, formatNothing)
	if err == nil {
		con.printNotice("Cancelled the move.")
	}
	return err
}

type shardsForgetCommand struct {
	Node string `arg:"" help:"The node's name, as \"terse shards status\" shows it."`
	requestFlags
}

func (c shardsForgetCommand) Run(ctx context.Context, con *console) error {
	body := map[string]string{"node": c.Node}
	request := client.Request{Method: http.MethodPost, Path: "/v1/shards/forget", JSON: body}
	err := requestAndPrint(ctx, con, c.requestFlags, request, formatNothing)
	if err == nil {
		con.printNotice("Forgot %s.", c.Node)
	}
	return err
}
