# docker compose up                      one gateway, on SQLite
# docker compose --profile replicas up   two replicas on PostgreSQL, behind nginx
#
# Both read config/gateway.toml. See docs/deploy.md, also for the three files in secrets/.
name: trunkline

x-gateway: &gateway
  build:
    context: ..
    dockerfile: docker/Dockerfile
    target: full
  restart: unless-stopped
  read_only: true
  tmpfs: ["/tmp:exec"]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # limits.shutdown_grace, and 10 seconds more.
  stop_grace_period: 30s

x-replica: &replica
  <<: *gateway
  profiles: [replicas]
  environment:
    TRUNKLINE_DATABASE_FILE: /run/secrets/database
    TRUNKLINE_SECRET_FILE: /run/secrets/secret
  secrets: [database, secret]
  depends_on:
    postgres: { condition: service_healthy }

services:
  gateway:
    <<: *gateway
    # The empty name is the profile in force when none is named.
    profiles: [""]
    ports: ["8808:8808"]
    volumes: ["./config:/etc/trunkline:ro", "state:/var/lib/trunkline"]

  replica-1:
    <<: *replica
    volumes: ["./config:/etc/trunkline:ro", "replica-1:/var/lib/trunkline"]

  replica-2:
    <<: *replica
    volumes: ["./config:/etc/trunkline:ro", "replica-2:/var/lib/trunkline"]

  postgres:
    profiles: [replicas]
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: trunkline
      POSTGRES_PASSWORD_FILE: /run/secrets/postgres-password
    secrets: [postgres-password]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, since the server that sets up a new database listens only on a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, trunkline]
      interval: 2s
      retries: 30

  proxy:
    profiles: [replicas]
    image: nginx:1.28
    restart: unless-stopped
    ports: ["8808:8808"]
    volumes: ["./nginx.conf:/etc/nginx/conf.d/default.conf:ro"]
    depends_on:
      replica-1: { condition: service_healthy }
      replica-2: { condition: service_healthy }

volumes:
  state:
  replica-1:
  replica-2:
  postgres:

secrets:
  database: { file: secrets/database }
  postgres-password: { file: secrets/postgres-password }
  secret: { file: secrets/secret }
