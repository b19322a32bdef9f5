export TRAINTRACE_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/traintrace
export RUFF_CACHE_DIR := $(TRAINTRACE_CACHE)/python-ruff
export MYPY_CACHE_DIR := $(TRAINTRACE_CACHE)/python-mypy

VENV := $(TRAINTRACE_CACHE)/python-venv
BIN := $(VENV)/bin
DIST ?= ../dist
PYTEST_ARGS ?= --numprocesses=3 --dist=loadfile

.PHONY: test test-trainers lint bench bench-reporter bench-steps wheel install venv

test: install
	$(BIN)/pytest $(PYTEST_ARGS)

test-trainers: PYTEST_ARGS =
test-trainers: venv
	$(BIN)/pytest $(PYTEST_ARGS) tests/trainers

lint: venv
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy src/traintrace bootstrap benches

bench: install
	$(BIN)/python benches/overhead.py

bench-reporter: venv
	PYTHONPATH=tests:../tests $(BIN)/python benches/reporter.py

bench-steps: venv
	PYTHONPATH=tests:../tests $(BIN)/python benches/steps.py

# The wheel is built from the sdist, which proves both.
wheel: venv
	$(BIN)/python -m build --no-isolation --outdir $(DIST) .

# Tests run against the built package, as a user has it.
install: venv
	@$(BIN)/pip install -q --no-build-isolation --no-deps --force-reinstall .

venv:
	@test -x $(BIN)/pip || python3 -m venv $(VENV)
	@cmp -s requirements.txt $(VENV)/requirements.txt || { \
	  $(BIN)/pip install -q -r requirements.txt && cp requirements.txt $(VENV)/; }
