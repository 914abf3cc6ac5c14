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
