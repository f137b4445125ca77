VERSION  ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
FUZZTIME ?= 10s

PLATFORMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64
SHIPPED   := README.md CHANGELOG.md docs $(addprefix deploy/,balancer cassandra kubernetes monitoring systemd)

TYPESCRIPT_VERSION := 5.9.3

LINT_VERSION := 2.15.0
ifeq ($(shell golangci-lint version --short 2>/dev/null),$(LINT_VERSION))
LINT := golangci-lint
else
LINT := go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINT_VERSION)
endif

# Static binaries, and one compilation for builds, tests and linters alike.
export CGO_ENABLED ?= 0
export GOFLAGS += -trimpath
# Property tests are repeatable. RAPID_SEED=0 draws a random seed.
export RAPID_SEED ?= 1

.PHONY: build run dist image test test-full test-race chromium prometheus lint fuzz fixtures cluster cluster-down bench chaos help

build: ## Build bin/terse
	go build -ldflags '-X main.release=$(VERSION)' -o bin/terse ./cmd/terse

run: build ## Run a node on the embedded store
	bin/terse serve $(ARGS)

dist: $(PLATFORMS:%=dist-%) ## Build an archive for each of PLATFORMS, and their checksums
	cd dist && shasum -a 256 terse-$(VERSION)-*.tar.gz > SHA256SUMS

dist-%: NAME = terse-$(VERSION)-$*
dist-%:
	rm -rf dist/$(NAME)
	GOOS=$(word 1,$(subst -, ,$*)) GOARCH=$(word 2,$(subst -, ,$*)) CGO_ENABLED=0 \
		go build -ldflags '-s -w -X main.release=$(VERSION)' -o dist/$(NAME)/terse ./cmd/terse
	git archive HEAD $(SHIPPED) | tar -x -C dist/$(NAME)
	tar -czf dist/$(NAME).tar.gz --owner=0 --group=0 --numeric-owner -C dist $(NAME)
	rm -r dist/$(NAME)

image: ## Build the container image "terse"
	docker build -f deploy/Dockerfile --build-arg VERSION=$(VERSION) -t terse .

# Many tests wait for I/O, so more packages run at once than there are cores. Lint runs vet.
GO_TEST        := go test -p 4 -vet=off -timeout 20m
WITH_CASSANDRA := go run ./deploy/local/withcassandra
IS_SHORT       := $(findstring -short,$(ARGS))
# The packages that have tests which call testutil.RequireSlowSuite.
SLOW_PACKAGES   = $(sort $(dir $(shell grep -rl --include='*_test.go' RequireSlowSuite .)))

test: $(if $(IS_SHORT),,chromium prometheus) ## Run all but the slow tests; ARGS=-short needs only Go
	$(if $(IS_SHORT),,$(WITH_CASSANDRA)) $(GO_TEST) $(ARGS) ./...

test-full: chromium prometheus ## Run the packages with end-to-end, chaos and multi-host tests
	SLOW_TESTS=1 $(WITH_CASSANDRA) $(GO_TEST) -p 2 $(ARGS) $(SLOW_PACKAGES)

# The race detector makes Pebble many times slower, so by default this leaves out the
# packages that share no memory between goroutines, and the black-box tests of the API and CLI.
RACE_PACKAGES ?= $(filter-out %/destination %/idempotency %/linkfile, \
	$(shell go list ./shard/... ./keygen ./internal/... ./router ./router/conn))

test-race: ## Run the short tests of RACE_PACKAGES under the race detector, which needs a C compiler
	CGO_ENABLED=1 RAPID_CHECKS=10 $(GO_TEST) -p 2 -race -short $(ARGS) $(RACE_PACKAGES)

# The tests fetch Cassandra and Redis themselves, and fail with a hint if a browser or promtool is missing.
chromium prometheus:
	@if ! command -v $@ >/dev/null && [ "$$(id -u)" = 0 ]; then \
		echo "Installing $@"; \
		apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $@; \
	fi

lint: ## Run the linters, and check the types of the JavaScript
	$(LINT) run
	npx --yes -p typescript@$(TYPESCRIPT_VERSION) tsc --noEmit -p router/web

fuzz: ## Run each fuzz test for FUZZTIME
	@grep -rEo --include='*_test.go' '^func Fuzz[[:alnum:]_]+' . | while IFS=': ' read -r file _ name; do \
		go test -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) "$$(dirname "$$file")" || exit; \
	done

fixtures: ## Store today's formats as router/testdata/formats/FORMAT, for later releases to open
	go test ./router -count 1 -run '^TestCurrentFormats$$' -output-directory testdata/formats/$(or $(FORMAT),$(error name the format, as in FORMAT=2))

cluster: build ## Start Cassandra, a Redis Cluster and Terse nodes on loopback
	go run ./deploy/local/cluster up $(ARGS)

cluster-down: ## Stop the local cluster
	go run ./deploy/local/cluster down $(ARGS)

bench: build ## Compare Terse with nginx and other baselines
	go run ./bench/compare $(ARGS)

chaos: ## Check the promises on a real cluster under faults
	go run ./bench/chaos $(ARGS)

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-14s%s\n", $$1, $$2 }' Makefile
