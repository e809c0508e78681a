# Start:           docker compose up --detach --scale worker=2
# Score a file:    docker compose exec -T gateway dartcrane score - --format csv < examples/jobs.csv
# The HTTP token:  docker compose exec -T gateway cat token
name: dartcrane

x-dartcrane: &dartcrane
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    DARTCRANE_REDIS_URL: redis://redis:6379/0
  depends_on:
    redis:
      condition: service_healthy

services:
  redis:
    image: redis:7-alpine
    restart: unless-stopped
    # Each write reaches the disk before it is acknowledged, so a crash loses no accepted batch.
    command: >-
      redis-server --appendonly yes --appendfsync always --save ""
      --maxmemory ${REDIS_MAXMEMORY:-2gb} --maxmemory-policy noeviction
    ports:
      - 127.0.0.1:${REDIS_PORT:-6379}:6379 # it has no password: keep it on loopback
    volumes:
      - redis:/data
    healthcheck:
      test: redis-cli ping | grep -q PONG
      interval: 2s
      start_period: 2m

  worker:
    <<: *dartcrane
    command: dartcrane worker
    healthcheck:
      test: [CMD, dartcrane, health]
      interval: 10s
      timeout: 5s
      start_period: 1m

  gateway:
    <<: *dartcrane
    # The token is made on the first start, and stays in the volume.
    command:
      - sh
      - -ec
      - |
        umask 077
        [ -s token ] || python -c 'import secrets; print(secrets.token_hex())' > token
        export DARTCRANE_TOKEN="$$(cat token)"
        exec dartcrane serve --host 0.0.0.0 --port 8000
    ports:
      - 127.0.0.1:${GATEWAY_PORT:-8000}:8000
    volumes:
      - token:/var/lib/dartcrane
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
