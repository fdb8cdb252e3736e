# Only Go is needed, except by lint (golangci-lint) and bench (valkey-server).

GO        ?= go
BIN       ?= bin
DIST      ?= dist
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
# Where install puts the programs: as for go install, unless PREFIX is given.
BINDIR    ?= $(if $(PREFIX),$(PREFIX)/bin,$(or $(shell $(GO) env GOBIN),$(firstword $(subst :, ,$(shell $(GO) env GOPATH)))/bin))
# Empty, the programs report what the go command reads from git.
VERSION   ?=

PROGRAMS := pushgrid-node pushgrid-embedded pushgrid
# These have tests that tests/norace skips under the race detector.
NORACE   := ./node/internal/runner/sim ./node/internal/store/paged ./node/internal/runner/engine ./ring
LDFLAGS   = $(if $(VERSION),-X github.com/pushgrid/pushgrid/node/version.stamp=$(VERSION))

# $(call compile,DIR,FLAGS) names each program itself: go would call the first one "node".
compile = $(GO) build $(2) -o $(1)/pushgrid-node ./cmd/node && \
	$(GO) build $(2) -o $(1)/pushgrid-embedded ./cmd/embedded-nats && \
	$(GO) build $(2) -o $(1)/pushgrid ./cmd/pushgrid

.PHONY: build install test demo bench soak mutate lint dist clean help

build: ## Build the three programs into bin/
	$(call compile,"$(BIN)",-ldflags '$(LDFLAGS)')

install: build ## Copy them to GOBIN, or to PREFIX/bin
	install -d "$(DESTDIR)$(BINDIR)"
	install -m 755 $(PROGRAMS:%="$(BIN)"/%) "$(DESTDIR)$(BINDIR)"

test: ## Run all tests with the race detector
	$(GO) test -race -timeout 20m ./...
	$(GO) test $(NORACE)

demo: ## Watch nodes join, leave and crash under load; FROM=DIR loads real files
	$(GO) build -ldflags '$(LDFLAGS)' -o "$(BIN)/pushgrid-embedded" ./cmd/embedded-nats
	"$(BIN)/pushgrid-embedded" demo $(if $(FROM),--from "$(FROM)")

bench: ## Measure Pushgrid beside Valkey and Redis; ARGS are passed on
	$(GO) run ./tests/bench $(ARGS)

soak: ## Run the simulator and the fault tests at length
	$(GO) run ./node/internal/runner/sim/soak
	PUSHGRID_SOAK=1 $(GO) test -count=1 -timeout 60m ./tests/...

mutate: ## Check that a test fails when each safety rule is taken out
	$(GO) run ./tests/mutate

lint: ## Run go vet and golangci-lint
	$(GO) vet ./...
	golangci-lint run --allow-parallel-runners ./...

dist: VERSION := $(or $(VERSION),$(shell git describe --tags --always --dirty 2>/dev/null),devel)
dist: ## Build static programs for each platform into dist/, with archives and checksums
	rm -rf "$(DIST)"
	set -e; for platform in $(PLATFORMS); do \
		export CGO_ENABLED=0 GOOS=$${platform%/*} GOARCH=$${platform#*/}; \
		name=pushgrid-$(VERSION)-$$GOOS-$$GOARCH; \
		$(call compile,"$(DIST)/$$name",-trimpath -ldflags '-s -w $(LDFLAGS)') || exit; \
		cp LICENSE "$(DIST)/$$name"; \
		tar -C "$(DIST)" -czf "$(DIST)/$$name.tar.gz" $$name; \
	done
	cd "$(DIST)" && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) *.tar.gz > SHA256SUMS

clean: ## Remove what build and dist made
	rm -rf bin dist

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "%-8s %s\n", $$1, $$2 }' Makefile
