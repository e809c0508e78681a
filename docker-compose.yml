# Start:           docker compose up --detach --scale worker=2
# Score a file:    docker compose exec -T gateway dartcrane score - --format csv < examples/jobs.csv
# One in ./data:   docker compose exec gateway dartcrane score /data/jobs.jsonl --to /data/outcomes
# The HTTP token:  docker compose exec -T gateway cat token
# Add a bucket:    DARTCRANE_STORAGE=/data,s3://scores/live docker compose up --detach
name: dartcrane

x-dartcrane: &dartcrane
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # A name with no value is passed on from your shell or from .env, if it is set there.
  environment: &environment
    DARTCRANE_REDIS_URL: unix:///run/redis/redis.sock
    DARTCRANE_STORAGE: ${DARTCRANE_STORAGE:-/data}
    DARTCRANE_CHUNK_BYTES:
    DARTCRANE_LOG_FORMAT:
    DARTCRANE_MAX_UPLOAD_BYTES:
    DARTCRANE_OUTAGE_SECONDS:
    DARTCRANE_RETENTION_SECONDS:
    AWS_ACCESS_KEY_ID:
    AWS_SECRET_ACCESS_KEY:
    AWS_SESSION_TOKEN:
    AWS_REGION:
    AWS_DEFAULT_REGION:
    AWS_ENDPOINT_URL:
    AWS_ALLOW_HTTP:
    AWS_EC2_METADATA_DISABLED:
    GOOGLE_SERVICE_ACCOUNT_KEY:
    AZURE_STORAGE_ACCOUNT_NAME:
    AZURE_STORAGE_ACCOUNT_KEY:
    AZURE_STORAGE_SAS_TOKEN:
  depends_on:
    redis:
      condition: service_healthy

services:
  redis:
    image: redis:7-alpine
    restart: unless-stopped
    # Any user of the host can reach a container's address, so Redis has none: only a socket in a volume.
    network_mode: none
    # Each write reaches the disk before it is acknowledged, so a crash loses no accepted batch.
    command: >-
      redis-server --port 0 --unixsocket /run/redis/redis.sock --unixsocketperm 777
      --appendonly yes --appendfsync always --save "" --lazyfree-lazy-expire yes
      --maxmemory ${REDIS_MAXMEMORY:-2gb} --maxmemory-policy noeviction
    volumes:
      - redis:/data
      - socket:/run/redis
    healthcheck:
      test: redis-cli -s /run/redis/redis.sock ping | grep -q PONG
      interval: 2s
      start_period: 2m

  worker:
    <<: *dartcrane
    command: dartcrane worker
    user: ${WORKER_USER:-10001} # who writes outcomes into the data folder
    volumes:
      - socket:/run/redis
      - ${DATA_FOLDER:-./data}:/data
    healthcheck:
      test: [CMD, dartcrane, health]
      interval: 10s
      timeout: 5s
      start_period: 1m

  gateway:
    <<: *dartcrane
    # Unless you give a token, one is made on the first start, and stays in the volume.
    command:
      - sh
      - -ec
      - |
        umask 077
        [ -s token ] || python -c 'import secrets; print(secrets.token_hex())' > token
        export DARTCRANE_TOKEN="$${DARTCRANE_TOKEN:-$$(cat token)}"
        exec dartcrane serve --host 0.0.0.0 --port 8000
    environment:
      <<: *environment
      DARTCRANE_TOKEN:
    ports:
      - 127.0.0.1:${GATEWAY_PORT:-8000}:8000
    volumes:
      - token:/var/lib/dartcrane
      - socket:/run/redis
      - ${DATA_FOLDER:-./data}:/data:ro
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/healthz'); assert c.getresponse().status == 200
      interval: 10s
      timeout: 5s
      start_period: 30s

volumes:
  redis:
  token:
  socket:
    driver_opts: { type: tmpfs, device: tmpfs, o: "mode=1777,size=1m" }
