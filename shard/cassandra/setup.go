package cassandra

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/gocql/gocql"

	"terse/shard"
)

// defaultReplication tolerates the loss of one host. A smaller cluster gets one replica per host.
const defaultReplication = 3

// A keyspaceSetup finds or creates a keyspace. The single row of the table "about" is written
// last, once every reachable host has the tables, so a node that can read it can start.
type keyspaceSetup struct {
	spec    shard.Cassandra
	log     *slog.Logger
	session *gocql.Session

	datacenter     string
	hostCounts     map[string]int    // by datacenter, including hosts that are down
	reachableHosts []*gocql.HostInfo // in all datacenters, since a quorum can need any of them
}

func newKeyspaceSetup(
	ctx context.Context, spec shard.Cassandra, dialer *dialer, log *slog.Logger,
) (*keyspaceSetup, error) {
	policy := &setupHostPolicy{HostSelectionPolicy: gocql.RoundRobinHostPolicy()}
	session, err := dialer.connect(ctx, "", policy)
	if err != nil {
		return nil, err
	}
	s := &keyspaceSetup{spec: spec, log: log, session: session, hostCounts: map[string]int{}}
	if err := s.discoverHosts(policy); err != nil {
		session.Close()
		return nil, err
	}
	return s, nil
}

// discoverHosts sets datacenter, hostCounts and reachableHosts.
func (s *keyspaceSetup) discoverHosts(policy *setupHostPolicy) error {
	var hosts []*gocql.HostInfo
	for _, value := range policy.hosts.Range {
		host := value.(*gocql.HostInfo)
		hosts = append(hosts, host)
		s.hostCounts[host.DataCenter()]++
		partitioner := host.Partitioner()
		if partitioner != "" && !strings.HasSuffix(partitioner, "Murmur3Partitioner") {
			return wrapRejected(fmt.Errorf("the cluster uses %s, and Terse needs Murmur3Partitioner", partitioner))
		}
	}
	names := slices.Sorted(maps.Keys(s.hostCounts))
	s.datacenter = s.spec.LocalDatacenter
	if s.datacenter == "" && len(names) == 1 {
		s.datacenter = names[0]
	}
	if s.hostCounts[s.datacenter] == 0 {
		return wrapRejected(fmt.Errorf("set local_datacenter to one of the cluster's datacenters, %q", names))
	}
	if len(s.spec.Datacenters) > 0 && s.spec.Datacenters[s.datacenter] == 0 {
		return wrapRejected(fmt.Errorf("datacenters has no replica in the local datacenter %q", s.datacenter))
	}
	s.reachableHosts = slices.DeleteFunc(hosts, func(host *gocql.HostInfo) bool { return !host.IsUp() })
	if len(s.reachableHosts) == 0 {
		return errors.New("no Cassandra host is reachable")
	}
	// Nodes that start together then change the schema through the same host.
	slices.SortFunc(s.reachableHosts, func(a, b *gocql.HostInfo) int { return cmp.Compare(a.HostID(), b.HostID()) })
	return nil
}

// ensureKeyspace returns the keyspace's identity. It creates a missing keyspace if create is set.
func (s *keyspaceSetup) ensureKeyspace(ctx context.Context, create bool) (identity string, err error) {
	defer func() {
		if hasCode(err, gocql.ErrCodeUnauthorized) {
			err = wrapRejected(err)
		}
	}()
	ctx = pinToHost(ctx, s.reachableHosts[0])
	exists, err := s.checkKeyspace(ctx)
	if err != nil {
		return "", err
	}
	if exists {
		if identity, err := s.readIdentity(ctx); !errors.Is(err, ErrNoSchema) {
			return identity, err
		}
	} else if err := s.checkHostCounts(); err != nil {
		return "", err
	}
	if !create {
		return "", cmp.Or(s.checkCreatePermission(ctx, exists), ErrNoSchema)
	}
	if err := s.createSchema(ctx, exists); err != nil {
		return "", err
	}
	return s.readIdentity(ctx)
}

func (s *keyspaceSetup) newQuery(ctx context.Context, statement string, values ...any) *gocql.Query {
	return s.session.Query(expandKeyspace(s.spec.Keyspace, statement), values...).WithContext(ctx)
}

// expandKeyspace replaces $keyspace in statement with the quoted name.
func expandKeyspace(keyspace, statement string) string {
	return strings.ReplaceAll(statement, "$keyspace", `"`+keyspace+`"`)
}

func (s *keyspaceSetup) checkKeyspace(ctx context.Context) (exists bool, err error) {
	var durable bool
	var stored map[string]string
	const statement = `SELECT durable_writes, replication FROM system_schema.keyspaces WHERE keyspace_name = ?`
	err = s.newQuery(ctx, statement, s.spec.Keyspace).Scan(&durable, &stored)
	switch {
	case errors.Is(err, gocql.ErrNotFound):
		return false, nil
	case err != nil:
		return false, err
	case !durable && !s.spec.AllowUnsynced:
		return true, wrapRejected(fmt.Errorf("%w: run ALTER KEYSPACE %s WITH durable_writes = true, %s",
			ErrUnsynced, s.spec.Keyspace, allowUnsyncedHint))
	}
	for datacenter, replicas := range s.getReplication() {
		if cmp.Or(stored[datacenter], stored["replication_factor"]) != fmt.Sprint(replicas) {
			s.log.Warn("the keyspace's replication differs from the config: "+
				"to change it, run ALTER KEYSPACE and then a repair",
				"datacenter", datacenter, "wanted", replicas, "has", stored)
		}
	}
	return true, nil
}

// getReplication returns the replica count per datacenter.
func (s *keyspaceSetup) getReplication() map[string]int {
	if len(s.spec.Datacenters) > 0 {
		return s.spec.Datacenters
	}
	replicaCount := cmp.Or(s.spec.Replication, min(defaultReplication, s.hostCounts[s.datacenter]))
	return map[string]int{s.datacenter: replicaCount}
}

// checkHostCounts does not wrap ErrRejected, because hosts may still be joining.
func (s *keyspaceSetup) checkHostCounts() error {
	for datacenter, replicas := range s.getReplication() {
		if hosts := s.hostCounts[datacenter]; hosts < replicas {
			return fmt.Errorf("replication %d needs as many hosts in the datacenter %q, which has %d",
				replicas, datacenter, hosts)
		}
	}
	return nil
}

func (s *keyspaceSetup) readIdentity(ctx context.Context) (identity string, err error) {
	var stored int
	const statement = `SELECT format, identity FROM $keyspace.about WHERE name = 'shard'`
	err = s.newQuery(ctx, statement).Scan(&stored, &identity)
	switch {
	case errors.Is(err, gocql.ErrNotFound), hasCode(err, gocql.ErrCodeInvalid):
		return "", ErrNoSchema
	case hasCode(err, gocql.ErrCodeServer) && strings.Contains(err.Error(), "Unknown CF"):
		// Another node is creating the table, which the host has in its schema but has not opened.
		return "", ErrNoSchema
	case err == nil && stored != schemaFormat:
		return "", wrapRejected(fmt.Errorf("the keyspace has format %d and this Terse reads format %d: upgrade Terse",
			stored, schemaFormat))
	}
	return identity, err
}
