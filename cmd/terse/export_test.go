package main

import (
	"strings"
	"testing"
)

func TestExportKeepsDeletedKeysFromReuse(t *testing.T) {
	from := newNodeFixture(t)
	ann := from.node.AsOwner("ann")
	for _, alias := range []string{"kept", "gone", "abuse", "back"} {
		ann.Shorten(map[string]any{"url": "https://example.com", "alias": alias})
	}
	ann.Do("DELETE /v1/links/gone", nil).ExpectStatus(204)
	from.node.Do("DELETE /v1/links/abuse", nil).ExpectStatus(204)
	ann.Do("DELETE /v1/links/back", nil).ExpectStatus(204)
	ann.Shorten(map[string]any{"url": "https://example.com", "alias": "back"})

	var keys []string
	cursor := ""
	for len(keys) == 0 || cursor != "" {
		page := ann.Do("GET /v1/export?limit=1&cursor="+cursor, nil).ExpectStatus(200)
		keys = append(keys, page.GetField("links"))
		cursor = page.GetField("next")
	}
	if len(keys) != 4 || strings.Count(strings.Join(keys, ""), "deleted:true") != 2 {
		t.Errorf("the pages are %q, expected 4 with 2 deleted keys", keys)
	}
	from.run("export", "--owner", "ann", "--search", "gone", "--json").expectOutput(t, 0, "", "Links exported: 0.")

	for _, format := range []string{"csv", "jsonl"} {
		to := newNodeFixture(t)
		file := from.run("export", "--owner", "*", "--format", format).stdout
		to.runImport(file, "", 0, "4 created")
		to.runImport(file, "--update", 0, "4 already there")
		to.runImport(file, "--verify", 0, "4 verified")
		if again := to.run("export", "--owner", "*", "--format", format).stdout; len(again) != len(file) {
			t.Errorf("the second export is %s, expected %s", again, file)
		}
		to.node.Visit("gone").ExpectStatus(410)
		to.node.AsOwner("bob").Do("POST /v1/links", `{"url": "example.com", "alias": "gone"}`).ExpectStatus(409)
		to.node.AsOwner("ann").Do("POST /v1/links", `{"url": "example.com", "alias": "abuse"}`).ExpectStatus(409)
		to.node.AsOwner("ann").Shorten(`{"url": "example.com", "alias": "gone"}`)
		to.runImport(file, "--update", 1, "an import deletes nothing")
	}
}

func TestImportOfOldExportKeepsLaterEdit(t *testing.T) {
	for _, format := range []string{"csv", "jsonl"} {
		f, other := newNodeFixture(t), newNodeFixture(t)
		export := func() string { return f.run("export", "--format", format).stdout }
		f.node.Shorten(`{"url": "https://example.com/first", "alias": "a"}`)
		old := export()
		other.runImport(old, "", 0, "1 created")
		f.node.Do("PATCH /v1/links/a", `{"url": "https://example.com/second"}`).ExpectStatus(200)
		f.runImport(old, "--update", 1, "edited here after")
		f.node.Visit("a").ExpectRedirect("https://example.com/second")

		recent := export()
		other.runImport(recent, "--update", 0, "1 updated")
		changed := strings.Replace(recent, "second", "third", 1)
		f.runImport(changed, "--update", 0, "1 updated")
		f.runImport(changed, "--update", 0, "1 already there")
		f.runImport(recent, "--update", 1, "edited here after")
		other.runImport(export(), "--update", 0, "1 updated")
		other.node.Visit("a").ExpectRedirect("https://example.com/third")
	}
}
