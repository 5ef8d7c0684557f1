# Put POSTGRES_PASSWORD, VALKEY_PASSWORD and EARMARK_FLOWER_PASSWORD in .env, with any other
# settings. Use only letters and digits, because the first two passwords are embedded in URLs.
name: earmark

x-earmark: &earmark
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 20s
  env_file: [{ path: .env, required: false }]
  environment:
    DATABASE_URL: postgresql://earmark:${POSTGRES_PASSWORD:?set it in .env}@postgres/earmark
    BROKER_URL: redis://:${VALKEY_PASSWORD:?set it in .env}@valkey/0
    EARMARK_FLOWER_PASSWORD: ${EARMARK_FLOWER_PASSWORD:?set it in .env}
  depends_on:
    release: { condition: service_completed_successfully }
    valkey: { condition: service_healthy }

x-healthcheck-timing: &healthcheck-timing { interval: 5s, timeout: 5s, retries: 12 }

services:
  postgres:
    image: postgres:18
    restart: unless-stopped
    shm_size: 256mb
    command: [postgres, -c, max_connections=200]
    environment:
      POSTGRES_USER: earmark
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql"]
    healthcheck: { <<: *healthcheck-timing, test: [CMD, pg_isready, -h, 127.0.0.1, -U, earmark] }

  # Valkey needs no volume, because lost messages are requeued from PostgreSQL.
  valkey:
    image: valkey/valkey:9
    restart: unless-stopped
    command: [valkey-server, --save, "", --requirepass, "${VALKEY_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${VALKEY_PASSWORD:?set it in .env}
    healthcheck: { <<: *healthcheck-timing, test: "valkey-cli ping | grep -q PONG" }

  release:
    <<: *earmark
    command: earmark migrate
    restart: "no"
    depends_on:
      postgres: { condition: service_healthy }

  # The health check passes once the database, the broker, the workers and beat are all running.
  web:
    <<: *earmark
    command: earmark web
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      <<: *healthcheck-timing
      test: python -c "from urllib.request import urlopen; urlopen('http://127.0.0.1:8000/readyz')"

  worker: { <<: *earmark, command: earmark worker }
  upkeep: { <<: *earmark, command: earmark upkeep }
  payments: { <<: *earmark, command: earmark payments }
  outbound: { <<: *earmark, command: earmark outbound }
  beat: { <<: *earmark, command: earmark beat }

  flower:
    <<: *earmark
    command: earmark flower
    ports: ["127.0.0.1:5555:5555"]
    healthcheck:
      <<: *healthcheck-timing
      test: python -c "from urllib.request import urlopen; urlopen('http://127.0.0.1:5555/healthcheck')"

volumes:
  postgres:
