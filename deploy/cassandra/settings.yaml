# Sync the commit log before acknowledging a write.
commitlog_sync: batch

# Half the round trips of v1, and far fewer timeouts when writers contend.
paxos_variant: v2

# A tombstone is kept for gc_grace_seconds, 10 days, and must reach every
# replica within that time. The scheduler needs Cassandra 5.0.8, and jvm.options.
auto_repair:
  enabled: true
  repair_type_overrides:
    full:
      enabled: true
      min_repair_interval: 3d
      # A shard is one table, and by default the scheduler abandons a table after 6 hours.
      table_max_repair_time: 2d
