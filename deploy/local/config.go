package local

import (
	"fmt"
	"strings"

	"terse/shard"
)

// NewShardSpecs returns a spec for each of names, in the keyspace "terse_" + name.
// The keyspace names are fixed, so a cluster that tests share must not use it.
func (c *Cassandra) NewShardSpecs(names ...string) (specs []shard.Spec) {
	for _, name := range names {
		specs = append(specs, shard.Spec{Name: name, Cassandra: new(c.NewSpec("terse_" + name))})
	}
	return specs
}

// FormatConfig returns the TOML tables that configure Cassandra shards and Redis.
func FormatConfig(shards []shard.Spec, redis *Redis) string {
	var config strings.Builder
	for _, spec := range shards {
		fmt.Fprintf(&config, "\n[[shards]]\nname = %q\ncassandra = { hosts = %s, keyspace = %q, replication = %d }\n",
			spec.Name, formatTOMLList(spec.Cassandra.Hosts), spec.Cassandra.Keyspace, spec.Cassandra.Replication)
	}
	return config.String() + fmt.Sprintf("\n[redis]\naddrs = %s\n", formatTOMLList(redis.Addrs))
}

func formatTOMLList(addrs []string) string { return `["` + strings.Join(addrs, `", "`) + `"]` }
