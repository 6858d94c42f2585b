# One image for the driver, the Dask cluster and Prefect. From the repository's root:
#   docker build -f infra/Dockerfile -t periopipe .
FROM python:3.14-slim AS build
WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY flows flows
COPY periopipe periopipe
RUN python -m venv /opt/periopipe && /opt/periopipe/bin/pip install --no-cache-dir ".[s3]"
# With the face models in the image, no worker needs the network.
RUN PERIOPIPE_MODELS=/opt/periopipe/models /opt/periopipe/bin/periopipe models download

FROM python:3.14-slim
COPY --from=build /opt/periopipe /opt/periopipe
RUN useradd --create-home --uid 1000 periopipe
ENV PATH=/opt/periopipe/bin:$PATH \
    PERIOPIPE_MODELS=/opt/periopipe/models \
    NUMBA_CACHE_DIR=/tmp/numba \
    OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 NUMBA_NUM_THREADS=1 \
    DO_NOT_TRACK=1 PREFECT_SERVER_ANALYTICS_ENABLED=false
USER 1000
WORKDIR /home/periopipe
CMD ["periopipe", "--help"]
