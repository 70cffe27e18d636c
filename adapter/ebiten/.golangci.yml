# The main module's linters without its floors, since this module holds a program too.
version: "2"

run:
  timeout: 10m

linters:
  default: standard
  enable: [errorlint, gocritic, misspell, nolintlint, revive, unconvert]
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]
