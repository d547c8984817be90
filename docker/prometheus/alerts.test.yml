# promtool test rules docker/prometheus/alerts.test.yml
rule_files: [alerts.yml]

tests:
  - name: a healthy service without Triton and with careless callers raises nothing
    interval: 1m
    input_series:
      - {series: 'up{job="gateway"}', values: 1x20}
      - {series: 'up{job="triton"}', values: 0x20}
      - {series: gazeline_uses_triton, values: 0x20}
      - {series: gazeline_ready, values: 1x20}
      - {series: 'gazeline_requests_total{route="/gaze", status="200"}', values: 0+600x20}
      - {series: 'gazeline_requests_total{route="/gaze", status="415"}', values: 0+600x20}
      - {series: 'gazeline_requests_total{route="/gaze", status="504"}', values: 0+6x20}
      - {series: 'gazeline_shed_total{limit="in_flight"}', values: 0+1x20}
      - {series: 'gazeline_request_duration_seconds_bucket{route="/gaze", le="0.25"}', values: 0+590x20}
      - {series: 'gazeline_request_duration_seconds_bucket{route="/gaze", le="0.5"}', values: 0+600x20}
      - {series: 'gazeline_request_duration_seconds_bucket{route="/gaze", le="+Inf"}', values: 0+600x20}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 20m, exp_samples: []}

  - name: no gateway is found
    interval: 1m
    alert_rule_test:
      - alertname: NoGateway
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No gateway answers Prometheus. If they run, check PROMETHEUS_KEY.

  - name: Triton goes down after five minutes
    interval: 1m
    input_series:
      - {series: 'up{job="triton"}', values: 1x4 0x15}
      - {series: gazeline_uses_triton, values: 1x20}
      - {series: 'gazeline_ready{instance="a"}', values: 1x4 0x15}
      - {series: 'gazeline_requests_total{route="/gaze", status="200"}', values: 0+600x4 2400x15}
      - {series: 'gazeline_requests_total{route="/gaze", status="503"}', values: 0x4 600+600x15}
    alert_rule_test:
      - {alertname: TritonDown, eval_time: 5m, exp_alerts: []}
      - alertname: TritonDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical, job: triton}
            exp_annotations:
              summary: Triton does not answer Prometheus.
      - alertname: GatewayNotReady
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: a cannot infer. Its /readyz and its log say why.
      - alertname: ManyErrors
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Over 2% of requests fail through the service's fault.

  - name: an overload warns, and is no error
    interval: 1m
    input_series:
      - {series: 'gazeline_shed_total{limit="in_flight"}', values: 0+60x20}
      - {series: 'gazeline_requests_total{route="/gaze", status="503", outcome="overloaded"}', values: 0+60x20}
      - {series: 'gazeline_request_duration_seconds_bucket{route="/gaze", le="0.25"}', values: 0+300x20}
      - {series: 'gazeline_request_duration_seconds_bucket{route="/gaze", le="0.5"}', values: 0+600x20}
      - {series: 'gazeline_request_duration_seconds_bucket{route="/gaze", le="+Inf"}', values: 0+600x20}
    alert_rule_test:
      - {alertname: ManyErrors, eval_time: 15m, exp_alerts: []}
      - alertname: SheddingLoad
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, limit: in_flight}
            exp_annotations:
              summary: Work is refused at the limit in_flight. Add capacity.
      - alertname: SlowAnswers
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Over 5% of answers take more than 250 ms.
