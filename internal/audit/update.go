package audit

import (
	"context"

	"terse/shard"
	"terse/shard/control"
)

// Update is table.Update, with the event that change returns stored
// before each compare-and-swap.
func Update[T any](ctx context.Context, table *control.Table[T], trail *Trail, id string,
	change func(value *T, exists bool) (Event, error),
) (T, control.Outcome, error) {
	var pending Pending
	value, outcome, err := table.Update(ctx, id, func(value *T, exists bool) error {
		pending.End(ctx, shard.ErrConflict) // a second call means that the previous attempt conflicted
		pending = Pending{}
		event, err := change(value, exists)
		if err == nil {
			pending, err = trail.Begin(ctx, event)
		}
		return err
	})
	pending.End(ctx, err)
	return value, outcome, err
}
