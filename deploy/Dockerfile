# From the repository's root: docker build -f deploy/Dockerfile -t countersign .
FROM golang:1.26-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /out/countersign ./cmd/countersign

# A base with a shell and CA certificates, for the operations' own programs.
# Add those in an image built FROM this one.
FROM alpine:3.22
RUN addgroup -S -g 65532 countersign \
 && adduser -S -H -u 65532 -G countersign countersign \
 && install -d -m 0700 -o 65532 -g 65532 /var/lib/countersign
COPY --from=build /out/countersign /usr/local/bin/countersign
USER 65532:65532
WORKDIR /etc/countersign
EXPOSE 8080
ENTRYPOINT ["countersign"]
CMD ["serve"]
