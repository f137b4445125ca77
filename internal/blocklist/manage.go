package blocklist

import (
	"cmp"
	"context"
	"io"
	"regexp"
	"slices"

	"terse/internal/audit"
	"terse/internal/auth"
	"terse/internal/problem"
	"terse/shard/control"
)

const manageAction = "manage the blocklist"

var (
	listNamePattern = regexp.MustCompile(`^[\w][\w.-]{0,63}$`)
	errListNotFound = problem.New(problem.NotFound, "there is no such list")
)

// A Patch adds hosts to a list and removes others.
type Patch struct {
	Add    []string `json:"add,omitzero"`
	Remove []string `json:"remove,omitzero"`
}

// GetLists returns the metadata of every non-empty list.
func (b *Blocklist) GetLists(principal auth.Principal) ([]List, error) {
	if err := principal.RequireAdmin(manageAction); err != nil {
		return nil, err
	}
	var lists []List
	for _, list := range b.table.All() {
		if list.Hosts > 0 {
			lists = append(lists, list.List)
		}
	}
	return lists, nil
}

// GetHosts returns the hosts of one list, sorted.
func (b *Blocklist) GetHosts(ctx context.Context, principal auth.Principal, name string) ([]string, error) {
	if err := principal.RequireAdmin(manageAction); err != nil {
		return nil, err
	}
	list, _ := b.table.Get(name)
	if list.Hosts == 0 {
		return nil, errListNotFound
	}
	return b.readHosts(ctx, list)
}

// ReplaceResult is the result of Replace.
type ReplaceResult struct {
	List
	Skips
}

// Replace sets the hosts of a list to those in feed.
func (b *Blocklist) Replace(
	ctx context.Context, principal auth.Principal, name string, feed io.Reader,
) (ReplaceResult, control.Outcome, error) {
	if err := principal.RequireAdmin(manageAction); err != nil {
		return ReplaceResult{}, control.Outcome{}, err
	}
	hosts, skips, err := readFeed(feed)
	if err != nil {
		return ReplaceResult{}, control.Outcome{}, err
	}
	getHosts := func(storedList) ([]string, error) { return hosts, nil }
	list, outcome, err := b.updateList(ctx, principal, "blocklist.load", name, Patch{}, getHosts)
	return ReplaceResult{List: list, Skips: skips}, outcome, err
}

// Remove empties a list.
func (b *Blocklist) Remove(ctx context.Context, principal auth.Principal, name string) (control.Outcome, error) {
	removeHosts := func(old storedList) ([]string, error) {
		if old.Name == "" {
			return nil, errListNotFound
		}
		return nil, nil
	}
	_, outcome, err := b.updateList(ctx, principal, "blocklist.remove", name, Patch{}, removeHosts)
	return outcome, err
}

// EditResult is the result of Edit.
type EditResult struct {
	List
	// StillBlocked are the removed hosts that another list, or a listed parent domain, still blocks.
	StillBlocked []string `json:"stillBlocked,omitzero"`
}

// Edit patches a list, which need not exist yet.
func (b *Blocklist) Edit(
	ctx context.Context, principal auth.Principal, name string, changes Patch,
) (EditResult, control.Outcome, error) {
	add, addErr := canonicalizeHosts("add", changes.Add)
	remove, removeErr := canonicalizeHosts("remove", changes.Remove)
	if err := cmp.Or(principal.RequireAdmin(manageAction), addErr, removeErr); err != nil {
		return EditResult{}, control.Outcome{}, err
	}
	applyChanges := func(old storedList) ([]string, error) {
		hosts, err := b.readHosts(ctx, old)
		return slices.DeleteFunc(append(hosts, add...), func(host string) bool {
			_, isRemoved := slices.BinarySearch(remove, host)
			return isRemoved
		}), err
	}
	list, outcome, err := b.updateList(ctx, principal, "blocklist.edit", name, changes, applyChanges)
	edited := EditResult{List: list}
	for _, host := range remove {
		if b.isHostBlocked(host) {
			edited.StillBlocked = append(edited.StillBlocked, host)
		}
	}
	return edited, outcome, err
}

// canonicalizeHosts returns the hosts sorted. An error names field.
func canonicalizeHosts(field string, entries []string) (hosts []string, _ error) {
	for _, entry := range entries {
		host, err := canonicalizeHost(entry)
		if err != nil {
			return nil, problem.NewFieldError(field, "%v", err)
		}
		hosts = append(hosts, host)
	}
	slices.Sort(hosts)
	return hosts, nil
}

// updateList stores the hosts that computeHosts returns for the current list, and waits until
// every node has loaded them. auditedPatch is recorded in the audit event with the new list.
func (b *Blocklist) updateList(
	ctx context.Context, principal auth.Principal, action, name string, auditedPatch Patch,
	computeHosts func(old storedList) ([]string, error),
) (List, control.Outcome, error) {
	if err := principal.RequireAdmin(manageAction); err != nil {
		return List{}, control.Outcome{}, err
	}
	if !listNamePattern.MatchString(name) {
		return List{}, control.Outcome{}, problem.NewFieldError("name",
			"a list's name is 1 to 64 letters, digits, dots, dashes and underscores")
	}
	var old storedList
	var uploads []storedList // one for each attempt; the last one is stored
	stored, _, err := audit.Update(ctx, b.table, b.trail, name, func(list *storedList, _ bool) (audit.Event, error) {
		old = *list
		hosts, err := computeHosts(old)
		if err != nil {
			return audit.Event{}, err
		}
		*list, err = b.uploadHosts(ctx, name, hosts)
		uploads = append(uploads, *list)
		before := List{Name: name, Hosts: old.Hosts, UpdatedAt: old.UpdatedAt}
		after := struct {
			List
			Patch
		}{list.List, auditedPatch}
		return principal.NewEvent(action, name, "", before, after), err
	})
	if err != nil {
		return List{}, control.Outcome{}, err
	}
	position, err := b.node.Publish(ctx, reloadTopic, nil)
	if err != nil {
		return List{}, control.Outcome{}, err
	}
	outcome := b.node.AwaitBarrier(ctx, position)
	for _, unused := range append(uploads[:len(uploads)-1], old) {
		b.deleteUpload(ctx, unused)
	}
	return stored.List, outcome, nil
}
