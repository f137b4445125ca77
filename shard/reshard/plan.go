package reshard

import (
	"context"
	"errors"
	"slices"
	"strings"

	"terse/internal/concurrency"
	"terse/internal/problem"
	"terse/shard"
	"terse/shard/cluster"
	"terse/shard/ring"
)

// A Plan describes the changes that applying a list of shards would make.
type Plan struct {
	Shards []PlannedShard `json:"shards"`
	// Partitions is the number of partitions that move, and Share is their fraction of all partitions.
	Partitions int     `json:"partitions"`
	Share      float64 `json:"share"`
	// Control names the shard that takes over the control records, if one does.
	Control string `json:"control,omitempty"`
	// Running means that a move to this list is already in progress.
	Running bool `json:"running"`
}

// A PlannedShard has its number of partitions before and after the move.
type PlannedShard struct {
	Name     string `json:"name"`
	Location string `json:"location"`
	Action   Action `json:"action"`
	Before   int    `json:"before"`
	After    int    `json:"after"`
}

// An Action is the change that a Plan makes to a shard.
type Action string

// The actions of a Plan. Update stores new connection settings.
const (
	Keep   Action = "keep"
	Add    Action = "add"
	Remove Action = "remove"
	Update Action = "update"
)

// HasChanges reports whether there is anything to apply.
func (p Plan) HasChanges() bool {
	return slices.ContainsFunc(p.Shards, func(planned PlannedShard) bool { return planned.Action != Keep })
}

// Plan validates specs and returns the changes that Apply would make. It changes nothing.
func (rs *Resharder) Plan(ctx context.Context, specs []shard.Spec) (Plan, error) {
	return rs.withProposal(ctx, specs, func(Plan, *cluster.Proposal) error { return nil })
}

// Apply starts a move to specs, and does not wait for it. rate is in rows per second:
// 0 means no limit, and nil means DefaultRate. If that move is already in progress,
// Apply only changes its rate, unless rate is nil.
func (rs *Resharder) Apply(ctx context.Context, specs []shard.Spec, rate *int) (Plan, error) {
	if rate != nil && *rate < 0 {
		return Plan{}, problem.NewFieldError("rate", "rate must be a number of rows a second, or 0 for no limit")
	}
	plan, err := rs.withProposal(ctx, specs, func(plan Plan, proposal *cluster.Proposal) error {
		if !plan.HasChanges() {
			return nil
		}
		if rs.isPaused() {
			return problem.New(problem.Conflict, "%v: apply again when it has ended", errPaused)
		}
		r, err := proposal.Begin(ctx)
		if errors.Is(err, shard.ErrConflict) {
			return problem.New(problem.Conflict, "the shards were changed by a concurrent request")
		}
		if err != nil || r.Move == nil {
			return err
		}
		rs.log.Info("a move begins", "shards", cluster.GetShardNames(specs), "partitions", plan.Partitions)
		return rs.storeRate(ctx, r, rate)
	})
	if r := rs.store.Ring(); err == nil && plan.Running && r.Move != nil {
		err = rs.storeRate(ctx, r, rate)
	}
	concurrency.TrySignal(rs.wakeups)
	return plan, err
}

// withProposal validates specs and calls apply with the proposal, unless a move is in progress.
func (rs *Resharder) withProposal(
	ctx context.Context, specs []shard.Spec, apply func(Plan, *cluster.Proposal) error,
) (Plan, error) {
	r, err := rs.store.RefreshRing(ctx)
	if err != nil {
		return Plan{}, err
	}
	if r.Move != nil {
		return rs.describeRunningMove(r, specs)
	}
	proposal, err := rs.store.ProposeShards(ctx, r, specs)
	if err != nil {
		return Plan{}, err
	}
	defer proposal.Close()
	plan := rs.buildPlan(r, proposal.Target, proposal.Specs, proposal.Updated)
	if plan.Control != "" {
		err = rs.requireSingleNode(ctx, removingControlShard)
	} else if plan.HasChanges() && slices.ContainsFunc(specs, func(spec shard.Spec) bool { return spec.Path != "" }) {
		err = rs.requireSingleNode(ctx, "an embedded shard")
	}
	if err != nil {
		return Plan{}, err
	}
	return plan, apply(plan, proposal)
}

// describeRunningMove returns the plan of r's move, or a conflict if its target is not specs.
func (rs *Resharder) describeRunningMove(r *ring.Ring, specs []shard.Spec) (Plan, error) {
	targetNames := slices.DeleteFunc(r.ShardNames(), func(name string) bool { return !r.Move.Target.HasShard(name) })
	if !slices.Equal(targetNames, cluster.GetShardNames(specs)) {
		return Plan{}, problem.New(problem.Conflict,
			"a move to the shards %s is in its %s phase, and only one runs at a time",
			strings.Join(targetNames, ", "), r.Move.Phase)
	}
	plan := rs.buildPlan(r, r.Move.Target, nil, nil)
	plan.Running = true
	return plan, nil
}

func (rs *Resharder) buildPlan(r *ring.Ring, target ring.Table, specs []shard.Spec, updated []string) Plan {
	var plan Plan
	for partition := range ring.PartitionCount {
		if r.Table.GetAssignment(partition) != target.GetAssignment(partition) {
			plan.Partitions++
		}
	}
	plan.Share = float64(plan.Partitions) / ring.PartitionCount
	if control := target.GetAssignment(ring.ControlPartition).Shard; control != r.ControlShard() {
		plan.Control = control
	}
	specs = slices.Clone(specs)
	for _, member := range r.Shards {
		if !slices.Contains(cluster.GetShardNames(specs), member.Spec.Name) {
			specs = append(specs, rs.store.ResolveSpec(member.Spec))
		}
	}
	before := r.Table.CountPartitions()
	after := target.CountPartitions()
	for _, spec := range specs {
		planned := PlannedShard{
			Name:     spec.Name,
			Location: cluster.DescribeLocation(spec),
			Action:   Keep,
			Before:   before[spec.Name],
			After:    after[spec.Name],
		}
		switch {
		case !target.HasShard(spec.Name):
			planned.Action = Remove
		case !r.Table.HasShard(spec.Name):
			planned.Action = Add
		case slices.Contains(updated, spec.Name):
			planned.Action = Update
		}
		plan.Shards = append(plan.Shards, planned)
	}
	slices.SortFunc(plan.Shards, func(a, b PlannedShard) int { return strings.Compare(a.Name, b.Name) })
	return plan
}

// requireSingleNode rejects operation if the membership table has any other node.
func (rs *Resharder) requireSingleNode(ctx context.Context, operation string) error {
	members, err := rs.node.ListMembers(ctx)
	for _, member := range members {
		if member.Name != rs.node.Name() {
			return problem.New(problem.Conflict, "%s needs a single node, but %s is running too: "+
				"stop it or, if it is dead, run `terse shards forget`", operation, member.Name)
		}
	}
	return err
}

// Cancel aborts a move that has not reached the Copy phase. It also ends a move in
// the Clear phase if a shard that is being removed is down.
func (rs *Resharder) Cancel(ctx context.Context) error {
	for {
		r, err := rs.store.RefreshRing(ctx)
		if err != nil {
			return err
		}
		if r.Move == nil {
			return problem.New(problem.Conflict, "no move is under way")
		}
		if !rs.isCancellable(r) {
			return problem.New(problem.Conflict, "the move is in its %s phase, "+
				"and the new shards already contain writes: let it finish, then apply the old list", r.Move.Phase)
		}
		if err := rs.endMove(ctx, r); !errors.Is(err, shard.ErrConflict) {
			return err
		}
	}
}

func (rs *Resharder) isCancellable(r *ring.Ring) bool {
	if r.Move.Phase == ring.Clear {
		return slices.ContainsFunc(r.ShardNames(), func(name string) bool {
			return !r.NeedsShard(name) && rs.store.GetHealth(name).Err != nil
		})
	}
	return r.Move.Phase == ring.Announce || r.Move.Phase == ring.Prepare
}
