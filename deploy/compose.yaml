# A Dask scheduler, two workers and a server, sharing one store.
#
#   export CORPUS=/path/to/a/folder/of/text
#   docker compose -f deploy/compose.yaml up --build --detach
#   docker compose -f deploy/compose.yaml run --rm train
name: covec

x-covec: &covec
  image: covec:0.2.0
  pull_policy: never
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-training: &training
  <<: *covec
  networks: [dask]
  volumes:
    - store:/data
    - ${CORPUS:?set CORPUS to the absolute path of a folder of text}:/corpus:ro

services:
  # Dask runs any code that it is sent, so none of its ports is published.
  scheduler:
    <<: *training
    command: [dask, scheduler, --host, 0.0.0.0, --port, "8786", --no-dashboard, --dashboard-address, "127.0.0.1:0"]

  worker:
    <<: *training
    command: [dask, worker, "tcp://scheduler:8786", --nthreads, "1", --memory-limit, 2GiB, --no-dashboard, --dashboard-address, "127.0.0.1:0"]
    depends_on: [scheduler]
    deploy:
      replicas: 2

  train:
    <<: *training
    command: [covec, train, /corpus, --store, /data/model.covec, --scheduler, "tcp://scheduler:8786"]
    depends_on: [worker]
    profiles: [train]
    restart: "no"

  server:
    <<: *covec
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    # --allow-host makes HTTP refuse any name but this and loopback, as it does outside a container.
    command: [covec, serve, /data/model.covec, --host, 0.0.0.0, --port, "50051", --http-port, "8080", --metrics-port, "9464", --wait, --allow-host, server]
    environment: [COVEC_TOKEN] # passed on if it is set
    ports: ["127.0.0.1:50051:50051", "127.0.0.1:8080:8080", "127.0.0.1:9464:9464"]
    volumes: ["store:/data:ro", "cache:/cache"]
    stop_grace_period: 30s
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8080/readyz')"]
      interval: 30s
      start_period: 1m

networks:
  dask:

volumes:
  store:
  cache:
