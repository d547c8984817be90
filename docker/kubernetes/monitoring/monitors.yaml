apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: gazeline
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: gazeline}
  podMetricsEndpoints:
    - port: http
      authorization:
        credentials: {name: gazeline, key: PROMETHEUS_KEY}
      relabelings:
        - {targetLabel: job, replacement: gateway}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: gazeline-triton
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: gazeline-triton}
  podMetricsEndpoints:
    - port: metrics
      relabelings:
        - {targetLabel: job, replacement: triton}
