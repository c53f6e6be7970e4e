# InvRSS on PostgreSQL and Redis. Settings and secrets come from a file named .env: see docs/deployment.md.
name: invrss

x-invrss: &invrss
  build:
    context: .
    args:
      EXTRA_PACKAGES: ${INVRSS_EXTRA_PACKAGES:-}
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: &logging
    driver: local
  volumes: ["data:/data"]
  environment:
    DATABASE_URL: postgres://invrss@postgres:5432/invrss
    # Apart from the address, so that it may hold any character.
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env, as docs/deployment.md shows}
    REDIS_URL: redis://redis:6379/0
    INVRSS_SECRET_KEY: ${INVRSS_SECRET_KEY:?set it in .env, as docs/deployment.md shows}
    INVRSS_PUBLIC_URL: ${INVRSS_PUBLIC_URL:-}
    INVRSS_ALLOWED_HOSTS: ${INVRSS_ALLOWED_HOSTS:-}
    INVRSS_PROXY_COUNT: ${INVRSS_PROXY_COUNT:-}
    INVRSS_HSTS_SECONDS: ${INVRSS_HSTS_SECONDS:-}
    INVRSS_WEB_PROCESSES: ${INVRSS_WEB_PROCESSES:-}
    INVRSS_KEY_CALLS_PER_MINUTE: ${INVRSS_KEY_CALLS_PER_MINUTE:-}
    INVRSS_CORS_ORIGINS: ${INVRSS_CORS_ORIGINS:-}
    INVRSS_METRICS_KEY: ${INVRSS_METRICS_KEY:-}
    INVRSS_LOG_LEVEL: ${INVRSS_LOG_LEVEL:-INFO}
    INVRSS_STORAGE_BACKEND: ${INVRSS_STORAGE_BACKEND:-}
    INVRSS_STORAGE_OPTIONS: ${INVRSS_STORAGE_OPTIONS:-}
    INVRSS_OIDC_ISSUER: ${INVRSS_OIDC_ISSUER:-}
    INVRSS_OIDC_CLIENT_ID: ${INVRSS_OIDC_CLIENT_ID:-}
    INVRSS_OIDC_CLIENT_SECRET: ${INVRSS_OIDC_CLIENT_SECRET:-}
    INVRSS_STALL_SECONDS: ${INVRSS_STALL_SECONDS:-}
    INVRSS_QUERY_SECONDS: ${INVRSS_QUERY_SECONDS:-}
    INVRSS_JOB_LEASE_SECONDS: ${INVRSS_JOB_LEASE_SECONDS:-}
    INVRSS_WEBHOOK_HOSTS: ${INVRSS_WEBHOOK_HOSTS:-}
    INVRSS_MQTT_URL: ${INVRSS_MQTT_URL:-}
    EMAIL_URL: ${EMAIL_URL:-}
    INVRSS_EMAIL_FROM: ${INVRSS_EMAIL_FROM:-}
  depends_on:
    setup: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-checks: &checks
  interval: 30s
  timeout: 20s
  start_period: 60s

services:
  setup:
    <<: *invrss
    command: [invrss, setup]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  web:
    <<: *invrss
    command: [invrss, web, --host, 0.0.0.0, --port, "8000"]
    # Only this machine, where the TLS proxy runs, reaches it unless INVRSS_LISTEN says otherwise.
    ports: ["${INVRSS_LISTEN:-127.0.0.1:8000}:8000"]
    healthcheck:
      <<: *checks
      test: [CMD, python, -c, "import urllib.request as u; u.build_opener(u.ProxyHandler({})).open('http://127.0.0.1:8000/healthz')"]

  worker:
    <<: *invrss
    command: [invrss, worker]
    healthcheck:
      <<: *checks
      test: [CMD, invrss, alive, worker]

  scheduler:
    <<: *invrss
    command: [invrss, scheduler]
    healthcheck:
      <<: *checks
      test: [CMD, invrss, alive, scheduler]

  mqtt:
    <<: *invrss
    command: [invrss, mqtt]
    # One where a broker is named, and otherwise none.
    scale: "0${INVRSS_MQTT_URL:+1}"
    healthcheck:
      <<: *checks
      test: [CMD, invrss, alive, mqtt]

  postgres:
    image: postgres:17
    restart: unless-stopped
    logging: *logging
    shm_size: 256mb
    environment:
      POSTGRES_USER: invrss
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env, as docs/deployment.md shows}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, because the server that first creates the database listens only on its socket.
      test: [CMD, pg_isready, -h, 127.0.0.1, -p, "5432", -U, invrss]
      interval: 5s
      retries: 20

  redis:
    image: redis:7
    restart: unless-stopped
    logging: *logging
    # It holds only wake-up calls, so nothing of it needs to be saved.
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, -h, 127.0.0.1, -p, "6379", ping]
      interval: 5s

volumes:
  data:
  postgres:
