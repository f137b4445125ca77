package cassandra

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/gocql/gocql"
)

// deleteTimestamp is 2^62 microseconds, which is later than any transaction's ballot.
const deleteTimestamp = "4611686018427387904"

// A timestampProbe is a statement that uses one of Store's write timestamps and
// addresses no row. The coordinator validates it without contacting a replica.
type timestampProbe struct {
	statement string
	operation string // the Store operation that uses the timestamp
	remedy    string
}

const futureTimestampRemedy = "on ScyllaDB set restrict_future_timestamp: false in scylla.yaml; " +
	"on Cassandra unset maximum_timestamp_fail_threshold in cassandra.yaml"

// serverTimestampProbe needs no table, so it runs before Open creates anything.
// ScyllaDB validates the timestamp of an empty batch; Cassandra does not.
var serverTimestampProbe = timestampProbe{
	statement: `BEGIN UNLOGGED BATCH USING TIMESTAMP ` + deleteTimestamp + ` APPLY BATCH`,
	operation: "delete",
	remedy:    futureTimestampRemedy,
}

// tableTimestampProbes trigger Cassandra's guardrails, which apply per table.
var tableTimestampProbes = []timestampProbe{{
	statement: `DELETE FROM $keyspace.rows USING TIMESTAMP ` + deleteTimestamp + ` WHERE key IN ()`,
	operation: "delete",
	remedy:    futureTimestampRemedy,
}, {
	statement: `DELETE FROM $keyspace.rows USING TIMESTAMP 1 WHERE key IN ()`,
	operation: "insert",
	remedy:    "unset minimum_timestamp_fail_threshold in cassandra.yaml",
}}

// probeTimestamps runs probes on every reachable host, since the limits are per
// host, and returns the rejections of the first host that has any.
func (s *keyspaceSetup) probeTimestamps(ctx context.Context, probes ...timestampProbe) error {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	hostErrors := make([]error, len(s.reachableHosts))
	var group sync.WaitGroup
	for i, host := range s.reachableHosts {
		group.Go(func() {
			for _, probe := range probes {
				hostErrors[i] = errors.Join(hostErrors[i], s.probeTimestamp(ctx, host, probe))
			}
		})
	}
	group.Wait()
	return cmp.Or(hostErrors...)
}

// probeTimestamp ignores errors that are not about the timestamp: one unhealthy host must not prevent a start.
func (s *keyspaceSetup) probeTimestamp(ctx context.Context, host *gocql.HostInfo, probe timestampProbe) error {
	address := host.ConnectAddressAndPort()
	err := s.newQuery(pinToHost(ctx, host), probe.statement).Exec()
	if hasCode(err, gocql.ErrCodeInvalid) && strings.Contains(err.Error(), " timestamp ") {
		return fmt.Errorf("%s rejects the write timestamp that every %s uses: %s (server error: %w)",
			address, probe.operation, probe.remedy, err)
	}
	if err != nil {
		s.log.Warn("cannot check that a Cassandra host accepts write timestamps", "host", address, "error", err)
	}
	return nil
}
