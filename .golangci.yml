version: "2"
run:
  timeout: 10m
linters:
  default: standard
  enable:
    - bodyclose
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
    exhaustive:
      # A default case does not excuse a missing one, so a new kind of parameter,
      # message or state fails the lint wherever it must be handled.
      default-signifies-exhaustive: false
      # Code picks only a few members out of these sets, and needs no change for a new one.
      ignore-enum-types: '/gate\.RefusalKind$|/audit\.Event$|^reflect\.|^regexp/syntax\.|/yaml/v3\.|/slacksim|/cli/legacy'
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
