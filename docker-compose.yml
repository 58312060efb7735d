# There is no built-in secret. Put five in a file named .env beside this one:
#
#   for name in NEXTPICK_READ_KEY NEXTPICK_API_KEY NEXTPICK_METRICS_KEY NEXTPICK_ADMIN_KEY POSTGRES_PASSWORD; do
#     echo "$name=$(openssl rand -hex 24)"
#   done > .env
#
# Any other setting in that file is passed on too. A line such as EXTRAS=embeddings builds the image with those extras.

x-nextpick: &nextpick
  build:
    context: .
    args:
      EXTRAS: ${EXTRAS:-}
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  env_file: .env
  environment:
    NEXTPICK_API_KEY: ${NEXTPICK_API_KEY:?set it in .env}
    NEXTPICK_ADMIN_KEY: ${NEXTPICK_ADMIN_KEY:?set it in .env}
    NEXTPICK_DATA_DIR: /data
    NEXTPICK_DATABASE_URL: postgresql://nextpick@db/nextpick
    # Apart from the URL, so that a password may hold any character.
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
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
    shm_size: 1gb # parallel queries fail in Docker's default of 64 MB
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
