# Add these entries to prometheus.yml, and list your nodes. The alerts and the dashboard expect the
# job name "barostat". To have Prometheus discover the nodes, see monitoring.md.
rule_files:
  - alerts.yml

scrape_configs:
  - job_name: barostat
    scrape_interval: 15s
    static_configs:
      - targets: ["localhost:9746"]
    relabel_configs:
      # Alerts and graphs name a node by its instance, so drop the port.
      - source_labels: [__address__]
        regex: '(.+):\d+'
        target_label: instance
