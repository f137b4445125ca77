package router_test

import (
	"archive/zip"
	"bytes"
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/gocql/gocql"

	"terse/internal/testutil"
	"terse/router/routertest"
	"terse/shard"
	"terse/shard/ring"
)

// A format fixture is a zip archive of a service that crashed during a shard move. It holds the
// data directory with both shards, a backup taken just before the move, and a fixtureManifest.
// The fixtures of released formats are never regenerated.

var outputDirectory = flag.String("output-directory", "", "the `directory` to which TestCurrentFormats writes fixtures")

var fixtureBackends = []string{"embedded", "cassandra"}

// rowKinds maps key prefixes to every kind of stored row. The longest matching prefix applies.
var rowKinds = map[string]string{
	"a/": "aliases", "b/": "link blocks", "uses/": "use counters", "imp/": "keys of keyless imports",
	"claim/link": "link idempotency records", "claim/paste": "paste idempotency records", "pw/": "password failures",
	"ch": "click generation heads", "cb": "click batches", "ct": "click totals",
	"ix/": "index data", "!ix/manifest": "index manifest", "!ix/writers": "index leases",
	"p/": "pastes", "pl/": "usage pages", "pv/": "usage page groups", "pa/": "usage roots", "pq/": "clean-up queues",
	"session/": "sessions", "invitation/": "invitations", "oidc/": "owners of OIDC subjects",
	"!auth/founding": "token bootstrap", "!auth/supplied": "supplied tokens",
	"!table/tokens": "tokens", "!table/owners": "owner limits", "!table/domains": "domains",
	"!table/blocklists": "blocklists",
	"!blocklist/":       "blocked hosts",
	"!audit":            "audit head",
	"!audit/":           "audit events",
	"!keygen":           "key allocator",
	"!keygen/reserved/": "reserved keys",
	"!backup":           "last restore",
	"!backup/quiet":     "quiesced nodes",
	"!log":              "control log", "!roster": "membership", "!move/": "move progress", "stamp": "shard metadata",
}

func findRowKinds(t *testing.T, backend shard.Backend) map[string]bool {
	found := map[string]bool{}
	for cursor := []byte(nil); ; {
		rows, next, err := backend.Scan(t.Context(), cursor, 1000)
		testutil.RequireNoError(t, err)
		for _, row := range rows {
			_, key := ring.SplitKey(row.Key)
			longest := ""
			for prefix := range rowKinds {
				if strings.HasPrefix(key, prefix) && len(prefix) > len(longest) {
					longest = prefix
				}
			}
			if longest == "" {
				t.Errorf("key %q has an unknown prefix: add it to rowKinds and cover it in fixtureBuilder", key)
			}
			found[rowKinds[longest]] = true
		}
		if len(next) == 0 {
			return found
		}
		cursor = next
	}
}

func buildFixture(t *testing.T, backend, file string) {
	storage := newFixtureStorage(t, backend)
	issuer := newFakeIssuer(t)
	const oidcConfig = "oidc = {issuer = %q, audience = 'api', client_id = 'app', " +
		"owner_claim = 'groups', roles = {staff = 'user'}}"
	settings := storage.newOptions(storage.shards[:1], fmt.Sprintf(oidcConfig, issuer.URL))
	builder := &fixtureBuilder{
		fixtureManifest: fixtureManifest{Names: map[string]string{}, Responses: map[string]any{}},
		t:               t,
		node:            routertest.Start(t, settings),
		clock:           storage.clock,
	}
	builder.createOldData()
	builder.node.Stop() // so that Pebble has SSTables as well as a write-ahead log
	builder.node = routertest.Start(t, settings)
	builder.createRecentData(issuer)
	builder.extendAuditRetention()
	builder.recordResponses()
	backup := builder.node.Do("POST /v1/backup", nil).ExpectStatus(http.StatusOK).Body
	testutil.RequireNoError(t, os.WriteFile(filepath.Join(storage.directory, "backup"), backup, 0o600))
	storage.armed.Store(true)
	builder.node.Do("POST /v1/shards/apply", object{"shards": storage.shards}).ExpectStatus(http.StatusOK)
	testutil.WaitUntil(t, "the first rows have moved", storage.crashed.Load)
	builder.node.Stop()

	stored, err := storage.open(t.Context(), storage.shards[0], false)
	testutil.RequireNoError(t, err)
	found := findRowKinds(t, stored)
	testutil.RequireNoError(t, stored.Close())
	for _, kind := range rowKinds {
		if !found[kind] {
			t.Errorf("the fixture has no row of kind %q", kind)
		}
	}
	storage.dumpKeyspaces()
	builder.EndTime = storage.clock.Now()
	manifestJSON, err := json.Marshal(builder.fixtureManifest, json.Deterministic(true), jsontext.Multiline(true))
	testutil.RequireNoError(t, err)
	testutil.RequireNoError(t, os.WriteFile(filepath.Join(storage.directory, "facts.json"), manifestJSON, 0o600))

	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	testutil.RequireNoError(t, errors.Join(archive.AddFS(os.DirFS(storage.directory)), archive.Close()))
	testutil.RequireNoError(t,
		errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, packed.Bytes(), 0o644)))
}

// unpackFixture extracts file, and sets the storage's clock to the manifest's EndTime.
func unpackFixture(t *testing.T, file string) (storage *fixtureStorage, manifest fixtureManifest, backup []byte) {
	storage = newFixtureStorage(t, strings.TrimSuffix(filepath.Base(file), ".zip"))
	archive, err := zip.OpenReader(file)
	testutil.RequireNoError(t, err)
	defer archive.Close()
	testutil.RequireNoError(t, os.CopyFS(storage.directory, archive))
	storage.loadKeyspaces()
	manifestJSON, err := fs.ReadFile(archive, "facts.json")
	testutil.RequireNoError(t, errors.Join(err, json.Unmarshal(manifestJSON, &manifest)))
	backup, err = fs.ReadFile(archive, "backup")
	testutil.RequireNoError(t, err)
	storage.clock.Advance(manifest.EndTime.Sub(storage.clock.Now()))
	return storage, manifest, backup
}

// forgetCrashedProcess is the operator's step after a crashed node restarts on another address, as a test's node does.
func forgetCrashedProcess(t *testing.T, node *routertest.Node) {
	members, err := node.Server.Control.ListMembers(t.Context())
	testutil.RequireNoError(t, err)
	if len(members) > 1 {
		node.Do("POST /v1/shards/forget", object{"node": members[0].Name}).ExpectStatus(http.StatusNoContent)
	}
}

func checkFixture(t *testing.T, file string) {
	storage, manifest, backup := unpackFixture(t, file)
	node := storage.start()
	forgetCrashedProcess(t, node)
	testutil.WaitUntil(t, "the move has finished", func() bool { return node.Server.Store.Ring().Move == nil })
	if node.Server.Store.Ring().Table.CountPartitions()["b"] == 0 {
		t.Error("shard b has no partitions, expected the move to resume")
	}
	manifest.checkStoredData(t, node)
	manifest.checkSessions(node)

	t.Run("backup", func(t *testing.T) {
		target := newFixtureStorage(t, "embedded")
		target.clock = storage.clock
		node := target.start()
		node.Do("POST /v1/restore?oneTimePastes=true&oneTimeLinks=true", backup).ExpectStatus(http.StatusOK)
		manifest.checkStoredData(t, node)
	})
}

func TestCurrentFormats(t *testing.T) {
	for _, backend := range fixtureBackends {
		t.Run(backend, func(t *testing.T) {
			t.Parallel()
			file := filepath.Join(cmp.Or(*outputDirectory, t.TempDir()), backend+".zip")
			buildFixture(t, backend, file)
			checkFixture(t, file)
		})
	}
}

func TestReleasedFormatsOpen(t *testing.T) {
	files, err := filepath.Glob("testdata/formats/*/*.zip")
	if len(files) < len(fixtureBackends) {
		t.Fatalf("the fixtures are missing: %q, %v", files, err)
	}
	for _, file := range files {
		t.Run(strings.TrimPrefix(file, "testdata/formats/"), func(t *testing.T) {
			t.Parallel()
			checkFixture(t, file)
		})
	}
}

func TestNewerFormatsAreRejected(t *testing.T) {
	expectRejection := func(t *testing.T, storage *fixtureStorage) {
		_, err := routertest.TryStart(t, options{Data: storage.directory, Shards: storage.shards})
		message := fmt.Sprint(err)
		if !strings.Contains(message, "format 99") || !strings.Contains(message, "upgrade Terse") {
			t.Errorf("TryStart returned %q, expected a request to upgrade for format 99", message)
		}
	}
	t.Run("embedded", func(t *testing.T) {
		storage, _, _ := unpackFixture(t, "testdata/formats/1/embedded.zip")
		testutil.RequireNoError(t,
			os.WriteFile(filepath.Join(storage.shards[1].Path, "TERSE"), []byte("terse shard format 99\n"), 0o600))
		expectRejection(t, storage)
	})
	t.Run("cassandra", func(t *testing.T) {
		storage, _, _ := unpackFixture(t, "testdata/formats/1/cassandra.zip")
		storage.forEachKeyspace(func(session *gocql.Session, keyspace, _ string) {
			testutil.RequireNoError(t,
				session.Query("UPDATE "+keyspace+".about SET format = 99 WHERE name = 'shard'").Exec())
		})
		expectRejection(t, storage)
	})
	t.Run("backup", func(t *testing.T) {
		_, _, backup := unpackFixture(t, "testdata/formats/1/embedded.zip")
		_, blocks, _ := bytes.Cut(backup, []byte("\n"))
		node := routertest.Start(t, options{})
		node.Do("POST /v1/restore", "terse backup 99\n"+string(blocks)).
			ExpectStatus(http.StatusBadRequest, "format 99", "use a newer one")
		node.Shorten(object{"url": exampleURL})
	})
}
