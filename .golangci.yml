version: "2"
run:
  timeout: 10m
linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - exhaustive
    - gocritic
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    depguard:
      rules:
        templates:
          files: [$all, '!$test']
          deny:
            - {pkg: text/template, desc: 'it makes the linker keep every exported method, which costs the server 4 MiB of memory'}
            - {pkg: html/template, desc: it uses text/template}
    exhaustive:
      default-signifies-exhaustive: true
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
