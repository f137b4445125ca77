package cassandra

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"github.com/gocql/gocql"

	"terse/internal/retry"
)

const (
	// schemaFormat is the version of the table layout, and is stored in the table "about".
	schemaFormat = 1
	// schemaAgreementTimeout bounds the wait for new tables to reach every host. Open then fails as unavailable.
	schemaAgreementTimeout = time.Minute
	schemaPollInterval     = 50 * time.Millisecond
)

// tables has each table's definition. Point reads benefit from few SSTables per lookup
// (leveled compaction, accurate Bloom filters) and from small compression chunks.
// gc_grace_seconds stays at ten days, within which a repair must complete.
var tables = []struct{ name, definition string }{
	{"rows", `(key blob, sub blob, value blob, version bigint, expires bigint, PRIMARY KEY (key, sub))
		WITH compaction = {'class': 'LeveledCompactionStrategy'}
		AND compression = {'class': 'LZ4Compressor', 'chunk_length_in_kb': 4}
		AND caching = {'keys': 'ALL', 'rows_per_partition': 'NONE'}
		AND bloom_filter_fp_chance = 0.01 AND gc_grace_seconds = 864000`},
	{"about", `(name text PRIMARY KEY, format int, identity text)
		WITH comment = 'The format and identity of this Terse shard'`},
}

// checkCreatePermission sends an invalid CREATE statement. Cassandra checks the
// role's permissions before it validates the statement, and changes nothing either way.
func (s *keyspaceSetup) checkCreatePermission(ctx context.Context, keyspaceExists bool) error {
	invalidStatement := `CREATE KEYSPACE $keyspace WITH durable_writes = true`
	if keyspaceExists {
		invalidStatement = `CREATE TABLE $keyspace.about (name no_such_type PRIMARY KEY)`
	}
	err := s.newQuery(ctx, invalidStatement).Exec()
	if hasCode(err, gocql.ErrCodeConfig) || hasCode(err, gocql.ErrCodeInvalid) ||
		hasCode(err, gocql.ErrCodeAlreadyExists) {
		return nil
	}
	return err
}

func (s *keyspaceSetup) createSchema(ctx context.Context, keyspaceExists bool) error {
	var statements []string
	if !keyspaceExists {
		replication := []string{"'class': 'NetworkTopologyStrategy'"}
		for datacenter, replicas := range s.getReplication() {
			quoted := strings.ReplaceAll(datacenter, "'", "''")
			replication = append(replication, fmt.Sprintf("'%s': %d", quoted, replicas))
		}
		statements = append(statements,
			`CREATE KEYSPACE IF NOT EXISTS $keyspace WITH replication = {`+strings.Join(replication, ", ")+`}`)
	}
	for _, table := range tables {
		// The ID is deterministic. With generated IDs, concurrent requests create two tables with one name.
		hash := sha256.Sum256([]byte("terse/" + s.spec.Keyspace + "/" + table.name))
		statements = append(statements, fmt.Sprintf(`CREATE TABLE IF NOT EXISTS $keyspace.%s %s AND ID = '%s'`,
			table.name, table.definition, gocql.UUID(hash[:16])))
	}
	for _, statement := range statements {
		if err := s.newQuery(ctx, statement).Exec(); err != nil {
			return err
		}
	}
	if err := s.waitForTables(ctx); err != nil {
		return err
	}
	s.log.Info("set up the keyspace", "replication", s.getReplication())
	const insertAbout = `INSERT INTO $keyspace.about (name, format, identity) VALUES ('shard', ?, ?) IF NOT EXISTS`
	return s.newQuery(ctx, insertAbout, schemaFormat, rand.Text()).Exec()
}

// waitForTables waits until each reachable host can read each table. The driver's
// own wait only logs a failure, and cannot succeed while any host is down.
func (s *keyspaceSetup) waitForTables(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, schemaAgreementTimeout)
	defer cancel()
	for _, host := range s.reachableHosts {
		for _, table := range tables {
			if err := s.waitForTable(ctx, host, table.name); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *keyspaceSetup) waitForTable(ctx context.Context, host *gocql.HostInfo, table string) error {
	for {
		err := s.newQuery(pinToHost(ctx, host), `SELECT * FROM $keyspace.`+table+` LIMIT 1`).Exec()
		if err == nil || hasCode(err, gocql.ErrCodeUnauthorized) {
			return err
		}
		if retry.Sleep(ctx, schemaPollInterval) != nil {
			return fmt.Errorf("%s has not agreed on the schema: %w", host.ConnectAddressAndPort(), err)
		}
	}
}
