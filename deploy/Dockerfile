# From the root of the checkout:
#
#     docker build -f deploy/Dockerfile --build-arg VERSION=v1.0.0 -t pushgrid:local .

FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION=devel
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH GOFLAGS=-trimpath make build BIN=/out/bin VERSION=$VERSION \
    && mkdir /out/data

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/bin/ /usr/local/bin/
# A new volume takes its owner from this directory.
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
# Beyond loopback, the node will not start without PUSHGRID_RESP_PASSWORD.
ENV PUSHGRID_RESP=:6379 PUSHGRID_HTTP=:8379 PUSHGRID_LOCK_DIR=/data/locks
EXPOSE 6379 8379
ENTRYPOINT ["pushgrid-node"]
