package auth

import (
	"testing"

	"github.com/go-json-experiment/json"

	"terse/internal/problem"
	"terse/internal/testutil"
	"terse/shard/storetest"
)

func TestPatchUpdatesLimits(t *testing.T) {
	t.Parallel()
	store := storetest.NewEmbedded(t)
	a := startNode(t, store)
	b := startNode(t, store)
	for _, step := range []struct {
		patch    string
		expected Limits
	}{
		{`{}`, Limits{100, 10, 1 << 30}},
		{`{"linksPerSecond": 0.5, "pasteBytes": "2KiB"}`, Limits{0.5, 10, 2048}},
		{`{"pasteBytes": 7, "owner": "alice"}`, Limits{0.5, 10, 7}},
		{`{"linksPerSecond": null, "pastesPerSecond": 3}`, Limits{100, 3, 7}},
	} {
		patched, outcome, err := a.owners.Patch(t.Context(), root, "alice", []byte(step.patch))
		testutil.RequireNoError(t, err)
		seen, err := b.owners.Get(alice, "alice")
		testutil.RequireNoError(t, err)
		expected := Owner{"alice", step.expected}
		if patched != expected || seen != expected || !outcome.IsConfirmed() {
			t.Errorf("%s: Patch returned %+v and Get %+v, expected %+v", step.patch, patched, seen, expected)
		}
	}
	if b.owners.GetPasteQuota(alice) != 7 || b.owners.GetPasteQuota(root) != 0 {
		t.Error("PasteBytes is not 7 for the owner and 0 for an admin")
	}
	events := a.listEvents(t)
	change, err := json.Marshal([]any{events[0].Before, events[0].After})
	testutil.RequireNoError(t, err)
	expected := `[{"linksPerSecond":0.5,"pastesPerSecond":10,"pasteBytes":7},` +
		`{"linksPerSecond":100,"pastesPerSecond":3,"pasteBytes":7}]`
	if len(events) != 3 || string(change) != expected {
		t.Errorf("found %d events, the newest with %s, expected 3 and %s", len(events), change, expected)
	}
}

func TestPatchRejectsInvalidRequests(t *testing.T) {
	t.Parallel()
	owners := startNode(t, storetest.NewEmbedded(t)).owners
	for patch, message := range map[string]string{
		`null`:                      "JSON object",
		`[`:                         "JSON object",
		`{"links": 1}`:              "not a limit",
		`{"linksPerSecond": 0}`:     "linksPerSecond",
		`{"linksPerSecond": "5"}`:   "linksPerSecond",
		`{"pastesPerSecond": 1e99}`: "pastesPerSecond",
		`{"pasteBytes": -1}`:        "pasteBytes",
		`{"pasteBytes": "lots"}`:    "pasteBytes",
	} {
		_, _, err := owners.Patch(t.Context(), root, "alice", []byte(patch))
		expectProblem(t, err, problem.Invalid, message)
	}
	_, _, err := owners.Patch(t.Context(), alice, "alice", []byte(`{}`))
	expectProblem(t, err, problem.Forbidden, "only an admin")
}

func TestGetRejectsInvalidRequests(t *testing.T) {
	t.Parallel()
	owners := startNode(t, storetest.NewEmbedded(t)).owners
	_, err := owners.Get(alice, "bob")
	expectProblem(t, err, problem.Forbidden, "only an admin")
	_, err = owners.Get(root, "not a name")
	expectProblem(t, err, problem.Invalid, "owner")
}

func TestAdmitEnforcesRolesAndRates(t *testing.T) {
	t.Parallel()
	owners := startNode(t, storetest.NewEmbedded(t)).owners
	ctx := t.Context()
	testutil.RequireNoError(t, owners.AdmitLinks(ctx, alice, 1000))
	expectProblem(t, owners.AdmitLinks(ctx, alice, 1000), problem.Throttled, "100 a second")
	testutil.RequireNoError(t, owners.AdmitLinks(ctx, Principal{Owner: "bob", Role: User}, 1000))
	testutil.RequireNoError(t, owners.AdmitLinks(ctx, root, 1_000_000))
	expectProblem(t, owners.AdmitLinks(ctx, monitor, 1), problem.Forbidden, "create links")
	expectProblem(t, owners.AdmitPaste(ctx, monitor), problem.Forbidden, "create pastes")
	expectProblem(t, owners.AdmitPaste(ctx, Principal{}), problem.Unauthenticated, "token")

	_, _, err := owners.Patch(ctx, root, "alice", []byte(`{"linksPerSecond": 5000, "pastesPerSecond": 0.01}`))
	testutil.RequireNoError(t, err)
	testutil.RequireNoError(t, owners.AdmitLinks(ctx, alice, 1000))
	testutil.RequireNoError(t, owners.AdmitPaste(ctx, alice))
	expectProblem(t, owners.AdmitPaste(ctx, alice), problem.Throttled, "pastesPerSecond")
}

func FuzzPatch(f *testing.F) {
	f.Add([]byte(`{"linksPerSecond": 1e3, "pastesPerSecond": null, "pasteBytes": "1 GB"}`))
	f.Fuzz(func(t *testing.T, patch []byte) {
		override, err := Limits{}.applyPatch(patch)
		if err != nil {
			expectProblem(t, err, problem.Invalid, "")
			return
		}
		limits := override.withDefaults(DefaultLimitSettings())
		if limits.LinksPerSecond <= 0 || limits.PastesPerSecond <= 0 || limits.PasteBytes <= 0 {
			t.Errorf("the patch resulted in %+v, expected positive limits", limits)
		}
	})
}
