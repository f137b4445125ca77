package auth

import (
	"context"

	"terse/internal/audit"
	"terse/internal/problem"
	"terse/internal/rate"
	"terse/shard"
	"terse/shard/control"
)

// An Owner is a name and the limits that apply to it. Owners are not
// registered: every valid name has limits.
type Owner struct {
	Owner string `json:"owner"`
	Limits
}

// Owners stores and enforces each owner's limits.
type Owners struct {
	overrides *control.Table[Limits]
	defaults  LimitSettings
	limiter   *rate.Limiter
	trail     *audit.Trail
}

// NewOwners returns the cluster's owners. Call it before node.Start.
func NewOwners(node *control.Node, limiter *rate.Limiter, trail *audit.Trail, defaults LimitSettings) *Owners {
	return &Owners{
		overrides: control.NewTable[Limits](node, "owners"),
		defaults:  defaults,
		limiter:   limiter,
		trail:     trail,
	}
}

func (o *Owners) getLimits(owner string) Limits {
	override, _ := o.overrides.Get(owner)
	return override.withDefaults(o.defaults)
}

// Get returns an owner's limits to that owner or an admin.
func (o *Owners) Get(actor Principal, owner string) (Owner, error) {
	if err := actor.RequireUser("read limits"); err != nil {
		return Owner{}, err
	}
	if !actor.Manages(owner) {
		return Owner{}, problem.New(problem.Forbidden, "only an admin may read another owner's limits")
	}
	if err := ValidateOwner(owner); err != nil {
		return Owner{}, err
	}
	return Owner{owner, o.getLimits(owner)}, nil
}

// Patch changes an owner's limits by a JSON merge patch.
func (o *Owners) Patch(
	ctx context.Context, actor Principal, owner string, patch []byte,
) (Owner, control.Outcome, error) {
	if err := actor.RequireAdmin("change limits"); err != nil {
		return Owner{}, control.Outcome{}, err
	}
	if err := ValidateOwner(owner); err != nil {
		return Owner{}, control.Outcome{}, err
	}
	edit := func(override *Limits, _ bool) (audit.Event, error) {
		patched, err := override.applyPatch(patch)
		if err != nil {
			return audit.Event{}, err
		}
		if patched == *override {
			return audit.Event{}, shard.ErrUnchanged
		}
		before := override.withDefaults(o.defaults)
		*override = patched
		return actor.NewEvent("owner.edit", owner, owner, before, patched.withDefaults(o.defaults)), nil
	}
	override, outcome, err := audit.Update(ctx, o.overrides, o.trail, owner, edit)
	if err != nil {
		return Owner{}, outcome, err
	}
	return Owner{owner, override.withDefaults(o.defaults)}, outcome, nil
}

// AdmitLinks lets p create linkCount links now, or rejects them all.
func (o *Owners) AdmitLinks(ctx context.Context, p Principal, linkCount int) error {
	if p.Role != User {
		return p.RequireUser("create links")
	}
	return o.limiter.Take(ctx, "links/"+p.Owner, linkCount, o.getLimits(p.Owner).getLinkRateLimit())
}

// AdmitChanges lets p edit or delete linkCount links now, or rejects them all. Each
// change is logged and audited on the control shard, which all owners share.
func (o *Owners) AdmitChanges(ctx context.Context, p Principal, linkCount int) error {
	if p.Role != User {
		return nil
	}
	return o.limiter.Take(ctx, "changes/"+p.Owner, linkCount, o.getLimits(p.Owner).getChangeRateLimit())
}

// AdmitPaste lets p create a paste now, or rejects it.
func (o *Owners) AdmitPaste(ctx context.Context, p Principal) error {
	if p.Role != User {
		return p.RequireUser("create pastes")
	}
	return o.limiter.Take(ctx, "pastes/"+p.Owner, 1, o.getLimits(p.Owner).getPasteRateLimit())
}

// GetPasteQuota returns p's paste storage quota in bytes, or 0 for none.
func (o *Owners) GetPasteQuota(p Principal) int64 {
	if p.IsAdmin() {
		return 0
	}
	return o.getLimits(p.Owner).PasteBytes
}
