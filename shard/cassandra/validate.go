package cassandra

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"terse/shard"
)

var keyspaceNamePattern = regexp.MustCompile(`^[a-z][a-z0-9_]{0,47}$`)

// Validate rejects settings that are invalid on any cluster. It does not connect.
func Validate(spec shard.Cassandra) error {
	switch {
	case len(spec.Hosts) == 0 || slices.Contains(spec.Hosts, ""):
		return errors.New(`cassandra.hosts must list addresses, such as "10.0.0.1:9042"`)
	case !keyspaceNamePattern.MatchString(spec.Keyspace):
		return fmt.Errorf(`cassandra.keyspace must be a lower-case letter and up to 47 more, digits or "_", not %q`,
			spec.Keyspace)
	case spec.Keyspace == "system" || strings.HasPrefix(spec.Keyspace, "system_"):
		return fmt.Errorf("cassandra.keyspace %q is reserved for Cassandra's own use", spec.Keyspace)
	case spec.Replication < 0:
		return fmt.Errorf("cassandra.replication must be at least 1, not %d", spec.Replication)
	case spec.Replication > 0 && len(spec.Datacenters) > 0:
		return errors.New("give cassandra.replication or cassandra.datacenters, not both")
	case spec.Password != "" && spec.PasswordFile != "":
		return errors.New("give cassandra.password or cassandra.password_file, not both")
	case spec.Username == "" && spec.Password+spec.PasswordFile != "":
		return errors.New("a password needs cassandra.username")
	}
	for name, replicas := range spec.Datacenters {
		if replicas < 1 {
			return fmt.Errorf("cassandra.datacenters must give %q at least 1 replica", name)
		}
	}
	_, isListed := spec.Datacenters[spec.LocalDatacenter]
	if !isListed && (len(spec.Datacenters) > 1 || len(spec.Datacenters) == 1 && spec.LocalDatacenter != "") {
		return errors.New("cassandra.local_datacenter must name one of cassandra.datacenters")
	}
	return nil
}
