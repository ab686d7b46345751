# One machine. Run ./make-env once, and then `docker compose up --detach --build`.
name: stepwell

x-stepwell: &stepwell
  image: stepwell
  pull_policy: never
  env_file: stepwell.env
  environment:
    STEPWELL_DATABASE_URL: postgresql://stepwell:${STEPWELL_PASSWORD:?run ./make-env}@postgres/stepwell
    STEPWELL_ENCRYPTION_KEYS: ${STEPWELL_ENCRYPTION_KEYS:?run ./make-env}
    # However wide a range is allowed, no user's request reaches the servers below.
    STEPWELL_EGRESS_DENY: ${PRIVATE_SUBNET:?run ./make-env},${STEPWELL_EGRESS_DENY:-}
    STEPWELL_STORAGE: s3://stepwell/files
    STEPWELL_TEMPORAL_UI_URL: http://127.0.0.1:8233
    # Your proxy arrives from Docker's gateway. Unless it is believed, all visitors share one limit
    # on wrong passwords.
    FORWARDED_ALLOW_IPS: ${FORWARDED_ALLOW_IPS:-172.16.0.0/12,192.168.0.0/16}
    AWS_ENDPOINT: http://objects:7070
    AWS_ALLOW_HTTP: "true"
    AWS_REGION: us-east-1
    AWS_ACCESS_KEY_ID: stepwell
    AWS_SECRET_ACCESS_KEY: ${OBJECTS_PASSWORD:?run ./make-env}
    TEMPORAL_ADDRESS: temporal:7233
    TEMPORAL_NAMESPACE: stepwell
  networks: [default, private]
  read_only: true
  volumes: [/tmp] # Large requests and answers wait here, so a tmpfs would spend memory on them.
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-server: &server
  <<: *stepwell
  restart: unless-stopped
  stop_grace_period: 40s # STEPWELL_DRAIN_SECONDS, and time to hand work over.
  depends_on:
    migrate: {condition: service_completed_successfully}
    temporal-namespace: {condition: service_completed_successfully}
    objects: {condition: service_started}
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8470/readyz')"]
    interval: 15s
    timeout: 10s
    start_period: 30s

x-sandboxing: &sandboxing
  <<: *server
  volumes: [/tmp, "packages:/var/cache/stepwell"]
  security_opt:
    - no-new-privileges:true
    - seccomp=../sandbox/seccomp.json
    - apparmor=stepwell-worker
    - systempaths=unconfined

services:
  migrate:
    <<: *stepwell
    build: {context: ../.., dockerfile: deploy/Dockerfile}
    pull_policy: build
    command: [migrate]
    depends_on:
      postgres: {condition: service_healthy}

  api:
    <<: *server
    command: [api, --port, "8470", --grpc-port, "8471"]
    ports: ["127.0.0.1:8470:8470", "127.0.0.1:8471:8471"]

  runs:
    <<: *sandboxing
    command: [worker, --only, runs, --port, "8470"]

  jobs:
    <<: *sandboxing
    command: [worker, --only, jobs, --port, "8470"]

  deliveries:
    <<: *server
    command: [worker, --only, deliveries, --port, "8470"]

  postgres:
    image: postgres:17
    restart: unless-stopped
    # An error's detail may hold the values of a user's row.
    command: [postgres, -c, max_connections=300, -c, log_error_verbosity=terse]
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run ./make-env}
      STEPWELL_PASSWORD: ${STEPWELL_PASSWORD:?run ./make-env}
      TEMPORAL_PASSWORD: ${TEMPORAL_PASSWORD:?run ./make-env}
    networks: [private]
    shm_size: 256m
    volumes:
      - postgres:/var/lib/postgresql/data
      - ./databases.sql:/docker-entrypoint-initdb.d/databases.sql:ro
    healthcheck:
      # Over TCP, which is closed while the image sets the databases up.
      test: [CMD, pg_isready, --host, 127.0.0.1]
      interval: 5s
      retries: 30

  temporal-schema:
    image: temporalio/admin-tools:1.32.0
    entrypoint: [sh, /temporal-setup, schema]
    environment:
      SQL_PASSWORD: ${TEMPORAL_PASSWORD:?run ./make-env}
    networks: [private]
    volumes: ["./temporal-setup:/temporal-setup:ro"]
    depends_on:
      postgres: {condition: service_healthy}

  temporal:
    image: temporalio/server:1.32.0
    restart: unless-stopped
    environment:
      DB: postgres12
      DB_PORT: "5432"
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: ${TEMPORAL_PASSWORD:?run ./make-env}
      BIND_ON_IP: 0.0.0.0
      NUM_HISTORY_SHARDS: "64" # It cannot change after the first start.
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/dynamic.yaml
      LOG_LEVEL: warn
    networks: [private]
    volumes: ["./temporal.yaml:/etc/temporal/dynamic.yaml:ro"]
    depends_on:
      temporal-schema: {condition: service_completed_successfully}
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "7233"]
      interval: 5s
      retries: 30

  temporal-namespace:
    image: temporalio/admin-tools:1.32.0
    entrypoint: [sh, /temporal-setup, namespace]
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_NAMESPACE: stepwell
    networks: [private]
    volumes: ["./temporal-setup:/temporal-setup:ro"]
    depends_on:
      temporal: {condition: service_healthy}

  # It takes no password, and whoever reaches it can start or stop any work.
  temporal-ui:
    image: temporalio/ui:2.54.1
    restart: unless-stopped
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_DEFAULT_NAMESPACE: stepwell
    networks: [private, operators]
    ports: ["127.0.0.1:8233:8080"]
    depends_on:
      temporal: {condition: service_healthy}

  objects:
    image: versity/versitygw:v1.7.0
    restart: unless-stopped
    # A folder is a bucket.
    entrypoint: [sh, -c, "mkdir -p /data/stepwell && exec versitygw --port :7070 --quiet posix /data"]
    environment:
      ROOT_ACCESS_KEY_ID: stepwell
      ROOT_SECRET_ACCESS_KEY: ${OBJECTS_PASSWORD:?run ./make-env}
    networks: [private]
    volumes: ["objects:/data"]

networks:
  private:
    internal: true
    ipam:
      config:
        - subnet: ${PRIVATE_SUBNET:?run ./make-env}
  # No port can be published from an internal network. Workers are not on this one.
  operators: {}

volumes:
  postgres: {}
  objects: {}
  packages: {}
