FROM golang:1.26 AS build
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /sgdsweep ./cmd/sgdsweep

# busybox lets "kubectl exec" read the join file and "kubectl cp" fetch the results.
FROM busybox:1.37
COPY --from=build /sgdsweep /usr/local/bin/sgdsweep
USER 1000:1000
WORKDIR /data
ENTRYPOINT ["sgdsweep"]
