# Countersign on PostgreSQL, in Socket Mode. See docs/deployment.md.
name: countersign

services:
  countersign:
    build: {context: ../.., dockerfile: deploy/Dockerfile}
    command: [serve, --drain, 60s]
    stop_grace_period: 90s # --drain, and 30 seconds to record and post the outcomes
    init: true # reaps what commands leave behind
    restart: unless-stopped
    depends_on:
      postgres: {condition: service_healthy}
    environment:
      COUNTERSIGN_MASTER_KEY_FILE: /run/secrets/master-key
      SLACK_BOT_TOKEN_FILE: /run/secrets/slack-bot-token
      SLACK_APP_TOKEN_FILE: /run/secrets/slack-app-token
      PGPASSFILE: /run/secrets/pgpass
    secrets: [master-key, slack-bot-token, slack-app-token, pgpass]
    volumes: ["./config:/etc/countersign:ro"]
    ports: ["127.0.0.1:8080:8080"]
    networks: [default, database]
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8080/readyz"]
      interval: 15s
      timeout: 5s

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: countersign
      POSTGRES_PASSWORD_FILE: /run/secrets/postgres-password
    secrets: [postgres-password]
    volumes: ["postgres:/var/lib/postgresql/data"]
    networks: [database]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=countersign]
      interval: 5s

networks:
  database: {internal: true}

volumes:
  postgres:

secrets:
  master-key: {file: secrets/master-key}
  slack-bot-token: {file: secrets/slack-bot-token}
  slack-app-token: {file: secrets/slack-app-token}
  postgres-password: {file: secrets/postgres-password}
  pgpass: {file: secrets/pgpass}
