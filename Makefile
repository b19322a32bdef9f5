# Every target sets up what it needs, in a cache outside the checkout. See docs/development.md.

export TRAINTRACE_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/traintrace
export CARGO_TARGET_DIR ?= $(TRAINTRACE_CACHE)/target
export MYPY_CACHE_DIR := $(TRAINTRACE_CACHE)/mypy
export RUFF_CACHE_DIR := $(TRAINTRACE_CACHE)/ruff

VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
IMAGE := $(or $(IMG),localhost/traintrace:$(VERSION))
CONTAINER_TOOL ?= docker
FUZZ_SECONDS ?= 300

VENV := $(TRAINTRACE_CACHE)/venv
PYTHON := PYTHONPATH=$(CURDIR)/tests $(VENV)/bin/python
# Tests run cargo and make, which cannot reach the job server that MAKEFLAGS names.
PYTEST := MAKEFLAGS= $(VENV)/bin/pytest $(PYTEST_ARGS)
# The path of a pinned tool, which is installed on first use.
tool = "$$($(PYTHON) -m harness.tools $(1))"

# These spend much of their time waiting, so `make test` runs two at once. The longest go first.
SUITES := test-cluster test-api test-python test-browser $(if $(UPSTREAM_DIR),test-upstream)
# The API server and Helm are Go programs. This saves them a quarter of their CPU time, for some memory.
test-api test-browser test-cluster test-upstream: export GOGC := 200

.PHONY: help demo down test lint test-unit test-crate test-python test-api test-browser test-cluster test-frameworks \
  test-trainers test-kueue test-upstream test-installed test-upgrade chaos fuzz drills drills-stock bench bench-watching \
  bench-page generate image push archive dist venv cargo

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-16s %s\n", $$1, $$2 }' Makefile

demo: venv ## A healthy job, a crash and a hang, explained on a real cluster (CLUSTER=node|kind|current)
	@$(PYTHON) -m demo up

down: venv ## Remove the demo, and keep the cache
	@$(PYTHON) -m demo down

test: lint test-crate ## lint, test-unit, test-api, test-browser and test-cluster; test-upstream too if UPSTREAM_DIR is set
	@echo 'Running $(strip $(SUITES)), two at a time. Each prints its output when it ends.'
	@$(MAKE) --jobs=2 --output-sync=recurse --no-print-directory $(SUITES)

lint: venv cargo ## Formatting, lints, types, workflows, and generated files
	cargo fmt --check
	cargo clippy --locked --all-targets --all-features -- -D warnings
	$(VENV)/bin/ruff check --extend-exclude python . deploy/generate
	$(VENV)/bin/ruff format --check --exclude python --exclude '*.md' . deploy/generate
	$(VENV)/bin/mypy tests/harness demo drills benches packaging
	$(MAKE) -C python lint
	$(call tool,actionlint)
	rm -rf $(TRAINTRACE_CACHE)/crds
	cargo run --locked --quiet -- crds --dir $(TRAINTRACE_CACHE)/crds
	@diff -ru crds $(TRAINTRACE_CACHE)/crds || { echo 'error: crds/ is stale: run make generate'; false; }
	HELM=$(call tool,helm) $(PYTHON) deploy/generate --check

test-unit: test-crate test-python ## The tests of the crate and of the Python package

test-crate: cargo
	cargo test --locked

test-python:
	$(MAKE) -C python test

test-api: venv ## The binaries and the chart against a real API server
	$(PYTEST) --numprocesses=3 --dist=loadfile --no-loadscope-reorder tests/chart tests/fleet tests/api
	$(PYTEST) tests/chaos

test-browser: venv ## The page, in a headless Chromium
	$(PYTEST) tests/browser

test-cluster: venv ## Real pods, through Helm and Jaeger (needs root)
	$(PYTEST) tests/cluster -m 'not frameworks and not installed'

test-frameworks: venv ## Two-pod runs of OpenMPI, JAX and XGBoost (needs root)
	$(PYTEST) tests/cluster -m frameworks

test-installed: venv cargo ## The last commit, installed from make dist and from a git URL, names a hang (needs root)
	$(PYTEST) tests/cluster -m installed

test-trainers: ## What ranks report of Hugging Face, Lightning, DeepSpeed and JAX (downloads distilgpt2)
	$(MAKE) -C python test-trainers

test-kueue: venv ## Beside a real Kueue, from KUEUE_BIN and KUEUE_SRC (needs root)
	$(PYTEST) tests/kueue

test-upstream: venv ## Kubeflow's own CRDs, runtimes and examples, from UPSTREAM_DIR
	$(PYTEST) tests/upstream

test-upgrade: venv ## An upgrade from the last release, which is built unless RELEASED_BIN_DIR has it
	$(PYTEST) tests/upgrade

chaos: venv ## The long form of the fault suite
	CHAOS_FULL=1 $(PYTEST) tests/chaos

fuzz: cargo ## Coverage-guided fuzzing of our parsers, for FUZZ_SECONDS (Linux)
	mkdir -p $(TRAINTRACE_CACHE)/corpus
	RUSTC_WORKSPACE_WRAPPER=$(CURDIR)/tests/fuzz/instrument cargo run --locked --features fuzz --example fuzz -- \
	  -max_total_time=$(FUZZ_SECONDS) -artifact_prefix=$(TRAINTRACE_CACHE)/ $(TRAINTRACE_CACHE)/corpus tests/fuzz/seeds

drills: venv ## Plant faults in real training jobs, and score explain (needs root; DRILLS_ARGS=--help)
	@$(PYTHON) -m drills $(DRILLS_ARGS)

drills-stock: venv ## What stock torchrun and PyTorch's flight recorder say of the same faults
	@$(PYTHON) -m drills.stock $(DRILLS_ARGS)

bench: venv ## Benchmarks of a release build (BENCH_ARGS=--help)
	$(PYTHON) -m benches $(BENCH_ARGS)

bench-watching: venv ## What watching adds to the start of a real job, and to its API writes (needs root)
	$(PYTHON) -m benches.watching $(BENCH_ARGS)

bench-page: venv ## How soon the page shows 10,000 jobs, and a job of 2,048 ranks
	$(PYTHON) -m benches.page $(BENCH_ARGS)

generate: venv cargo ## Rewrite crds/ from the Rust types, and deploy/ from the chart
	cargo run --locked --quiet -- crds --dir crds
	HELM=$(call tool,helm) $(PYTHON) deploy/generate

image: ## Build the operator's image as IMG (BINARY=path packages a Linux binary that you built)
ifdef BINARY
	rm -rf $(TRAINTRACE_CACHE)/rootfs
	packaging/rootfs $(TRAINTRACE_CACHE)/rootfs $(BINARY)
endif
	$(CONTAINER_TOOL) build $(if $(BINARY),--build-context rootfs=$(TRAINTRACE_CACHE)/rootfs) --tag $(IMAGE) .

push: ## Push IMG
	@test -n '$(IMG)' || { echo 'error: say where, as in IMG=registry.example.com/traintrace:$(VERSION)'; false; }
	$(CONTAINER_TOOL) push $(IMG)

archive: venv ## Both binaries for this platform, as an archive in dist/
	$(PYTHON) packaging/dist.py archive

dist: archive ## That, the chart, install.yaml, the wheel, checksums and a Krew manifest (IMG, RELEASE_URL)
	$(MAKE) -C python wheel DIST=$(CURDIR)/dist
	$(PYTHON) packaging/dist.py assemble --image $(IMAGE) $(if $(RELEASE_URL),--url $(RELEASE_URL))

venv:
	@python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null \
	  || { echo 'error: python3 must be on PATH, in version 3.11 or later'; false; }
	@test -x $(VENV)/bin/pip || python3 -m venv $(VENV)
	@cmp -s tests/requirements.txt $(VENV)/requirements.txt || { \
	  echo 'Installing Python packages into $(VENV)' && \
	  $(VENV)/bin/pip install --quiet -r tests/requirements.txt && cp tests/requirements.txt $(VENV)/; }

cargo:
	@command -v cargo >/dev/null || { echo 'error: cargo is not on PATH: install Rust with rustup'; false; }
