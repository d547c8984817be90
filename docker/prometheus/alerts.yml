groups:
  - name: gazeline
    rules:
      - alert: NoGateway
        expr: absent(up{job="gateway"} == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No gateway answers Prometheus. If they run, check PROMETHEUS_KEY.

      - alert: GatewayNotReady
        expr: gazeline_ready == 0 or up{job="gateway"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot infer. Its /readyz and its log say why."

      - alert: TritonDown
        expr: up{job="triton"} == 0 and on () gazeline_uses_triton == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Triton does not answer Prometheus.

      - alert: ManyErrors
        expr: >
          sum(rate(gazeline_requests_total{route!~"/healthz|/readyz|/metrics", status=~"5..", outcome!="overloaded"}[5m]))
          / sum(rate(gazeline_requests_total{route!~"/healthz|/readyz|/metrics"}[5m])) > 0.02
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Over 2% of requests fail through the service's fault.

      - alert: SheddingLoad
        expr: sum by (limit) (rate(gazeline_shed_total[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Work is refused at the limit {{ $labels.limit }}. Add capacity."

      - alert: SlowAnswers
        expr: >
          histogram_quantile(0.95, sum by (le) (rate(gazeline_request_duration_seconds_bucket{route="/gaze"}[5m])))
          > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of answers take more than 250 ms.
