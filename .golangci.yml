version: "2"

run:
  tests: true
  timeout: 10m

linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - forbidigo
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
  exclusions:
    presets:
      - std-error-handling # Close, Flush, Remove and printing
    rules:
      - linters: [unused] # erased.Open and codec.KnownTo reach them from other packages
        path: ^lifecycle/(context|define)\.go$
        text: \b(box|knowing)\b
      - linters: [forbidigo]
        path-except: ^(savestore|internal/(folder|logfile|node|session|slotfile|net/jetstream))/
      - linters: [forbidigo]
        path: _(test|js|windows)\.go$
  settings:
    forbidigo:
      forbid:
        - pattern: ^os\.(Create|Open|OpenFile|ReadFile|WriteFile|Rename|Remove|Mkdir|MkdirAll)$
          msg: the files of a data folder go through internal/durable, which makes up for Windows
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      # A package imports nothing from a floor above its own. Tests are free.
      #
      #   7  cmd/*, examples/*, internal/cmd/*
      #   6  cli, gametest, internal/{tools,testkit,nodetest,updatetest,released}
      #   5  the root package, solo, internal/node, internal/net/guest
      #   4  replay, client, adapter/*, internal/{session,report}
      #   3  application, bus/nats/embedded, internal/machine, internal/net/{gateway,jetstream,server}
      #   2  lifecycle, savestore, internal/{logfile,shelf}
      #   1  eventlog, internal/net/{login,protocol}, the rest of internal/
      #   0  bus, state, internal/{codec,byname,order}
      #
      # The rule below-N keeps floor N from the files under it. A final $ matches
      # a package and not those inside it.
      rules:
        below-1:
          list-mode: lax
          files: ["${config-path}/{state,internal/codec}/**", "${config-path}/bus/*.go", "!$test"]
          allow: ["github.com/reprise/reprise/state$", "github.com/reprise/reprise/internal/codec$", "github.com/reprise/reprise/internal/byname$", "github.com/reprise/reprise/internal/order$"]
          deny:
            - { pkg: "github.com/reprise/reprise", desc: "it is above floor 0" }
        below-2:
          files:
            - "${config-path}/{eventlog,internal}/**"
            - "!${config-path}/internal/{logfile,shelf,machine,net/gateway,net/jetstream,net/server,session,report,node,net/guest,tools,testkit,nodetest,updatetest,released,cmd}/**"
            - "!$test"
          deny:
            - { pkg: "github.com/reprise/reprise/lifecycle", desc: &floor2 "it is on floor 2" }
            - { pkg: "github.com/reprise/reprise/savestore", desc: *floor2 }
            - { pkg: "github.com/reprise/reprise/internal/logfile", desc: *floor2 }
            - { pkg: "github.com/reprise/reprise/internal/shelf", desc: *floor2 }
        below-3:
          files:
            - "${config-path}/{eventlog,lifecycle,savestore,internal}/**"
            - "!${config-path}/internal/{machine,net/gateway,net/jetstream,net/server,session,report,node,net/guest,tools,testkit,nodetest,updatetest,released,cmd}/**"
            - "!$test"
          deny:
            - { pkg: "github.com/reprise/reprise/application", desc: &floor3 "it is on floor 3" }
            - { pkg: "github.com/reprise/reprise/bus/nats/embedded", desc: *floor3 }
            - { pkg: "github.com/reprise/reprise/internal/machine", desc: *floor3 }
            - { pkg: "github.com/reprise/reprise/internal/net/gateway", desc: *floor3 }
            - { pkg: "github.com/reprise/reprise/internal/net/jetstream", desc: *floor3 }
            - { pkg: "github.com/reprise/reprise/internal/net/server", desc: *floor3 }
        below-4:
          files:
            - "${config-path}/{eventlog,lifecycle,savestore,application,bus,internal}/**"
            - "!${config-path}/internal/{session,report,node,net/guest,tools,testkit,nodetest,updatetest,released,cmd}/**"
            - "!$test"
          deny:
            - { pkg: "github.com/reprise/reprise/replay", desc: &floor4 "it is on floor 4" }
            - { pkg: "github.com/reprise/reprise/client", desc: *floor4 }
            - { pkg: "github.com/reprise/reprise/adapter/", desc: *floor4 }
            - { pkg: "github.com/reprise/reprise/internal/session", desc: *floor4 }
            - { pkg: "github.com/reprise/reprise/internal/report", desc: *floor4 }
        below-5:
          files:
            - "${config-path}/{eventlog,lifecycle,savestore,application,bus,replay,client,adapter,internal}/**"
            - "!${config-path}/internal/{node,net/guest,tools,testkit,nodetest,updatetest,released,cmd}/**"
            - "!$test"
          deny:
            - { pkg: "github.com/reprise/reprise$", desc: &floor5 "it is on floor 5" }
            - { pkg: "github.com/reprise/reprise/internal/net/guest", desc: *floor5 }
            - { pkg: "github.com/reprise/reprise/internal/node$", desc: *floor5 }
            - { pkg: "github.com/reprise/reprise/solo", desc: *floor5 }
        below-6:
          files:
            - "${config-path}/{eventlog,lifecycle,savestore,application,bus,replay,client,adapter,solo,internal}/**"
            - "${config-path}/*.go"
            - "!${config-path}/internal/{tools,testkit,nodetest,updatetest,released,cmd}/**"
            - "!$test"
          deny:
            - { pkg: "github.com/reprise/reprise/cli$", desc: &floor6 "it is on floor 6" }
            - { pkg: "github.com/reprise/reprise/gametest", desc: *floor6 }
            - { pkg: "github.com/reprise/reprise/internal/tools/", desc: *floor6 }
            - { pkg: "github.com/reprise/reprise/internal/testkit/", desc: *floor6 }
            - { pkg: "github.com/reprise/reprise/internal/released", desc: *floor6 }
        below-7:
          files:
            - "${config-path}/**"
            - "!${config-path}/{cmd,examples,internal/cmd}/**"
            - "!$test"
          deny:
            - { pkg: "github.com/reprise/reprise/cmd/", desc: &floor7 "it is on floor 7" }
            - { pkg: "github.com/reprise/reprise/examples/", desc: *floor7 }
        session:
          files: ["${config-path}/internal/session/**", "!$test"]
          deny:
            - { pkg: "github.com/nats-io/", desc: &driver "the driver runs in a browser too: pass the store and the network in" }
            - { pkg: "go.etcd.io/bbolt", desc: *driver }
            - { pkg: "github.com/reprise/reprise/savestore", desc: *driver }
            - { pkg: "github.com/reprise/reprise/internal/slotfile", desc: *driver }
            - { pkg: "github.com/reprise/reprise/internal/net/", desc: *driver }
        pure:
          files:
            - "${config-path}/{state,eventlog,lifecycle,application}/**"
            - "${config-path}/internal/{codec,delta,erased,image,machine,records,valid}/**"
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
            - { pkg: "github.com/reprise/reprise/savestore", desc: *pure }
            - { pkg: "github.com/reprise/reprise/internal/durable", desc: *pure }
            - { pkg: "github.com/reprise/reprise/internal/logfile", desc: *pure }
            - { pkg: "github.com/reprise/reprise/internal/net/", desc: *pure }

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
