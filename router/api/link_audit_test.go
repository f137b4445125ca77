package api_test

import (
	"slices"
	"testing"
	"time"

	"terse/internal/testutil"
	"terse/router/routertest"
)

type linkAuditEvent struct {
	Action  string `json:"action"`
	Actor   string `json:"actor"`
	Outcome string `json:"outcome"`
	Before  object `json:"before"`
	After   object `json:"after"`
}

// expectAuditActions checks the actions of target's completed events, and returns those events, oldest first.
func expectAuditActions(t *testing.T, admin routertest.Client, target string, expected ...string) []linkAuditEvent {
	t.Helper()
	var page struct {
		Events []linkAuditEvent `json:"events"`
	}
	admin.Do("GET /v1/audit?target="+target, nil).ExpectStatus(200).Decode(&page)
	events := slices.DeleteFunc(page.Events, func(event linkAuditEvent) bool { return event.Outcome == "refused" })
	slices.Reverse(events)
	var actions []string
	for _, event := range events {
		actions = append(actions, event.Action)
		if event.Outcome != "done" {
			t.Errorf("%s of %s has outcome %q, expected done", event.Action, target, event.Outcome)
		}
	}
	if !slices.Equal(actions, expected) {
		t.Fatalf("audit actions of %s are %q, expected %q", target, actions, expected)
	}
	return events
}

func TestRecreatingAliasIsAudited(t *testing.T) {
	var clock testutil.Clock
	node := routertest.Start(t, options{Clock: &clock})
	ann := node.AsOwner("ann")
	for _, alias := range []string{"single", "batch", "concurrent", "deleted"} {
		ann.Shorten(object{"url": exampleURL + "old", "alias": alias, "expiresIn": "1h"})
	}
	ann.Do("DELETE /v1/links/deleted", nil).ExpectStatus(204)
	clock.Set(time.Now().Add(2 * time.Hour))
	newRequest := func(alias string) object { return object{"url": exampleURL + "new", "alias": alias} }

	node.AsOwner("bob").Do("POST /v1/links", newRequest("single")).ExpectStatus(409)
	expectAuditActions(t, node.Client, "single")
	for range 2 {
		ann.Shorten(newRequest("single"), "Idempotency-Key: retried")
	}
	ann.Do("POST /v1/links/batch", object{"links": []object{newRequest("batch")}}).ExpectStatus(200)
	routertest.CountStatuses(10, func(int) routertest.Response {
		return ann.Do("POST /v1/links", newRequest("concurrent"))
	})
	for _, alias := range []string{"single", "batch", "concurrent"} {
		event := expectAuditActions(t, node.Client, alias, "link.recreate")[0]
		if event.Actor != "ann" || event.Before["url"] != exampleURL+"old" || event.After["url"] != exampleURL+"new" {
			t.Errorf("event of %s is %+v, expected actor ann and both destinations", alias, event)
		}
	}

	ann.Shorten(newRequest("deleted"))
	event := expectAuditActions(t, node.Client, "deleted", "link.delete", "link.recreate")[1]
	if event.Before != nil || event.After["url"] != exampleURL+"new" {
		t.Errorf("event is %+v, expected only the new link", event)
	}
}

func TestAuditActionsNameLinkChanges(t *testing.T) {
	node := routertest.Start(t, options{})
	ann := node.AsOwner("ann")
	const remove = "" // a step with no patch is a DELETE
	for alias, test := range map[string]struct{ patches, expected []string }{
		"delete": {[]string{remove, remove}, []string{"link.delete"}},
		"takedown": {
			[]string{`{"takenDown":true}`, `{"takenDown":false}`},
			[]string{"link.takedown", "link.reinstate"},
		},
		"tombstone": {
			[]string{remove, `{"takenDown":false}`, `{"takenDown":true}`},
			[]string{"link.delete", "link.reinstate", "link.takedown"},
		},
		"transfer": {[]string{`{"owner":"bob"}`}, []string{"link.transfer"}},
		"password": {
			[]string{`{"password":"secret"}`, `{"password":null}`},
			[]string{"link.password", "link.password"},
		},
		"combined": {
			[]string{`{"takenDown":true,"owner":"bob","password":"secret","url":"https://example.com/new"}`},
			[]string{"link.takedown", "link.transfer", "link.password", "link.edit"},
		},
	} {
		ann.Shorten(object{"url": exampleURL, "alias": alias, "expiresIn": "1h"})
		for _, patch := range test.patches {
			if patch == remove {
				node.Do("DELETE /v1/links/"+alias, nil).ExpectStatus(204)
			} else {
				node.Do("PATCH /v1/links/"+alias, patch).ExpectStatus(200)
			}
		}
		expectAuditActions(t, node.Client, alias, test.expected...)
	}
}
