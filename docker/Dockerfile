# From the repository's root:
#   docker build -f docker/Dockerfile -t trunkline .                           with Node and uv
#   docker build -f docker/Dockerfile -t trunkline:minimal --target minimal .  the gateway alone

ARG RUST_IMAGE=rust:1.95-slim-bookworm
ARG BASE_IMAGE=debian:bookworm-slim
ARG NODE_IMAGE=node:22-bookworm-slim
ARG UV_IMAGE=astral/uv:0.12.21

FROM ${NODE_IMAGE} AS node
FROM ${UV_IMAGE} AS uv

FROM ${RUST_IMAGE} AS build
ARG PROFILE=release
WORKDIR /src
COPY . .
RUN cargo build --locked --package trunkline --profile "$PROFILE" --target-dir /target \
 && install --strip "/target/$([ "$PROFILE" = dev ] && echo debug || echo "$PROFILE")/trunkline" /trunkline

FROM ${BASE_IMAGE} AS minimal
# The home is the state, which the sandbox closes: so each server gets its own in there, with its caches.
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates \
 && rm -rf /var/lib/apt/lists/* \
 && groupadd --gid 10001 trunkline \
 && useradd --uid 10001 --gid 10001 --no-create-home --home-dir /var/lib/trunkline trunkline \
 && install -d /etc/trunkline \
 && install -d -o 10001 -g 10001 -m 700 /var/lib/trunkline
COPY LICENSE-APACHE LICENSE-MIT /usr/share/doc/trunkline/
COPY --from=build /trunkline /usr/local/bin/trunkline
ENV HOME=/var/lib/trunkline TRUNKLINE_LISTEN=0.0.0.0:8808 TRUNKLINE_STATE_DIR=/var/lib/trunkline
USER 10001:10001
WORKDIR /etc/trunkline
VOLUME /var/lib/trunkline
EXPOSE 8808
HEALTHCHECK --interval=10s --timeout=6s --start-period=30s CMD ["trunkline", "health"]
# As the first process, the gateway reaps orphans itself.
ENTRYPOINT ["trunkline"]
CMD ["serve", "--optional-config"]

FROM minimal AS full
USER root
RUN apt-get update \
 && apt-get install --yes --no-install-recommends git python3 \
 && rm -rf /var/lib/apt/lists/*
COPY --from=node /usr/local/ /usr/local/
COPY --from=uv /uv /uvx /usr/local/bin/
USER 10001:10001
