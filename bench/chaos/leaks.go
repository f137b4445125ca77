package main

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"terse/bench/chaos/history"
	"terse/bench/chaos/workload"
	"terse/shard"
	"terse/shard/cassandra"
	"terse/shard/ring"
)

const (
	listPageSize = 1000 // the API's maximum
	scanPageSize = 2000
)

// checkStoredText scans every keyspace, including those of removed shards. Text may be stored
// only for pastes that are still listed and that no client has seen deleted, burned or expired.
func (r *run) checkStoredText(ctx context.Context) error {
	liveIDs, err := r.listPasteIDs(ctx)
	if err != nil {
		return err
	}
	for _, op := range r.recorder.Snapshot().Ops {
		hasExpired := op.Kind == history.Upload && op.ExpiresAt < r.recorder.Now()+cleanupClockSkew
		if op.IsSuccess() && (op.Kind == history.Delete || op.Kind == history.Burn || hasExpired) {
			delete(liveIDs, op.Subject)
		}
	}
	shardNames := initialShards
	if r.moveCount > 0 {
		shardNames = shardLayouts[0] // which has every shard
	}
	storedSizes := map[string]int{}
	for _, spec := range r.cassandra.NewShardSpecs(shardNames...) {
		if err := addTextSizes(ctx, spec, storedSizes); err != nil {
			return err
		}
	}
	for id := range liveIDs {
		if storedSizes[id] == 0 { // this also proves that the scan can recognize text
			return fmt.Errorf("paste %s is listed, but has no stored text", id)
		}
		delete(storedSizes, id)
	}
	if len(storedSizes) > 0 {
		ids := slices.Sorted(maps.Keys(storedSizes))
		return fmt.Errorf("%d removed pastes have stored text, such as %d bytes of %s",
			len(ids), storedSizes[ids[0]], ids[0])
	}
	return nil
}

func (r *run) listPasteIDs(ctx context.Context) (map[string]bool, error) {
	ids := map[string]bool{}
	cursor := ""
	for {
		page, err := r.nodes[0].api.ListPastes(ctx, "", cursor, listPageSize)
		if err != nil {
			return nil, err
		}
		for _, paste := range page.Value.Pastes {
			ids[paste.ID] = true
		}
		cursor = page.Value.Next
		if cursor == "" {
			return ids, nil
		}
	}
}

// addTextSizes adds the size of each row of a shard that holds text to sizes, by paste ID.
func addTextSizes(ctx context.Context, spec shard.Spec, sizes map[string]int) error {
	store, err := cassandra.Open(ctx, *spec.Cassandra, cassandra.Options{})
	if err != nil {
		return err
	}
	defer store.Close()
	var cursor []byte
	for {
		rows, nextCursor, err := store.Scan(ctx, cursor, scanPageSize)
		if err != nil {
			return err
		}
		for _, row := range rows {
			if bytes.Contains(row.Value, []byte(workload.TextMarker)) {
				_, key := ring.SplitKey(row.Key)
				sizes[strings.TrimPrefix(key, "p/")] += len(row.Value)
			}
		}
		if len(nextCursor) == 0 {
			return nil
		}
		cursor = nextCursor
	}
}

// internalErrorMessage is the quoted message that the router logs with a 500.
const internalErrorMessage = `"a request failed"`

var crashPattern = regexp.MustCompile(`(?m)^(panic|fatal error): .*|.*` + internalErrorMessage + `.*`)

// checkLogs finds paste text in Redis traffic and in logs, and crashes that a restart has hidden.
func (r *run) checkLogs() {
	if r.redisProxy != nil && r.redisProxy.hasSeenPasteText.Load() {
		r.addViolation("leak", "the text of a paste was sent to Redis")
	}
	for _, n := range r.nodes {
		if n == nil {
			continue
		}
		log, err := os.ReadFile(n.LogFile())
		if err != nil {
			r.addViolation("run", "%v", err)
		}
		if bytes.Contains(log, []byte(workload.TextMarker)) {
			r.addViolation("leak", "the text of a paste is in %s", n.LogFile())
		}
		if line := crashPattern.Find(log); line != nil {
			r.addViolation("crash", "%s contains: %s", n.LogFile(), line)
		}
	}
}
