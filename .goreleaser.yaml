version: 2
project_name: sgdsweep
before:
  hooks: ["sh -c '.ci/notices linux darwin windows >THIRD_PARTY_NOTICES.txt'"]
builds:
  - main: ./cmd/sgdsweep
    # The promise of the same bytes is for the default GOAMD64 level, so leave it alone.
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.release={{ .Version }}"]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    mod_timestamp: "{{ .CommitTimestamp }}"
archives:
  - formats: [tar.gz]
    format_overrides: [{goos: windows, formats: [zip]}]
    files: [README.md, THIRD_PARTY_NOTICES.txt, docs/*]
