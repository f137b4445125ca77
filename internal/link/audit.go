package link

import (
	"terse/internal/audit"
	"terse/internal/auth"
	"terse/internal/link/internal/record"
)

// The audit actions of links.
const (
	actionEdit      = "link.edit"
	actionDelete    = "link.delete"
	actionRecreate  = "link.recreate"
	actionTakedown  = "link.takedown"
	actionReinstate = "link.reinstate"
	actionTransfer  = "link.transfer"
	actionPassword  = "link.password"
)

// buildEvent describes a change of the link with this name. A tombstone is omitted from Before and After.
func (s *Service) buildEvent(
	principal auth.Principal, action string, name record.Name, before, after *record.Record,
) audit.Event {
	target, domain := name.Split()
	if domain != "" {
		target = domain + "/" + target
	}
	event := principal.NewEvent(action, target, before.Owner, nil, nil)
	if !before.IsDeleted() {
		event.Before = s.DescribeRecord(name, before)
	}
	if !after.IsDeleted() {
		event.After = s.DescribeRecord(name, after)
	}
	return event
}

// buildEditEvents returns one event for each kind of change from before to after, so
// that a search by action also finds a patch that made several.
func (s *Service) buildEditEvents(
	principal auth.Principal, name record.Name, before, after *record.Record,
) []audit.Event {
	var events []audit.Event
	for _, action := range classifyEdit(before, after) {
		events = append(events, s.buildEvent(principal, action, name, before, after))
	}
	return events
}

// classifyEdit returns at least one action.
func classifyEdit(before, after *record.Record) (actions []string) {
	// This comes first because an admin's delete also sets TakenDown.
	if after.IsDeleted() && !before.IsDeleted() {
		return []string{actionDelete}
	}
	wasTakenDown := before.Flags.HasAny(record.TakenDown)
	isTakenDown := after.Flags.HasAny(record.TakenDown)
	switch {
	case isTakenDown && !wasTakenDown:
		actions = append(actions, actionTakedown)
	case wasTakenDown && !isTakenDown:
		actions = append(actions, actionReinstate)
	}
	if after.Owner != before.Owner {
		actions = append(actions, actionTransfer)
	}
	if after.PasswordHash != before.PasswordHash {
		actions = append(actions, actionPassword)
	}
	if len(actions) == 0 || hasOtherEdits(before, after) {
		actions = append(actions, actionEdit)
	}
	return actions
}

// hasOtherEdits reports whether a field with no action of its own differs, other than the posting versions.
func hasOtherEdits(before, after *record.Record) bool {
	const ignoredFlags = record.TakenDown | record.HasPassword | record.SoftDeleted
	masked := *after
	masked.Flags = after.Flags&^ignoredFlags | before.Flags&ignoredFlags
	masked.Owner = before.Owner
	masked.PasswordHash = before.PasswordHash
	masked.ListPostingVersion = before.ListPostingVersion
	masked.ExpiryPostingVersion = before.ExpiryPostingVersion
	return masked.HasEditsSince(before)
}
