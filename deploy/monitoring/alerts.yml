# docs/runbook.md has a section for each alert. The rules assume one Prometheus
# job per cluster, named "terse".
groups:
  - name: terse
    rules:
      - alert: TerseNodeDown
        expr: up{job="terse"} == 0
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: Prometheus cannot scrape {{ $labels.instance }}.

      - alert: TerseNoNodes
        expr: absent(up{job="terse"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Prometheus can scrape no Terse node.

      - alert: TerseNodeSilent
        expr: max by (job, node) (terse_roster_silent) == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Node {{ $labels.node }} is unresponsive, so edits return 202 and shard moves wait.

      - alert: TerseRequestsFailing
        expr: |
          sum by (job) (rate(terse_http_requests_total{status=~"5.."}[5m]))
            / (sum by (job) (rate(terse_http_requests_total[5m]))
              + sum by (job) (rate(terse_cache_lookups_total{tier="memory", result="hit"}[5m])))
            > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests fail."

      - alert: TerseDiskFull
        expr: sum by (job, instance) (rate(terse_http_requests_total{status="507"}[15m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} rejects writes because its disk is full."

      - alert: TerseShardDown
        expr: count by (job, shard) (terse_shard_up == 0)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Shard {{ $labels.shard }} is unreachable from {{ $value }} node(s).

      - alert: TerseShardErrors
        expr: |
          sum by (job, shard, op) (rate(terse_shard_errors_total[5m])) > 0.1
            and on (job, shard) min by (job, shard) (terse_shard_up) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Shard {{ $labels.shard }} is reachable, but {{ $labels.op }} calls to it fail.

      - alert: TerseShardSlow
        expr: histogram_quantile(0.99, sum by (job, shard, le) (rate(terse_shard_call_seconds_bucket{op!="scan"}[5m]))) > 0.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: More than 1% of calls to shard {{ $labels.shard }} take over half a second.

      - alert: TerseLeaseRunningOut
        expr: terse_control_lease_seconds < 3300
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach the control shard, and stops serving in {{ $value | humanizeDuration }}."

      - alert: TerseKeysNotLeased
        expr: |
          sum by (job, instance) (rate(terse_keygen_leases_total{result="error"}[2m])) > 0
            unless sum by (job, instance) (rate(terse_keygen_leases_total{result="ok"}[2m])) > 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot lease keys, and will soon reject new links."

      - alert: TerseRedisDown
        expr: count by (job) (terse_redis_up == 0)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Redis is unreachable from {{ $value }} node(s).

      - alert: TerseClicksNotStored
        expr: rate(terse_clicks_flush_failures_total[2m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot store its clicks, and loses them if it stops."

      - alert: TerseCleanupStuck
        expr: |
          max by (job) (terse_paste_cleanup_age_seconds) > 900
            unless max by (job) (terse_upkeep_held) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Paste cleanup is {{ $value | humanizeDuration }} behind.

      - alert: TerseUpkeepStuck
        expr: |
          max by (job, doing) (terse_upkeep_overdue_seconds) > 900
            unless on (job) max by (job) (terse_upkeep_held) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A node is {{ $value | humanizeDuration }} late in {{ $labels.doing }}.

      - alert: TerseUpkeepHeld
        expr: max by (job) (terse_upkeep_held) == 1
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: A backup or a restore has paused cleanup for six hours.

      - alert: TerseClosedForRestore
        expr: max by (job) (terse_restoring) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A restore is running or was interrupted, and the service returns 503.

      - alert: TerseMoveStuck
        expr: |
          max by (job) (terse_move_phase) == 1
            and (max by (job) (avg_over_time(terse_move_waiting[5m])) > 0.5
              or sum by (job) (rate(terse_move_rows_total[5m])) == 0)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A shard move is making no progress.

      - alert: TerseCertificateExpiring
        expr: terse_tls_certificate_expiry_timestamp_seconds - time() < 7 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The certificate of {{ $labels.instance }} expires in less than a week.

      - alert: TerseFilesRunningOut
        expr: process_open_fds{job="terse"} / process_max_fds > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} uses {{ $value | humanizePercentage }} of its file descriptors."
