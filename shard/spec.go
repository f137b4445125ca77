package shard

// A Spec is the location of one shard: a directory or a Cassandra keyspace.
// It is a [[shards]] entry of the config file, and is stored with the ring.
type Spec struct {
	Name      string     `toml:"name"      json:"name"`
	Path      string     `toml:"path"      json:"path,omitempty"`
	Cassandra *Cassandra `toml:"cassandra" json:"cassandra,omitempty"`
}

// Cassandra holds the settings for connecting to a keyspace and for creating it.
type Cassandra struct {
	Hosts    []string `toml:"hosts"    json:"hosts"`
	Keyspace string   `toml:"keyspace" json:"keyspace"`
	// Replication is the replication factor in the local datacenter.
	Replication int `toml:"replication" json:"replication,omitempty"`
	// Datacenters gives a replication factor for each datacenter instead.
	Datacenters     map[string]int `toml:"datacenters"      json:"datacenters,omitempty"`
	LocalDatacenter string         `toml:"local_datacenter" json:"localDatacenter,omitempty"`
	// AllowUnsynced accepts hosts that acknowledge writes before syncing them.
	AllowUnsynced bool `toml:"allow_unsynced" json:"allowUnsynced,omitempty"`
	Access
}
