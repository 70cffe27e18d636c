VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
LDFLAGS := -X github.com/reprise/reprise/internal/version.stamped=$(VERSION)

# Each binary, as name=package.
BINARIES := reprise-node=./cmd/node reprise=./cmd/reprise sokoban=./examples/sokoban arena=./examples/arena colony=./examples/colony
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64

# The race detector needs cgo, and cgo needs a C compiler.
RACE ?= $(shell [ "$$(go env CGO_ENABLED)" = 1 ] && command -v $$(go env CC) >/dev/null && echo -race)

# $(call binaries,FOLDER,LINKER FLAGS) builds every binary for $GOOS and $GOARCH.
binaries = for b in $(BINARIES); do \
	CGO_ENABLED=0 go build -trimpath -ldflags "$(LDFLAGS) $(2)" -o "$(1)/$${b%=*}$$(go env GOEXE)" "$${b\#*=}" || exit; \
	done

.PHONY: build window web test demo bench soak lint cluster dist clean

build:
	@$(call binaries,bin)

# Apart from build, since Ebitengine is a module of its own.
window: build
	CGO_ENABLED=0 go -C adapter/ebiten build -trimpath -ldflags "$(LDFLAGS)" -o ../../bin/ ./arena-window

# Arena as a static page.
web:
	@CGO_ENABLED=0 go build -trimpath -ldflags "$(LDFLAGS)" -o bin/ ./cmd/reprise
	@bin/reprise web build arena adapter/ebiten/arena-window --title Arena --ldflags "$(LDFLAGS)" -o bin/web

test:
	go test $(RACE) -timeout 30m ./...

demo: build
	CGO_ENABLED=0 go run -trimpath ./examples/sokoban/demo

bench:
	go -C bench run .

soak:
	REPRISE_SOAK=1 go test -count=1 -timeout 2h ./...

# Every module in the repository, except the fixtures of tests.
lint:
	@status=0; for mod in $$(git ls-files go.mod '*/go.mod' ':!*/testdata/*'); do \
		echo "golangci-lint run in $$(dirname $$mod)"; \
		(cd $$(dirname $$mod) && golangci-lint run ./...) || status=1; \
	done; exit $$status

cluster:
	go run ./internal/cmd/cluster

# git writes the archives, from a scratch repository, because it knows both
# formats and zip is often not installed.
dist:
	@rm -rf dist; set -e; for platform in $(PLATFORMS); do \
		export GOOS=$${platform%/*} GOARCH=$${platform#*/}; \
		name=reprise-$(or $(VERSION),devel)-$$GOOS-$$GOARCH; \
		if [ $$GOOS = windows ]; then archive=$$name.zip; else archive=$$name.tar.gz; fi; \
		$(call binaries,dist/stage/$$name,-s -w); \
		GOOS= GOARCH= go run ./cmd/reprise notices dist/stage/$$name/* -o dist/stage/$$name/NOTICES.txt; \
		cp $(wildcard README.md LICENSE*) dist/stage/$$name; \
		(cd dist/stage && git init -q && git add -f . && git archive -o ../$$archive $$(git write-tree)); \
		rm -rf dist/stage; \
		echo dist/$$archive; \
	done

clean:
	rm -rf bin dist
