# Readygate on PostgreSQL and Redis. docs/operating.md says how to start it. Settings go in .env, beside this file.
name: readygate

x-readygate: &readygate
  build: .
  init: true
  restart: unless-stopped
  env_file: .env
  environment:
    DATABASE_URL: postgres://readygate:${POSTGRES_PASSWORD:?put a random one in .env}@postgres/readygate
    REDIS_URL: redis://redis
    READYGATE_URL: ${READYGATE_URL:-http://127.0.0.1:8000}
    READYGATE_LOG: ${READYGATE_LOG:-json}
  volumes: ["data:/data"]
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_started}

services:
  migrate:
    <<: *readygate
    command: [migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}
  web:
    <<: *readygate
    command: [web, --host, 0.0.0.0]
    ports: ["127.0.0.1:8000:8000"] # for a TLS proxy on this machine
    stop_grace_period: 35s
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz', timeout=10)"]
  worker:
    <<: *readygate
    command: [worker]
  beat:
    <<: *readygate
    command: [beat]

  postgres:
    image: postgres:17
    restart: unless-stopped
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: readygate
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # By TCP, since the server that sets up a new volume answers on its socket before it is ready.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, readygate]
      interval: 2s
      retries: 30
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""] # it holds nothing that the database does not

volumes:
  data:
  postgres:
