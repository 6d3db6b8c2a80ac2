PYTHON ?= python3
WORKERS ?= 4
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

# The tests start many processes, and each would compile everything again.
unexport PYTHONDONTWRITEBYTECODE

.DEFAULT_GOAL := help
.PHONY: help demo screenshot run test lint test-quick test-slow test-postgres test-wheel test-live bench bench-faults bench-replicas bench-batch bench-knowledge format schema constraints

help: ## List these tasks
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-13s %s\n", $$1, $$2}' Makefile

demo: .venv/.installed ## Try the bot in your browser, with no account
	@$(BIN)/grokdesk demo

screenshot: .venv/.installed-dev ## Take the README's picture of the playground, in Chromium
	$(BIN)/python -m tests.demo.browser docs/playground.png

run: .venv/.installed ## Start the bot for a real workspace
	@$(BIN)/grokdesk run

test: .venv/.installed-dev ## Run the linters, the type checker and the tests, side by side
	@$(MAKE) --no-print-directory --keep-going -j2 lint test-quick

lint: .venv/.installed-dev ## Run only the linters and the type checker
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/mypy examples
	$(BIN)/lint-imports

test-quick: .venv/.installed-dev ## Run only the tests
	GRPC_VERBOSITY=ERROR $(BIN)/pytest -q -n $(WORKERS) --dist worksteal

test-slow: .venv/.installed-dev ## Run the tests that start processes, kill them, or drive a browser
	GRPC_VERBOSITY=ERROR $(BIN)/pytest -q -n 2 -m 'slow and not postgres'

test-postgres: .venv/.installed-dev ## Run the behaviour tests on a throw-away PostgreSQL
	GRPC_VERBOSITY=ERROR GROKDESK_TEST_DATABASE=postgres \
	$(BIN)/pytest -q -n $(WORKERS) --dist worksteal -m 'postgres and not live'

test-wheel: | $(BIN)/pip ## Build the wheel, install it outside the checkout, and play the demo there
	sh tests/wheel.sh $(abspath $(BIN))/python

test-live: .venv/.installed-dev ## Run the tests that need real keys
	$(BIN)/pytest -v -rsx -m live

bench: .venv/.installed-dev ## Measure speed and memory against their targets, between stand-ins
	$(BIN)/python -m bench.speed

bench-faults: .venv/.installed ## Run 2,000 requests through 100 kills, against stand-ins
	$(BIN)/python -m bench.faults

bench-replicas: .venv/.installed-dev ## Run three replicas through kills, pauses and a PostgreSQL restart
	$(BIN)/python -m bench.faults --replicas 3 --requests 400 --kills 8 --pauses 6 --restarts 1

bench-batch: .venv/.installed-dev ## Measure table jobs of 10,000 and 100,000 rows, against a stand-in
	$(BIN)/python -m bench.batch

bench-knowledge: .venv/.installed ## Measure search: speed, and quality on the sets in $RETRIEVAL_SETS
	$(BIN)/python -m bench.knowledge

format: .venv/.installed-dev ## Format the code, and fix what ruff can
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

schema: .venv/.installed ## Write manifest.schema.json and docs/manifest.md from the manifest's models
	$(BIN)/python -c 'import json, pathlib; from grokdesk.config import manifest_schema; \
	pathlib.Path("manifest.schema.json").write_text(json.dumps(manifest_schema(), indent=2) + "\n")'
	$(BIN)/python -m docs.manifest_page

constraints: ## Pin the newest versions that pyproject.toml allows (use Python 3.11)
	@set -e; fresh=$$(mktemp -d); trap 'rm -rf "$$fresh"' EXIT; \
	$(PYTHON) -m venv "$$fresh"; \
	"$$fresh/bin/pip" install --quiet --disable-pip-version-check '.[dev]'; \
	"$$fresh/bin/pip" freeze --exclude grokdesk > constraints.txt

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || { \
	echo "Grokdesk needs Python 3.11 or newer, and $(PYTHON) is older or missing." >&2; \
	echo "Name another one, like this: make $(MAKECMDGOALS) PYTHON=python3.12" >&2; exit 1; }
	@$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Grokdesk into .venv ..."
	@$(INSTALL) -e '.[mcp]'
	@touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Grokdesk and its development tools into .venv ..."
	@$(INSTALL) -e '.[dev]'
	@touch .venv/.installed $@
