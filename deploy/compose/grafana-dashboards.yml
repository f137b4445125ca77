apiVersion: 1
providers:
  - {name: terse, type: file, options: {path: /etc/grafana/dashboards}}
