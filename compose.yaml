# A web server and a worker on PostgreSQL and Redis. Put POSTGRES_PASSWORD and MMCSC_URL in a file named .env.
x-mmcsc: &mmcsc
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 20s
  environment:
    MMCSC_URL: ${MMCSC_URL:-http://127.0.0.1:8000}
    DATABASE_URL: postgres://mmcsc@postgres/mmcsc
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    REDIS_URL: redis://redis:6379/0
  volumes:
    - data:/data
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_started

services:
  web:
    <<: *mmcsc
    command: [serve, --host, 0.0.0.0, --no-workers]
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health/')"]

  worker:
    <<: *mmcsc
    command: [worker]

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: mmcsc
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, mmcsc]
      interval: 3s

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""]

volumes:
  data:
  postgres:
