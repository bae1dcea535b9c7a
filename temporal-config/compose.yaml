# Temporal on PostgreSQL, with its Web UI and Colloquy's search attributes, reachable from this machine only.
#   POSTGRES_PASSWORD=... docker compose -f temporal-config/compose.yaml up -d
#   export TEMPORAL_ADDRESS=127.0.0.1:7233
# Temporal must be upgraded one minor version at a time. TEMPORAL_VERSION selects a version in between.
name: colloquy

services:
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it to a password of your choice}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, temporal]
      interval: 2s
      retries: 30
    restart: unless-stopped

  # Creates Temporal's two databases, or brings their schemas up to date, and then ends.
  schema:
    image: temporalio/admin-tools:${TEMPORAL_VERSION:-1.31.0}
    depends_on:
      postgres: { condition: service_healthy }
    environment:
      SQL_PLUGIN: postgres12
      SQL_HOST: postgres
      SQL_PORT: 5432
      SQL_USER: temporal
      SQL_PASSWORD: ${POSTGRES_PASSWORD}
    entrypoint: [sh, -ec]
    command:
      - |
        prepare() {
          temporal-sql-tool --db "$$1" create
          temporal-sql-tool --db "$$1" setup-schema -v 0.0
          temporal-sql-tool --db "$$1" update-schema -d "/etc/temporal/schema/postgresql/v12/$$2/versioned"
        }
        prepare temporal temporal
        prepare temporal_visibility visibility

  temporal:
    image: temporalio/server:${TEMPORAL_VERSION:-1.31.0}
    depends_on:
      schema: { condition: service_completed_successfully }
    environment:
      DB: postgres12
      DB_PORT: 5432
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: ${POSTGRES_PASSWORD}
      BIND_ON_IP: 0.0.0.0
      # This cannot be changed after the server's first start.
      NUM_HISTORY_SHARDS: 512
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/config/dynamicconfig/colloquy.yaml
    volumes:
      - ./dynamic-config.yaml:/etc/temporal/config/dynamicconfig/colloquy.yaml:ro
    ports:
      - 127.0.0.1:7233:7233
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, '7233']
      interval: 5s
      retries: 60
    restart: unless-stopped

  # Creates the default namespace and Colloquy's search attributes, and then ends. The server takes a few seconds to
  # notice a new namespace, so the first attempts can fail.
  namespace:
    image: temporalio/admin-tools:${TEMPORAL_VERSION:-1.31.0}
    depends_on:
      temporal: { condition: service_healthy }
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    entrypoint: [sh, -ec]
    command:
      - |
        temporal operator namespace describe --namespace=default ||
          temporal operator namespace create --namespace=default --retention=72h
        for name in ColloquyPromptId ColloquyPersona ColloquyOutcome; do
          temporal operator search-attribute create --namespace=default --name="$$name" --type=Keyword
        done
    restart: on-failure

  ui:
    image: temporalio/ui:2.49.1
    depends_on: [temporal]
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    ports:
      - 127.0.0.1:8233:8080
    restart: unless-stopped

volumes:
  postgres:
