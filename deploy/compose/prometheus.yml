global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: terse
    metrics_path: /-/metrics
    authorization: {credentials_file: /run/secrets/monitor-token}
    static_configs:
      - targets: ["terse-1:8080", "terse-2:8080", "terse-3:8080"]
