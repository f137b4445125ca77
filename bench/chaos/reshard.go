package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"terse/internal/client"
	"terse/internal/retry"
	"terse/shard/reshard"
)

const (
	// moveTimeout counts from the end of the run's duration, because faults can stall a move until then.
	moveTimeout      = 5 * time.Minute
	movePollInterval = 500 * time.Millisecond
	// adminTimeout bounds a request to the shards API, which may have to create a keyspace.
	adminTimeout = 30 * time.Second
)

// shardLayouts are the shard lists that a run cycles through: one shard is added, one is
// removed, and then partitions return to a shard that has held them before.
var shardLayouts = [][]string{{"a", "b", "c"}, {"a", "c"}, initialShards}

// reshard moves the cluster to its next layout, through whichever node responds.
func (r *run) reshard(ctx context.Context, event faultEvent) error {
	names := shardLayouts[r.moveCount%len(shardLayouts)]
	r.moveCount++
	// The rate grows with the number of rows, so that every move lasts through several other faults.
	rowsPerSecond := 100 + 3*int(r.recorder.Now().Seconds())
	applyLayout := func(api *client.Client, rate int) error {
		body := map[string]any{"shards": r.cassandra.NewShardSpecs(names...), "rate": rate}
		request := client.Request{Method: http.MethodPost, Path: "/v1/shards/apply", JSON: body}
		_, err := callAdminAPI[reshard.Plan](ctx, api, request)
		return err
	}
	statusRequest := client.Request{Method: http.MethodGet, Path: "/v1/shards"}
	hasName := func(shard reshard.ShardStatus, name string) bool { return shard.Name == name }

	for attempt := event.getNodeIndex(); ; attempt++ {
		api := r.nodes[attempt%nodeCount].api
		status, err := callAdminAPI[reshard.Status](ctx, api, statusRequest)
		switch {
		case err != nil || status.Problem != "": // try the next node
		case status.Move == nil && slices.EqualFunc(status.Shards, names, hasName):
			return nil
		case status.Move == nil:
			err = applyLayout(api, rowsPerSecond)
		case r.recorder.Now() > r.duration && status.Move.Limit != 0:
			err = applyLayout(api, 0) // no more faults will start, so remove the rate limit
		}
		if r.recorder.Now() > r.duration+moveTimeout {
			return errors.Join(fmt.Errorf("the move to %v is unfinished %v after the last fault started: %+v",
				names, moveTimeout, status.Move), err)
		}
		if err := retry.Sleep(ctx, movePollInterval); err != nil {
			return err
		}
	}
}

// callAdminAPI sends a request that is not recorded in the history.
func callAdminAPI[T any](ctx context.Context, api *client.Client, request client.Request) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, adminTimeout)
	defer cancel()
	response, err := client.Do[T](ctx, api, request)
	return response.Value, err
}
