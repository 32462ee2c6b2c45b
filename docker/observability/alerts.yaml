# Alert rules for Prometheus. They expect the gateway's scrape job to be named `trunkline`.
groups:
  - name: trunkline
    rules:
      - alert: TrunklineDown
        expr: up{job="trunkline"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped"

      - alert: TrunklineServerDown
        expr: sum by (instance, server) (trunkline_server_state{state=~"failed|exited|starting|restarting"}) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The server {{ $labels.server }} is not ready"

      # A tool's own errors, denials and names that no server has are not failures of a server.
      - alert: TrunklineCallsFailing
        expr: >
          sum by (server) (rate(trunkline_calls_total{server!="", outcome="failed"}[5m]))
          / sum by (server) (rate(trunkline_calls_total[5m])) > 0.1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Over 10% of calls to {{ $labels.server }} fail"

      - alert: TrunklineAddsDelay
        expr: histogram_quantile(0.99, sum by (instance, le) (rate(trunkline_call_added_seconds_bucket[5m]))) > 0.1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} adds over 0.1 seconds to some calls"

      - alert: TrunklineAuditBehind
        expr: trunkline_audit_queue_bytes / trunkline_audit_queue_limit_bytes > 0.5
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "The audit queue of {{ $labels.instance }} is over half full; calls wait once it is full"

      - alert: TrunklineNearALimit
        expr: >
          trunkline_calls_in_flight / trunkline_calls_in_flight_limit > 0.8
          or trunkline_client_connections / trunkline_client_connections_limit > 0.8
          or trunkline_in_flight_bytes / trunkline_in_flight_limit_bytes > 0.8
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} is near its limit on calls, connections or bytes"
