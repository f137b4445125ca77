package ring

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"terse/shard"
)

// A Ring is one version of a cluster's shard configuration. It is immutable:
// each change stores a new Ring with the next Epoch.
type Ring struct {
	Cluster string   `json:"cluster"`
	Epoch   uint64   `json:"epoch"`
	Shards  []Member `json:"shards"`
	Table   Table    `json:"table"`
	// Bootstrapping means that some of the initial shards may have no metadata row yet.
	Bootstrapping bool  `json:"founding,omitzero"`
	Move          *Move `json:"move,omitzero"`
}

// A Member is a shard of a Ring. Its ID distinguishes it from any other back end
// that had, or is later given, the same name.
type Member struct {
	ID   string     `json:"id"`
	Spec shard.Spec `json:"spec"`
}

// A Move is a resharding in progress, from the Ring's Table to Target.
type Move struct {
	Phase  Phase `json:"phase"`
	Target Table `json:"target"`
	// Sources names the shards that lose partitions.
	Sources []string `json:"sources"`
	// ID is the epoch at which the move began. It is also the epoch of the new assignments.
	ID      uint64    `json:"id"`
	Started time.Time `json:"started"`
	// Verified is the last step of the Verify phase: nodes read only the target
	// shards, but still write as if other nodes read the source shards.
	Verified bool `json:"verified,omitzero"`
}

// A Phase determines how nodes route calls to the partitions of a Move.
type Phase string

// The phases of a move, in order. The only backward transition is Prepare to Announce.
const (
	// In Announce, nodes connect to the new shards.
	Announce Phase = "announce"
	// In Prepare, nodes block writes, and read both the source and the target shard.
	Prepare Phase = "prepare"
	// In Copy, nodes write to the target shard, and read both.
	Copy Phase = "copy"
	// In Verify, nodes route as in Copy, while the copies are checked.
	Verify Phase = "verify"
	// In Clear, Table equals Target, and moved rows are deleted from the source shards.
	Clear Phase = "clear"
)

// Phases lists the phases in order.
var Phases = []Phase{Announce, Prepare, Copy, Verify, Clear}

// Phase returns the phase of the move, or "" without one.
func (r *Ring) Phase() Phase {
	if r.Move == nil {
		return ""
	}
	return r.Move.Phase
}

// HasDualPlacement reports whether a moving row may be on its source or its target shard.
func (r *Ring) HasDualPlacement() bool {
	phase := r.Phase()
	return phase == Prepare || phase == Copy || phase == Verify
}

// ControlShard returns the name of the shard with the control keys and the authoritative Ring.
func (r *Ring) ControlShard() string { return r.Table.GetAssignment(ControlPartition).Shard }

// IsMovingControl reports whether the control keys are being moved to another shard.
func (r *Ring) IsMovingControl() bool {
	return r.Move != nil && r.Move.Target.GetAssignment(ControlPartition) != r.Table.GetAssignment(ControlPartition)
}

// NeedsShard reports whether the named shard holds partitions or is about to.
func (r *Ring) NeedsShard(name string) bool {
	return r.Table.HasShard(name) || r.Move != nil && r.Move.Target.HasShard(name)
}

// FindMember returns the shard of that name.
func (r *Ring) FindMember(name string) (Member, bool) {
	return r.findMember(func(member Member) bool { return member.Spec.Name == name })
}

// FindMemberByID returns the shard with that ID.
func (r *Ring) FindMemberByID(id string) (Member, bool) {
	return r.findMember(func(member Member) bool { return member.ID == id })
}

func (r *Ring) findMember(match func(Member) bool) (Member, bool) {
	if i := slices.IndexFunc(r.Shards, match); i >= 0 {
		return r.Shards[i], true
	}
	return Member{}, false
}

// ShardNames returns the names of the shards, sorted.
func (r *Ring) ShardNames() []string {
	names := make([]string, len(r.Shards))
	for i, member := range r.Shards {
		names[i] = member.Spec.Name
	}
	slices.Sort(names)
	return names
}

// WithNextEpoch returns a copy of r, with the next epoch, for the caller to change.
func (r *Ring) WithNextEpoch() *Ring {
	next := *r
	next.Epoch++
	next.Shards = slices.Clone(r.Shards)
	if r.Move != nil {
		next.Move = new(*r.Move)
	}
	return &next
}

// WithPhase returns the next Ring, with the move in phase.
func (r *Ring) WithPhase(phase Phase) *Ring {
	next := r.WithNextEpoch()
	next.Move.Phase = phase
	if phase == Clear {
		next.Table = next.Move.Target
	}
	return next
}

// WithoutMove returns the next Ring, without the move and without shards that have no partition.
func (r *Ring) WithoutMove() *Ring {
	next := r.WithNextEpoch()
	next.Move = nil
	next.Shards = slices.DeleteFunc(next.Shards, func(member Member) bool {
		return !next.Table.HasShard(member.Spec.Name)
	})
	return next
}

// Validate rejects a decoded Ring that cannot be used for routing.
func (r *Ring) Validate() error {
	if r == nil {
		return errors.New("the ring is missing")
	}
	tables := []Table{r.Table}
	if r.Move != nil {
		if !slices.Contains(Phases, r.Move.Phase) {
			return fmt.Errorf("the ring's move has unknown phase %q", r.Move.Phase)
		}
		tables = append(tables, r.Move.Target)
	}
	for _, table := range tables {
		if !table.isComplete() {
			return fmt.Errorf("the partition table is incomplete: %d slots (expected %d) for %d assignments",
				len(table.Slots), PartitionCount+1, len(table.Assignments))
		}
		for _, assignment := range table.Assignments {
			if _, ok := r.FindMember(assignment.Shard); !ok || assignment.Epoch == 0 {
				return fmt.Errorf("the partition table has an invalid assignment: shard %q, epoch %d",
					assignment.Shard, assignment.Epoch)
			}
		}
	}
	return nil
}
