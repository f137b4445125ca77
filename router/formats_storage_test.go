package router_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gocql/gocql"

	"terse/internal/testutil"
	"terse/router/routertest"
	"terse/shard"
	"terse/shard/cassandra"
	"terse/shard/embedded"
	"terse/shard/storetest"
)

// fixtureStartTime is in the past, so that a new fixture is already as old, by the
// system clock, as it will be when a later release opens it.
var fixtureStartTime = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

// A fixtureStorage is a data directory and the shards a and b, which are embedded in it or in Cassandra.
type fixtureStorage struct {
	t         *testing.T
	directory string
	shards    []shard.Spec
	clock     *testutil.Clock
	// Once armed is set, the first insert into shard b sets crashed.
	armed, crashed atomic.Bool
}

func newFixtureStorage(t *testing.T, backend string) *fixtureStorage {
	storage := &fixtureStorage{t: t, directory: t.TempDir(), clock: &testutil.Clock{}}
	storage.clock.Advance(time.Until(fixtureStartTime))
	for _, name := range []string{"a", "b"} {
		if backend == "cassandra" {
			storage.shards = append(storage.shards, shard.Spec{
				Name:      name,
				Cassandra: new(storetest.NewCassandraSpec(t)),
			})
		} else {
			storage.shards = append(storage.shards, shard.Spec{
				Name: name,
				Path: filepath.Join(storage.directory, name),
			})
		}
	}
	return storage
}

func (s *fixtureStorage) newOptions(shards []shard.Spec, config string) options {
	settings := options{
		Config: "base_url = 'https://sho.example'\nnode_name = 'scene'\n" + config,
		Data:   s.directory,
		Shards: shards,
		Clock:  s.clock,
	}
	settings.Node.Cluster.Open = s.open
	return settings
}

func (s *fixtureStorage) start() *routertest.Node {
	return routertest.Start(s.t, s.newOptions(s.shards, ""))
}

func (s *fixtureStorage) open(ctx context.Context, spec shard.Spec, _ bool) (backend shard.Backend, err error) {
	if spec.Cassandra != nil {
		backend, err = cassandra.Open(ctx, *spec.Cassandra, cassandra.Options{Create: true})
	} else {
		backend, err = embedded.Open(spec.Path, embedded.Options{Now: s.clock.Now})
	}
	if err != nil {
		return nil, err
	}
	return crashableBackend{backend, s, spec.Name}, nil
}

// A crashableBackend drops all writes after the simulated crash, so that stopping the node cleans nothing up.
type crashableBackend struct {
	shard.Backend
	storage *fixtureStorage
	name    string
}

func (c crashableBackend) Insert(ctx context.Context, rows ...shard.Row) error {
	if c.storage.crashed.Load() {
		return nil
	}
	err := c.Backend.Insert(ctx, rows...)
	if c.name == "b" && c.storage.armed.Load() {
		c.storage.crashed.Store(true)
	}
	return err
}

func (c crashableBackend) CompareAndSwap(ctx context.Context, row shard.Row) error {
	if c.storage.crashed.Load() {
		return shard.ErrUnavailable
	}
	return c.Backend.CompareAndSwap(ctx, row)
}

func (c crashableBackend) Delete(ctx context.Context, key string, clusteringKeys ...string) error {
	if c.storage.crashed.Load() {
		return nil
	}
	return c.Backend.Delete(ctx, key, clusteringKeys...)
}

// forEachKeyspace calls use for each Cassandra shard, with the path of the shard's CQL dump.
func (s *fixtureStorage) forEachKeyspace(use func(session *gocql.Session, keyspace, file string)) {
	for _, spec := range s.shards {
		if spec.Cassandra == nil {
			continue
		}
		config := gocql.NewCluster(spec.Cassandra.Hosts...)
		config.Timeout = time.Minute
		config.ConnectTimeout = time.Minute
		session, err := config.CreateSession()
		testutil.RequireNoError(s.t, err)
		use(session, spec.Cassandra.Keyspace, filepath.Join(s.directory, spec.Name+".cql"))
		session.Close()
	}
}

// dumpKeyspaces writes the schema, and every cell with its timestamp and remaining TTL.
func (s *fixtureStorage) dumpKeyspaces() {
	s.forEachKeyspace(func(session *gocql.Session, keyspace, file string) {
		var cql strings.Builder
		schema := session.Query("DESCRIBE KEYSPACE " + keyspace).Iter()
		for statement := ""; schema.Scan(nil, nil, nil, &statement); {
			cql.WriteString(statement + "\n")
		}
		testutil.RequireNoError(s.t, schema.Close())

		var about string
		testutil.RequireNoError(s.t, session.Query("SELECT JSON * FROM "+keyspace+".about").Scan(&about))
		fmt.Fprintf(&cql, "INSERT INTO %s.about JSON '%s';\n", keyspace, about)

		var key, clusteringKey, value []byte
		var version, expires string
		var written, ttl int64
		const columns = "key, sub, value, toJson(version), toJson(expires), WRITETIME(version), TTL(version)"
		rows := session.Query("SELECT " + columns + " FROM " + keyspace + ".rows").Iter()
		for rows.Scan(&key, &clusteringKey, &value, &version, &expires, &written, &ttl) {
			using := fmt.Sprintf("TTL %d AND TIMESTAMP %d", ttl, written)
			// Larger timestamps are wall-clock times of lightweight transactions. They are
			// omitted because they must not be ahead of the clock of the machine that loads the dump.
			const maxLogicalTimestamp = 1 << 48
			if written > maxLogicalTimestamp {
				using = fmt.Sprint("TTL ", ttl)
			}
			fmt.Fprintf(&cql, "UPDATE %s.rows USING %s SET value = 0x%x, version = %s, expires = %s",
				keyspace, using, value, version, expires)
			fmt.Fprintf(&cql, " WHERE key = 0x%x AND sub = 0x%x;\n", key, clusteringKey)
		}
		testutil.RequireNoError(s.t, rows.Close())
		testutil.RequireNoError(s.t,
			os.WriteFile(file, []byte(strings.ReplaceAll(cql.String(), keyspace, "$keyspace")), 0o600))
	})
}

func (s *fixtureStorage) loadKeyspaces() {
	s.forEachKeyspace(func(session *gocql.Session, keyspace, file string) {
		cql, err := os.ReadFile(file)
		testutil.RequireNoError(s.t, err)
		script := strings.TrimSpace(strings.ReplaceAll(string(cql), "$keyspace", keyspace))
		for statement := range strings.SplitSeq(script, ";\n") {
			testutil.RequireNoError(s.t, session.Query(statement).Exec())
		}
	})
}
