# One image for the driver and the executors. From the repository's root:
#   docker build -f deploy/Dockerfile -t newsalpha:0.4.1 .
# Spark's own image brings Java, and the entry point that starts an executor.
FROM apache/spark:4.1.2-scala2.13-java21-ubuntu

USER root
ENV UV_PYTHON_INSTALL_DIR=/opt/python
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends python3-pip \
    && pip install --no-cache-dir uv==0.9.5 \
    && rm -rf /var/lib/apt/lists/*
COPY pyproject.toml requirements.txt README.md /src/
COPY lib /src/lib
COPY conf/spark /opt/profiles
RUN uv venv --python 3.11 /opt/newsalpha \
    && uv pip install --no-cache --compile-bytecode --python /opt/newsalpha --constraint /src/requirements.txt /src

ENV PATH=/opt/newsalpha/bin:$PATH NUMBA_CACHE_DIR=/tmp/numba XDG_CACHE_HOME=/tmp/cache
USER 185
