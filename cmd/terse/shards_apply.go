package main

import (
	"context"
)

type shardsApplyCommand struct {
	shardsFileFlags
	Rate *int `placeholder:"N" help:"Rows per second, or 0 for no limit (default: 10000, or the running move's)."`
}

func (c shardsApplyCommand) Run(ctx context.Context, con *console) error {
	api, plan, err := c.submitShards(ctx, con, "apply", c.Rate)
	if ctx.Err() != nil && err != nil {
		con.printNotice(`The move may have begun; see "terse shards status".`)
	}
	if err != nil || !plan.Running && plan.Partitions == 0 {
		return err
	}
	return newMoveWatcher(con, c.outputFlags).waitForMove(ctx, api, plan)
}
