version: 2
project_name: countersign

builds:
  - main: ./cmd/countersign
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - README*
      - LICENSE*
      - docs/*.md
      - deploy/slack-manifest-*.yaml
      - deploy/systemd/*
      - deploy/prometheus/*
      - deploy/recipes

checksum:
  name_template: checksums.txt
  algorithm: sha256

release:
  draft: true
  github: {owner: countersign-bot, name: countersign}
