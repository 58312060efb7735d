# There is no built-in secret. Put five in a file named .env beside this one:
#
#   for name in NEXTPICK_READ_KEY NEXTPICK_API_KEY NEXTPICK_METRICS_KEY NEXTPICK_ADMIN_KEY POSTGRES_PASSWORD; do
#     echo "$name=$(openssl rand -hex 24)"
#   done > .env

x-nextpick: &nextpick
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  environment:
    NEXTPICK_API_KEY: ${NEXTPICK_API_KEY:?set it in .env}
    NEXTPICK_ADMIN_KEY: ${NEXTPICK_ADMIN_KEY:?set it in .env}
    NEXTPICK_READ_KEY: ${NEXTPICK_READ_KEY:-}
    NEXTPICK_METRICS_KEY: ${NEXTPICK_METRICS_KEY:-}
    NEXTPICK_PATH_PREFIX: ${NEXTPICK_PATH_PREFIX:-}
    NEXTPICK_DATABASE_URL: postgresql://nextpick@db/nextpick
    # Apart from the URL, so that a password may hold any character.
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    NEXTPICK_RATING_SCALE: ${NEXTPICK_RATING_SCALE:-}
    NEXTPICK_LIKED_FROM: ${NEXTPICK_LIKED_FROM:-}
    NEXTPICK_RETRAIN_EVERY: ${NEXTPICK_RETRAIN_EVERY:-}
    NEXTPICK_MODELS: ${NEXTPICK_MODELS:-}
  volumes:
    - models:/data
  depends_on:
    db:
      condition: service_healthy

services:
  api:
    <<: *nextpick
    command: [serve, --host, 0.0.0.0, --no-worker]
    ports:
      - 127.0.0.1:8000:8000

  worker:
    <<: *nextpick
    command: [worker]
    healthcheck:
      disable: true # the image's check is an HTTP request, and a worker has no port

  db:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: nextpick
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP: the server that sets up a new database listens on its socket only.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, nextpick]
      interval: 5s
      retries: 12

volumes:
  models:
  database:
