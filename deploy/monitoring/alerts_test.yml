# For `promtool test rules`. Each alert is checked while inactive, and then while firing.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: NodeDown ignores a restart
    interval: 1m
    input_series:
      - {series: 'up{job="terse", instance="n1"}', values: 1 0 0 1 0x10}
    alert_rule_test:
      - {alertname: TerseNodeDown, eval_time: 3m}
      - alertname: TerseNodeDown
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, job: terse, instance: n1}
            exp_annotations: {summary: "Prometheus cannot scrape n1."}

  - name: NoNodes is inactive while one node is up
    interval: 1m
    input_series:
      - {series: 'up{job="terse", instance="n1"}', values: 0x20}
      - {series: 'up{job="terse", instance="n2"}', values: 1x10 0x10}
    alert_rule_test:
      - {alertname: TerseNoNodes, eval_time: 10m}
      - alertname: TerseNoNodes
        eval_time: 14m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Prometheus can scrape no Terse node."}

  - name: NodeSilent merges the reports of all nodes
    interval: 1m
    input_series:
      - {series: 'terse_roster_silent{job="terse", instance="n1", node="n3"}', values: 0x5 1x10}
      - {series: 'terse_roster_silent{job="terse", instance="n2", node="n3"}', values: 0x5 1x10}
    alert_rule_test:
      - {alertname: TerseNodeSilent, eval_time: 5m}
      - alertname: TerseNodeSilent
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: warning, job: terse, node: n3}
            exp_annotations: {summary: "Node n3 is unresponsive, so edits return 202 and shard moves wait."}

  - name: RequestsFailing counts cached redirects as successes
    interval: 1m
    input_series:
      - {series: 'terse_http_requests_total{job="terse", instance="n1", status="503"}', values: 0+60x40}
      - {series: 'terse_http_requests_total{job="terse", instance="n1", status="404"}', values: 0+540x40}
      - {series: 'terse_cache_lookups_total{job="terse", instance="n1", tier="memory", result="hit"}', values: 0+60000x15 900000x25}
    alert_rule_test:
      - {alertname: TerseRequestsFailing, eval_time: 15m}
      - alertname: TerseRequestsFailing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, job: terse}
            exp_annotations: {summary: "10% of requests fail."}

  - name: DiskFull fires immediately
    interval: 1m
    input_series:
      - {series: 'terse_http_requests_total{job="terse", instance="n1", status="503"}', values: 0+9x20}
      - {series: 'terse_http_requests_total{job="terse", instance="n1", status="507"}', values: _x10 1+1x5}
    alert_rule_test:
      - {alertname: TerseDiskFull, eval_time: 9m}
      - alertname: TerseDiskFull
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: critical, job: terse, instance: n1}
            exp_annotations: {summary: "n1 rejects writes because its disk is full."}

  - name: ShardDown fires on the report of one node
    interval: 1m
    input_series:
      - {series: 'terse_shard_up{job="terse", instance="n1", shard="a"}', values: 1x5 0x10}
      - {series: 'terse_shard_up{job="terse", instance="n2", shard="a"}', values: 1x15}
    alert_rule_test:
      - {alertname: TerseShardDown, eval_time: 7m}
      - alertname: TerseShardDown
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: critical, job: terse, shard: a}
            exp_annotations: {summary: "Shard a is unreachable from 1 node(s)."}

  - name: ShardErrors ignores a shard that is down
    interval: 1m
    input_series:
      - {series: 'terse_shard_errors_total{job="terse", instance="n1", shard="a", op="swap"}', values: 0+60x40}
      - {series: 'terse_shard_up{job="terse", instance="n1", shard="a"}', values: 0x20 1x20}
    alert_rule_test:
      - {alertname: TerseShardErrors, eval_time: 20m}
      - alertname: TerseShardErrors
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, job: terse, shard: a, op: swap}
            exp_annotations: {summary: "Shard a is reachable, but swap calls to it fail."}

  - name: ShardSlow ignores scans
    interval: 1m
    input_series:
      - {series: 'terse_shard_call_seconds_bucket{job="terse", instance="n1", shard="a", op="scan", le="0.54675"}', values: 0x60}
      - {series: 'terse_shard_call_seconds_bucket{job="terse", instance="n1", shard="a", op="scan", le="+Inf"}', values: 0+60x60}
      - {series: 'terse_shard_call_seconds_bucket{job="terse", instance="n1", shard="a", op="get", le="0.18225"}', values: 0+60x30 1830+30x30}
      - {series: 'terse_shard_call_seconds_bucket{job="terse", instance="n1", shard="a", op="get", le="0.54675"}', values: 0+60x30 1830+30x30}
      - {series: 'terse_shard_call_seconds_bucket{job="terse", instance="n1", shard="a", op="get", le="+Inf"}', values: 0+60x60}
    alert_rule_test:
      - {alertname: TerseShardSlow, eval_time: 30m}
      - alertname: TerseShardSlow
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: warning, job: terse, shard: a}
            exp_annotations: {summary: "More than 1% of calls to shard a take over half a second."}

  - name: LeaseRunningOut fires after five minutes without a heartbeat
    interval: 1m
    input_series:
      - {series: 'terse_control_lease_seconds{job="terse", instance="n1"}', values: 3600-60x20}
    alert_rule_test:
      - {alertname: TerseLeaseRunningOut, eval_time: 5m}
      - alertname: TerseLeaseRunningOut
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, job: terse, instance: n1}
            exp_annotations: {summary: "n1 cannot reach the control shard, and stops serving in 50m 0s."}

  - name: KeysNotLeased ignores failures between successes
    interval: 1m
    input_series:
      - {series: 'terse_keygen_leases_total{job="terse", instance="n1", result="error"}', values: 0+5x20}
      - {series: 'terse_keygen_leases_total{job="terse", instance="n1", result="ok"}', values: 0+1x10 10x10}
    alert_rule_test:
      - {alertname: TerseKeysNotLeased, eval_time: 10m}
      - alertname: TerseKeysNotLeased
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: critical, job: terse, instance: n1}
            exp_annotations: {summary: "n1 cannot lease keys, and will soon reject new links."}

  - name: RedisDown ignores a failover
    interval: 1m
    input_series:
      - {series: 'terse_redis_up{job="terse", instance="n1"}', values: 1 0 0 1 0x10}
    alert_rule_test:
      - {alertname: TerseRedisDown, eval_time: 3m}
      - alertname: TerseRedisDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, job: terse}
            exp_annotations: {summary: "Redis is unreachable from 1 node(s)."}

  - name: ClicksNotStored ignores one failed flush
    interval: 1m
    input_series:
      - {series: 'terse_clicks_flush_failures_total{job="terse", instance="n1"}', values: 0 1x9 2+30x10}
    alert_rule_test:
      - {alertname: TerseClicksNotStored, eval_time: 7m}
      - alertname: TerseClicksNotStored
        eval_time: 18m
        exp_alerts:
          - exp_labels: {severity: warning, job: terse, instance: n1}
            exp_annotations: {summary: "n1 cannot store its clicks, and loses them if it stops."}

  - name: CleanupStuck is inactive during a backup
    interval: 1m
    input_series:
      - {series: 'terse_paste_cleanup_age_seconds{job="terse", instance="n1"}', values: 0+60x60}
      - {series: 'terse_upkeep_held{job="terse", instance="n1"}', values: 1x40 0x20}
    alert_rule_test:
      - {alertname: TerseCleanupStuck, eval_time: 40m}
      - alertname: TerseCleanupStuck
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: warning, job: terse}
            exp_annotations: {summary: "Paste cleanup is 55m 0s behind."}

  - name: UpkeepStuck is inactive during a backup
    interval: 1m
    input_series:
      - {series: 'terse_upkeep_overdue_seconds{job="terse", instance="n1", doing="folding clicks"}', values: 0+60x60}
      - {series: 'terse_upkeep_held{job="terse", instance="n1"}', values: 1x40 0x20}
    alert_rule_test:
      - {alertname: TerseUpkeepStuck, eval_time: 40m}
      - alertname: TerseUpkeepStuck
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: warning, job: terse, doing: folding clicks}
            exp_annotations: {summary: "A node is 55m 0s late in folding clicks."}

  - name: UpkeepHeld fires after six hours
    interval: 1m
    input_series:
      - {series: 'terse_upkeep_held{job="terse", instance="n1"}', values: 1x400}
    alert_rule_test:
      - {alertname: TerseUpkeepHeld, eval_time: 5h}
      - alertname: TerseUpkeepHeld
        eval_time: 6h1m
        exp_alerts:
          - exp_labels: {severity: warning, job: terse}
            exp_annotations: {summary: "A backup or a restore has paused cleanup for six hours."}

  - name: ClosedForRestore fires during a restore
    interval: 1m
    input_series:
      - {series: 'terse_restoring{job="terse", instance="n1"}', values: 0x5 1x10}
    alert_rule_test:
      - {alertname: TerseClosedForRestore, eval_time: 8m}
      - alertname: TerseClosedForRestore
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical, job: terse}
            exp_annotations: {summary: "A restore is running or was interrupted, and the service returns 503."}

  - name: MoveStuck fires when no rows are processed
    interval: 1m
    input_series:
      - {series: 'terse_move_phase{job="terse", instance="n1", phase="copy"}', values: 1x60}
      - {series: 'terse_move_waiting{job="terse", instance="n1"}', values: 0x60}
      - {series: 'terse_move_rows_total{job="terse", instance="n1", phase="copy"}', values: 0+600x30 18000x30}
      - {series: 'terse_move_rows_total{job="terse", instance="n2", phase="copy"}', values: 0x60}
    alert_rule_test:
      - {alertname: TerseMoveStuck, eval_time: 30m}
      - alertname: TerseMoveStuck
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: warning, job: terse}
            exp_annotations: {summary: "A shard move is making no progress."}

  - name: MoveStuck fires for a waiting move, and not without a move
    interval: 1m
    input_series:
      - {series: 'terse_move_phase{job="terse", instance="n1", phase="announce"}', values: 0x30 1x30}
      - {series: 'terse_move_waiting{job="terse", instance="n1"}', values: 0x30 1x30}
      - {series: 'terse_move_rows_total{job="terse", instance="n1", phase="announce"}', values: 0x30 0+9x30}
    alert_rule_test:
      - {alertname: TerseMoveStuck, eval_time: 30m}
      - alertname: TerseMoveStuck
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: warning, job: terse}
            exp_annotations: {summary: "A shard move is making no progress."}

  - name: CertificateExpiring fires a week before expiry
    interval: 1m
    input_series:
      - {series: 'terse_tls_certificate_expiry_timestamp_seconds{job="terse", instance="n1"}', values: 606600x60}
    alert_rule_test:
      - {alertname: TerseCertificateExpiring, eval_time: 30m}
      - alertname: TerseCertificateExpiring
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: warning, job: terse, instance: n1}
            exp_annotations: {summary: "The certificate of n1 expires in less than a week."}

  - name: FilesRunningOut fires above 80% of the limit
    interval: 1m
    input_series:
      - {series: 'process_open_fds{job="terse", instance="n1"}', values: 700x10 900x10}
      - {series: 'process_max_fds{job="terse", instance="n1"}', values: 1000x21}
    alert_rule_test:
      - {alertname: TerseFilesRunningOut, eval_time: 10m}
      - alertname: TerseFilesRunningOut
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: warning, job: terse, instance: n1}
            exp_annotations: {summary: "n1 uses 90% of its file descriptors."}
