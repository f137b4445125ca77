package control

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sort"

	"terse/internal/wire"
	"terse/shard"
)

// The log is a circular buffer of rows under one key. The entry at position p has
//
//	slot index  = (p-1) % slotCount
//	row.Version = (p-1) / slotCount + 1
//
// So an append is one CompareAndSwap, which fails for a writer that is behind,
// and the log never needs truncating.
const (
	logKey    = shard.ControlPrefix + "log"
	slotCount = 1 << 15
	// retainedEntryCount leaves slack for the log to advance while a node replays it.
	retainedEntryCount = slotCount - 2048
	// maxMessagesPerEntry bounds the size of a row. Further messages go into the next entry.
	maxMessagesPerEntry = 64

	// Most polls find at most one entry, so a poll reads a large page only after a full small one.
	firstPageSize = 2
	nextPageSize  = 512
)

// A Position is the sequence number of a log entry. The first entry has position 1.
type Position int64

// getSlotRow returns the address and the version of the row that entry p overwrites.
func (p Position) getSlotRow() shard.Row {
	slotIndex := binary.BigEndian.AppendUint16(nil, uint16((p-1)%slotCount))
	wrapCount := int64((p - 1) / slotCount)
	return shard.Row{Key: logKey, ClusteringKey: string(slotIndex), Version: wrapCount}
}

func getRowPosition(row shard.Row) Position {
	slotIndex := binary.BigEndian.Uint16([]byte(row.ClusteringKey))
	return Position(row.Version-1)*slotCount + Position(slotIndex) + 1
}

type logMessage struct {
	topic    string
	body     []byte
	position Position // set by appendEntry
}

// Position returns the position of the last entry that this node has applied.
func (n *Node) Position() Position { return Position(n.position.Load()) }

// Horizon returns the retention boundary of the log. Followers should keep the
// messages with position > Horizon(). A node that starts now replays no others.
func (n *Node) Horizon() Position {
	return max(Position(n.replayStart.Load()), n.Position()-retainedEntryCount)
}

// Publish appends small messages to the log and applies them on this node. It returns
// the position of the last one. After an error, any of them may have been appended.
func (n *Node) Publish(ctx context.Context, topic string, bodies ...[]byte) (Position, error) {
	var last Position
	for chunk := range slices.Chunk(bodies, maxMessagesPerEntry) {
		if err := ctx.Err(); err != nil {
			return 0, fmt.Errorf("%w: %w", shard.ErrUnavailable, err)
		}
		messages := make([]*logMessage, len(chunk))
		for i, body := range chunk {
			messages[i] = &logMessage{topic: topic, body: body}
		}
		if err := n.appendBatcher.Submit(messages...); err != nil {
			return 0, fmt.Errorf("writing to the control log: %w", err)
		}
		last = messages[0].position
	}
	return last, nil
}

// appendEntry writes messages as one entry at the head of the log, and applies it.
func (n *Node) appendEntry(messages []*logMessage) error {
	var entry []byte
	for _, message := range messages {
		entry = wire.AppendBytes(entry, message.topic)
		entry = wire.AppendBytes(entry, message.body)
	}
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	if err := n.lockLog(ctx); err != nil {
		return err
	}
	defer n.logLock.Release()
	position, err := n.writeAtHead(ctx, entry)
	if err != nil {
		return err
	}
	if n.options.Notifier != nil {
		n.options.Notifier.Notify()
	}
	for _, message := range messages {
		message.position = position
	}
	return n.applyEntry(ctx, position, entry)
}

// writeAtHead stores entry at Position()+1. While another node has taken that
// position, it applies the new entries and retries.
func (n *Node) writeAtHead(ctx context.Context, entry []byte) (Position, error) {
	for {
		position := n.Position() + 1
		row := position.getSlotRow()
		row.Value = entry
		if err := n.store.CompareAndSwap(ctx, row); !errors.Is(err, shard.ErrConflict) {
			return position, err
		}
		if err := n.applyNewEntries(ctx); err != nil {
			return 0, err
		}
	}
}

// Sync applies every message that was published before the call.
func (n *Node) Sync(ctx context.Context) error {
	if err := n.lockLog(ctx); err != nil {
		return err
	}
	defer n.logLock.Release()
	return n.applyNewEntries(ctx)
}

func (n *Node) lockLog(ctx context.Context) error {
	if err := n.logLock.Acquire(ctx); err != nil {
		return fmt.Errorf("%w: waiting for the control log: %w", shard.ErrUnavailable, err)
	}
	return nil
}

// applyNewEntries applies the entries from Position()+1 to the head. The caller holds logLock.
func (n *Node) applyNewEntries(ctx context.Context) error {
	for pageSize := firstPageSize; ; pageSize = nextPageSize {
		next := n.Position() + 1
		rows, err := n.store.Range(ctx, logKey, shard.Span{From: next.getSlotRow().ClusteringKey, Limit: pageSize})
		if err != nil || len(rows) == 0 {
			return err
		}
		if found := getRowPosition(rows[0]); found >= next+slotCount {
			n.options.Log.Warn("control log entries were overwritten, reloading state",
				"expected_position", next, "found_position", found)
			if err := n.resetFollowers(ctx); err != nil {
				return err
			}
			continue
		}
		for _, row := range rows {
			position := getRowPosition(row)
			if position < next {
				return nil // the row is from the previous wrap, so next is past the head
			}
			if position > next {
				break // the log changed during the read
			}
			if err := n.applyEntry(ctx, next, row.Value); err != nil {
				return err
			}
			n.needsAcknowledgement.Store(true)
			next++
		}
		isAtLastSlot := n.Position()%slotCount == 0
		if len(rows) < pageSize && !isAtLastSlot {
			return nil
		}
	}
}

func (n *Node) applyEntry(ctx context.Context, position Position, entry []byte) error {
	fields := wire.NewReader(entry)
	for fields.HasMore() {
		topic := fields.Bytes()
		body := fields.Bytes()
		follower, ok := n.followers[string(topic)]
		if !ok || n.isProbing {
			continue
		}
		if err := follower.Apply(ctx, position, body); err != nil {
			return fmt.Errorf("applying topic %q at control log position %d: %w", topic, position, err)
		}
	}
	n.position.Store(int64(position))
	return fields.Err()
}

// resetFollowers resets every follower and rewinds to the oldest retained entry. It
// drops the lease, so the node serves no cached state until it has replayed the log.
func (n *Node) resetFollowers(ctx context.Context) error {
	n.leaseDeadline.Store(0)
	head, err := n.findHead(ctx)
	if err != nil {
		return err
	}
	start := max(0, head-retainedEntryCount)
	n.replayStart.Store(int64(start))
	for topic, follower := range n.followers {
		if err := follower.Reset(ctx); err != nil {
			return fmt.Errorf("loading %s: %w", topic, err)
		}
	}
	n.position.Store(int64(start))
	return nil
}

// findHead returns the position of the newest entry, by binary search for the
// last slot that has the first slot's version.
func (n *Node) findHead(ctx context.Context) (Position, error) {
	first, err := n.store.Get(ctx, logKey, Position(1).getSlotRow().ClusteringKey)
	if err != nil || !first.Exists() {
		return 0, err
	}
	writtenCount := sort.Search(slotCount, func(i int) bool {
		var row shard.Row
		if err == nil {
			row, err = n.store.Get(ctx, logKey, Position(i+1).getSlotRow().ClusteringKey)
		}
		return row.Version < first.Version
	})
	return Position(first.Version-1)*slotCount + Position(writtenCount), err
}
