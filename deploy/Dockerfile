# From the root of a checkout: docker build --file deploy/Dockerfile --tag stepwell .

FROM node:22-bookworm-slim AS node

FROM python:3.11-slim-bookworm AS build
# Building the wheel builds the console.
COPY --from=node /usr/local/bin/node /usr/local/bin/node
COPY --from=node /usr/local/lib/node_modules/npm /usr/local/lib/node_modules/npm
RUN ln -s ../lib/node_modules/npm/bin/npm-cli.js /usr/local/bin/npm \
    && pip install --no-cache-dir uv==0.14.0
ENV UV_PROJECT_ENVIRONMENT=/opt/stepwell UV_PYTHON_DOWNLOADS=never UV_COMPILE_BYTECODE=1
WORKDIR /src
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-dev --no-install-project
COPY . .
RUN uv sync --frozen --no-dev --no-editable

FROM python:3.11-slim-bookworm
# Debian drops a version as soon as it has a fix, so a pinned one would break the build.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --no-create-home --home-dir /var/cache/stepwell stepwell \
    && install --directory --owner 10001 --group 10001 /var/cache/stepwell
COPY --from=build /opt/stepwell /opt/stepwell
ENV PATH=/opt/stepwell/bin:$PATH \
    STEPWELL_HOST=0.0.0.0 \
    STEPWELL_PACKAGE_CACHE=/var/cache/stepwell/packages
USER 10001:10001
EXPOSE 8470
# A killed sandbox leaves orphans, and tini reaps them.
ENTRYPOINT ["tini", "--", "stepwell"]
CMD ["api"]
