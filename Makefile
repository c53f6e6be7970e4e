PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
INSTALL = $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
# One process a core, so the numeric libraries need no threads of their own.
PYTEST = OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --dist worksteal
BENCHMARKS ?= accuracy learning traffic speed serving importing formats stale zones tracking devices streams connections live_map verdicts dashboards studies guideline planner scenario_speed workers following everything

.PHONY: run test test-faults lint bench dev

run: $(VENV)/installed
	$(BIN)/invrss run --demo $(ARGS)

test: dev
	$(PYTEST) $(ARGS)

test-faults: dev
	$(PYTEST) -m faults $(ARGS)

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	folder=$$(mktemp -d) && trap 'rm -r "$$folder"' EXIT && export INVRSS_DATA_DIR="$$folder" \
		&& $(BIN)/mypy && $(BIN)/invrss makemigrations --check --dry-run
	$(BIN)/lint-imports

bench: dev
	for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name || exit; done

dev: $(VENV)/installed-dev

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing InvRSS into $(VENV). The first time takes a minute or two."
	$(INSTALL) -e .
	@touch $@

$(VENV)/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e '.[dev]'
	@touch $@ $(VENV)/installed
