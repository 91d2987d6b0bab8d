GO        ?= go
TESTFLAGS ?=
ARGS      ?=
TASKS     ?= 1000000
SEED      ?= 1
VERSION   ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

MODULES      := $(dir $(wildcard go.mod bench/go.mod))
STAMP         = -X github.com/reboundq/rebound/internal/cli.version=$(VERSION)
LINT_VERSION := 2.16.0
LINT         := $(CURDIR)/.tools/lint-$(LINT_VERSION)/bin/golangci-lint

.PHONY: build demo test faults chaos lint vet bench dist clean

# The four commands, in bin/.
build:
	$(GO) build -ldflags '$(STAMP)' -o bin/ ./cmd/...

# Tasks succeed, retry, go dead and are replayed, on the embedded server.
demo:
	@$(GO) run ./internal/demo

# Tests that need redis-server or chromium skip where it is missing.
test:
	$(GO) test $(TESTFLAGS) ./...

# The fault suite at full size, for a machine with nothing else to do.
faults:
	REBOUND_TEST_REQUIRE=1 REBOUND_FAULTS=full $(GO) test $(TESTFLAGS) -count=1 -timeout 1h ./internal/faults

# A soak under random faults. make test has a short one.
chaos:
	REBOUND_TEST_REQUIRE=1 $(GO) test $(TESTFLAGS) -count=1 -timeout 0 -v -run '^TestChaos$$' ./internal/faults -chaos.tasks $(TASKS) -chaos.seed $(SEED)

lint: $(LINT)
	@set -e; for module in $(MODULES); do \
		echo "golangci-lint $$module"; \
		(cd $$module && '$(LINT)' run --allow-serial-runners --config '$(CURDIR)/.golangci.yml' ./...); \
	done

vet:
	@set -e; for module in $(MODULES); do echo "go vet $$module"; $(GO) -C $$module vet ./...; done

# Rebound beside its peers. Needs redis-server.
bench:
	$(GO) -C bench run . $(ARGS)

# One archive for each platform, in dist/.
dist:
	rm -rf dist
	@set -e; for platform in $(PLATFORMS); do \
		os=$${platform%/*} arch=$${platform#*/}; name=rebound_$(VERSION)_$${os}_$$arch; \
		CGO_ENABLED=0 GOOS=$$os GOARCH=$$arch $(GO) build -trimpath -ldflags '-s -w $(STAMP)' -o dist/$$name/ ./cmd/...; \
		cp -R LICENSE README.md docs examples dist/$$name/; \
		mkdir dist/$$name/metrics; cp metrics/alerts.yml dist/$$name/metrics/; \
		tar -C dist -czf dist/$$name.tar.gz $$name; \
		rm -r dist/$$name; \
		echo dist/$$name.tar.gz; \
	done

clean:
	rm -rf bin dist .tools

# The linter has to be built with a Go as new as the code's. An inherited -race would
# make it many times slower, and these settings share packages with .ci/install.
$(LINT):
	GOFLAGS='-trimpath -gcflags=all=-dwarf=false' CGO_ENABLED=0 GOBIN='$(@D)' $(GO) install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINT_VERSION)
