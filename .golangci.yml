version: "2"

run:
  tests: true
  timeout: 10m

linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
  exclusions:
    presets:
      - std-error-handling # Close, Flush, Remove and printing
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      # A package imports only from the floors below its own:
      #
      #   7    cmd/*, examples/*, internal/cmd/*
      #   6    cli, gametest, the rest of internal/tools, internal/testkit
      #   5    the root package, internal/tools/viewer
      #   4.5  internal/tools/lookup
      #   4    replay, client, adapter/*
      #   3    application, internal/net/gateway, internal/net/jetstream, bus/nats/embedded
      #   2    lifecycle, internal/logfile, savestore, bus/nats
      #   1.5  eventlog, internal/net/{login,protocol}, the rest of internal/
      #   1    bus
      #   0    state, internal/codec
      #
      # From floor 2 up, each rule keeps one floor's packages from the files at
      # or below it; on floors 6 and 7, packages may also use their neighbours.
      # A final $ matches a package and not those under it. Tests are free.
      rules:
        floor-0:
          list-mode: lax
          files:
            - "${config-path}/{state,internal/codec}/**"
            - "!$test"
          allow:
            - "github.com/reprise/reprise/internal/codec$"
          deny:
            - { pkg: "github.com/reprise/reprise", desc: "state imports only internal/codec, which imports nothing of the module" }
        floor-1:
          files:
            - "${config-path}/bus/*.go"
            - "!$test"
          deny:
            - { pkg: "github.com/reprise/reprise/internal/", desc: "bus imports only state" }
        floor-2:
          files:
            - "${config-path}/{bus,lifecycle,eventlog,savestore,bus/nats}/*.go"
            - "${config-path}/internal/**"
            - "!${config-path}/internal/{net/gateway,net/jetstream,tools,testkit,cmd}/**"
            - "!$test"
          deny:
            - { pkg: "github.com/reprise/reprise/bus/nats$", desc: "it is on floor 2" }
            - { pkg: "github.com/reprise/reprise/internal/logfile$", desc: "it is on floor 2" }
            - { pkg: "github.com/reprise/reprise/lifecycle$", desc: "it is on floor 2" }
            - { pkg: "github.com/reprise/reprise/savestore$", desc: "it is on floor 2" }
        floor-3:
          files:
            - "${config-path}/{bus,lifecycle,eventlog,savestore,application,internal}/**"
            - "!${config-path}/internal/{tools,testkit,cmd}/**"
            - "!$test"
          deny:
            - { pkg: "github.com/reprise/reprise/application$", desc: "it is on floor 3" }
            - { pkg: "github.com/reprise/reprise/bus/nats/embedded$", desc: "it is on floor 3" }
            - { pkg: "github.com/reprise/reprise/internal/net/gateway$", desc: "it is on floor 3" }
            - { pkg: "github.com/reprise/reprise/internal/net/jetstream$", desc: "it is on floor 3" }
        floor-4:
          files:
            - "${config-path}/{bus,lifecycle,eventlog,savestore,application,replay,client,adapter,internal}/**"
            - "!${config-path}/internal/{tools,testkit,cmd}/**"
            - "!$test"
          deny:
            - { pkg: "github.com/reprise/reprise/adapter/", desc: "it is on floor 4" }
            - { pkg: "github.com/reprise/reprise/client$", desc: "it is on floor 4" }
            - { pkg: "github.com/reprise/reprise/replay$", desc: "it is on floor 4" }
        floor-4-5:
          files:
            - "${config-path}/{bus,lifecycle,eventlog,savestore,application,replay,client,adapter,internal}/**"
            - "!${config-path}/internal/{tools,testkit,cmd}/**"
            - "!$test"
          deny:
            - { pkg: "github.com/reprise/reprise/internal/tools/lookup$", desc: "it is on floor 4.5" }
        floor-5:
          files:
            - "${config-path}/{bus,lifecycle,eventlog,savestore,application,replay,client,adapter,internal}/**"
            - "!${config-path}/internal/{tools/vet,tools/*cmd,testkit,cmd}/**"
            - "!$test"
          deny:
            - { pkg: "github.com/reprise/reprise$", desc: "it is on floor 5" }
            - { pkg: "github.com/reprise/reprise/internal/tools/viewer$", desc: "it is on floor 5" }
        floor-6:
          files:
            - "${config-path}/{bus,lifecycle,eventlog,savestore,application,replay,client,adapter,internal}/**"
            - "${config-path}/*.go"
            - "!${config-path}/internal/{tools/vet,tools/*cmd,testkit,cmd}/**"
            - "!$test"
          deny:
            - { pkg: "github.com/reprise/reprise/cli$", desc: "it is on floor 6" }
            - { pkg: "github.com/reprise/reprise/gametest$", desc: "it is on floor 6" }
            - { pkg: "github.com/reprise/reprise/internal/tools/replaycmd$", desc: "it is on floor 6" }
            - { pkg: "github.com/reprise/reprise/internal/tools/savecmd$", desc: "it is on floor 6" }
            - { pkg: "github.com/reprise/reprise/internal/tools/vet$", desc: "it is on floor 6" }
        floor-7:
          files:
            - "${config-path}/{bus,lifecycle,eventlog,savestore,application,replay,client,adapter,internal,cli,gametest}/**"
            - "${config-path}/*.go"
            - "!${config-path}/internal/cmd/**"
            - "!$test"
          deny:
            - { pkg: "github.com/reprise/reprise/cmd/", desc: "it is on floor 7" }
            - { pkg: "github.com/reprise/reprise/examples/", desc: "it is on floor 7" }
        pure:
          list-mode: lax
          files:
            - "${config-path}/{state,internal/codec,eventlog,lifecycle,application}/**"
            - "${config-path}/bus/*.go"
            - "!$test"
          deny:
            - { pkg: "io/ioutil", desc: &pure "the machine touches no file, process or network" }
            - { pkg: "log$", desc: *pure }
            - { pkg: "log/syslog", desc: *pure }
            - { pkg: "net", desc: *pure }
            - { pkg: "os", desc: *pure }
            - { pkg: "path/filepath", desc: *pure }
            - { pkg: "syscall", desc: *pure }
            - { pkg: "github.com/nats-io/", desc: *pure }
            - { pkg: "go.etcd.io/bbolt", desc: *pure }
            - { pkg: "golang.org/x/sys", desc: *pure }

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
