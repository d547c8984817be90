# The service on 127.0.0.1:8000, Grafana on :3000 and Prometheus on :9090. See docs/deploy.md.
# BACKEND is embedded (the default), triton or gpu.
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
    stop_grace_period: 70s

  gateway:
    <<: *defaults
    extends: {file: "docker/compose.${BACKEND:-embedded}.yml", service: gateway}
    build:
      context: .
      dockerfile: docker/gateway.Dockerfile
    environment:
      GAZELINE_MODELS: /models
      GAZELINE_ALLOW_ANONYMOUS: "true" # the proxy listens on loopback; any keys still hold
      # With keys, the service answers to any name.
      GAZELINE_HOSTS: ${GAZELINE_HOSTS:-localhost,proxy,gateway${GAZELINE_API_KEYS:+,*}${GAZELINE_NAMED_KEYS:+,*}}
      GAZELINE_NAMED_KEYS: ${GAZELINE_NAMED_KEYS:-}
      GAZELINE_KEY_SHARES: ${GAZELINE_KEY_SHARES:-}
      GAZELINE_API_KEYS: ${GAZELINE_API_KEYS:-}
      GAZELINE_ORIGINS: ${GAZELINE_ORIGINS:-}
      GAZELINE_DRAIN_S: "4" # the proxy takes two checks to notice
    volumes: ["${MODELS:-./model_repository}:/models:ro"]
    read_only: true
    tmpfs: [/tmp]
    stop_grace_period: 70s # the drain, then a body's time to arrive and its deadline
    depends_on: [proxy] # so that the proxy is the last to stop

  triton:
    <<: *defaults
    extends: {file: "docker/compose.${BACKEND:-embedded}.yml", service: triton}
    image: nvcr.io/nvidia/tritonserver:26.07-py3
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
