# Scrape `serve` for the whole system's gauges, and each worker for its own counters.

global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: downbeat
    # authorization: { credentials_file: /etc/prometheus/downbeat-token }
    static_configs:
      - targets: ["127.0.0.1:8080"]

  - job_name: downbeat-workers
    params: { scope: [process] }
    static_configs:
      - targets: ["127.0.0.1:8081", "127.0.0.1:8082"]
