# promtool test rules alerts.test.yaml
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="trunkline", instance="a"}', values: 0x20 }
      - { series: 'up{job="trunkline", instance="b"}', values: 1x20 }
      - { series: 'trunkline_server_state{instance="a", server="git", state="failed"}', values: 1x20 }
      - { series: 'trunkline_server_state{instance="a", server="old", state="failed"}', values: 0x20 }
      - { series: 'trunkline_server_state{instance="a", server="old", state="disabled"}', values: 1x20 }
      - { series: 'trunkline_calls_total{server="git", outcome="ok"}', values: 0+8x20 }
      - { series: 'trunkline_calls_total{server="git", outcome="failed"}', values: 0+2x20 }
      - { series: 'trunkline_calls_total{server="notes", outcome="tool_error"}', values: 0+9x20 }
      - { series: 'trunkline_calls_total{server="notes", outcome="failed"}', values: 0x20 }
      - { series: 'trunkline_calls_total{outcome="failed"}', values: 0+9x20 }
      - { series: 'trunkline_call_added_seconds_bucket{instance="a", le="0.1"}', values: 0+9x20 }
      - { series: 'trunkline_call_added_seconds_bucket{instance="a", le="1"}', values: 0+10x20 }
      - { series: 'trunkline_call_added_seconds_bucket{instance="a", le="+Inf"}', values: 0+10x20 }
      - { series: 'trunkline_call_added_seconds_bucket{instance="b", le="0.1"}', values: 0+10x20 }
      - { series: 'trunkline_call_added_seconds_bucket{instance="b", le="+Inf"}', values: 0+10x20 }
      - { series: 'trunkline_audit_queue_bytes{instance="a"}', values: 60x20 }
      - { series: 'trunkline_audit_queue_bytes{instance="b"}', values: 40x20 }
      - { series: 'trunkline_audit_queue_limit_bytes{instance="a"}', values: 100x20 }
      - { series: 'trunkline_audit_queue_limit_bytes{instance="b"}', values: 100x20 }
      - { series: 'trunkline_calls_in_flight{instance="a"}', values: 70x20 }
      - { series: 'trunkline_calls_in_flight_limit{instance="a"}', values: 100x20 }
      - { series: 'trunkline_client_connections{instance="b"}', values: 90x20 }
      - { series: 'trunkline_client_connections_limit{instance="b"}', values: 100x20 }
    alert_rule_test:
      - alertname: TrunklineDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: critical, job: trunkline, instance: a }
            exp_annotations: { summary: a cannot be scraped }
      - alertname: TrunklineServerDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, server: git }
            exp_annotations: { summary: The server git is not ready }
      - alertname: TrunklineCallsFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, server: git }
            exp_annotations: { summary: Over 10% of calls to git fail }
      - alertname: TrunklineAddsDelay
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations: { summary: a adds over 0.1 seconds to some calls }
      - alertname: TrunklineAuditBehind
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: critical, instance: a }
            exp_annotations: { summary: The audit queue of a is over half full; calls wait once it is full }
      - alertname: TrunklineNearALimit
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, instance: b }
            exp_annotations: { summary: "b is near its limit on calls, connections or bytes" }
