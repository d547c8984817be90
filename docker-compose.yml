# The service on 127.0.0.1:8000, Grafana on :3000 and Prometheus on :9090. See docs/deploy.md.
name: gazeline

x-defaults: &defaults
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local # unlike the default, it rotates

services:
  proxy:
    <<: *defaults
    image: haproxy:3.2.25
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["./docker/haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro"]
    depends_on: [gateway]

  gateway:
    <<: *defaults
    build:
      context: .
      dockerfile: docker/gateway.Dockerfile
    environment:
      GAZELINE_TRITON: triton:8001
      GAZELINE_MODELS: /models
      GAZELINE_ALLOW_ANONYMOUS: "true" # the proxy listens on loopback; any keys still hold
      GAZELINE_HOSTS: ${GAZELINE_HOSTS:-localhost,proxy,gateway}
      GAZELINE_API_KEYS: ${GAZELINE_API_KEYS:-}
      GAZELINE_ORIGINS: ${GAZELINE_ORIGINS:-}
    volumes: ["${MODELS:-./model_repository}:/models:ro"]
    read_only: true
    tmpfs: [/tmp]
    stop_grace_period: 65s # the time for a body to arrive, and then for its answer
    depends_on: [triton]

  triton:
    <<: *defaults
    image: nvcr.io/nvidia/tritonserver:26.07-py3
    command:
      - tritonserver
      - --model-repository=/models
      - --disable-auto-complete-config
      - --allow-http=false
    volumes: ["${MODELS:-./model_repository}:/models:ro"]
    shm_size: 256m
    stop_grace_period: 35s

  prometheus:
    <<: *defaults
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./docker/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    configs:
      - source: gateway-key
        target: /run/gateway-key

  grafana:
    <<: *defaults
    image: grafana/grafana:12.3.3
    ports: ["127.0.0.1:3000:3000"]
    environment:
      # There is no account, so there is no password: anyone on this machine may look, not change.
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/gateway.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
    volumes:
      - ./docker/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./docker/grafana/dashboards:/etc/grafana/dashboards:ro
    depends_on: [prometheus]

configs:
  gateway-key:
    content: ${PROMETHEUS_KEY:-none}

volumes:
  prometheus:
