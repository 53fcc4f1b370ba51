# One image for the server, the Dask scheduler, its workers and the commands.
# From the repository's root: docker build -f deploy/Dockerfile -t covec:0.2.0 .

FROM python:3.11-slim AS build
RUN python -m venv /opt/covec
WORKDIR /source
COPY . .
RUN /opt/covec/bin/pip install --no-cache-dir -c constraints.txt ".[s3]"

FROM python:3.11-slim
COPY --from=build /opt/covec /opt/covec
# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --uid 10001 --no-create-home covec && install -d -o covec -g covec /data /cache
# All that is written outside a store goes to /cache and /tmp, so the root can be read-only.
ENV PATH=/opt/covec/bin:$PATH \
    HOME=/cache \
    COVEC_CACHE_DIR=/cache/covec \
    NUMBA_CACHE_DIR=/cache/numba
USER 10001
WORKDIR /cache
EXPOSE 50051 8080 9464
CMD ["covec", "serve", "/data/model.covec", "--host", "0.0.0.0", "--port", "50051", "--http-port", "8080", "--metrics-port", "9464", "--wait"]
