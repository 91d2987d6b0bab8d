version: "2"

run:
  tests: true

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - durationcheck
    - errname
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - godox
    - intrange
    - makezero
    - misspell
    - modernize
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    gocritic:
      disabled-checks:
        - exitAfterDefer # examples end with log.Fatal
    nolintlint:
      require-explanation: true
      require-specific: true
    usetesting:
      context-background: false # t.Context has ended by the time a cleanup runs
  exclusions:
    presets:
      - std-error-handling
    rules:
      - path: ^flow/.*_test\.go$ # a handler's signature is not its own to choose
        linters: [unparam]
        text: result \d .* is always

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/reboundq/rebound

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
