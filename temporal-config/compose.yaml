# Temporal on PostgreSQL, with its Web UI and Colloquy's search attributes, reachable from this machine only.
#   POSTGRES_PASSWORD=... docker compose -f temporal-config/compose.yaml up -d
#   export TEMPORAL_ADDRESS=127.0.0.1:7233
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

  temporal:
    image: temporalio/auto-setup:1.29.1
    depends_on:
      postgres: { condition: service_healthy }
    environment:
      DB: postgres12
      DB_PORT: 5432
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: ${POSTGRES_PASSWORD}
      # Fixed once the database exists.
      NUM_HISTORY_SHARDS: 512
      DEFAULT_NAMESPACE_RETENTION: 72h
      SKIP_ADD_CUSTOM_SEARCH_ATTRIBUTES: true
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/config/dynamicconfig/colloquy.yaml
    volumes:
      - ./dynamic-config.yaml:/etc/temporal/config/dynamicconfig/colloquy.yaml:ro
    ports:
      - 127.0.0.1:7233:7233
    healthcheck:
      test: [CMD, temporal, operator, namespace, describe, --namespace=default, --address=temporal:7233]
      interval: 5s
      retries: 60
    restart: unless-stopped

  search-attributes:
    image: temporalio/auto-setup:1.29.1
    depends_on:
      temporal: { condition: service_healthy }
    entrypoint: [temporal, operator, search-attribute, create, --address=temporal:7233]
    command:
      - --name=ColloquyPromptId
      - --type=Keyword
      - --name=ColloquyPersona
      - --type=Keyword
      - --name=ColloquyOutcome
      - --type=Keyword
    restart: on-failure

  ui:
    image: temporalio/ui:2.34.0
    depends_on: [temporal]
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    ports:
      - 127.0.0.1:8233:8080
    restart: unless-stopped

volumes:
  postgres:
