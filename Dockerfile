FROM golang:1.26 AS build
WORKDIR /src
COPY . .
# The build sees no .git, so it must be told its version.
ARG VERSION
RUN : "${VERSION:?add --build-arg VERSION=..., as docs/clusters.md shows}"
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-X main.release=${VERSION#v}" -o /sgdsweep ./cmd/sgdsweep
RUN .ci/notices linux >/THIRD_PARTY_NOTICES.txt

# busybox lets "kubectl exec" read the join file and "kubectl cp" copy files.
FROM busybox:1.37
COPY --from=build /sgdsweep /usr/local/bin/sgdsweep
COPY --from=build /THIRD_PARTY_NOTICES.txt /usr/share/doc/sgdsweep/
USER 1000:1000
WORKDIR /data
ENTRYPOINT ["sgdsweep"]
