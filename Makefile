# Each target sets up what it needs in .venv. Only Python 3.15 or later and make are assumed.
PYTHON ?= python3
# The peers are installed in environments of their own.
PEER_PYTHON ?= $(PYTHON)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --editable

.PHONY: demo test lint docs bench faults clients

demo: .venv/.demo
	@$(BIN)/yesternet demo

test: .venv/.test
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --cov

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.test
	$(BIN)/python -m tests.reference

clients: .venv/.test
	$(BIN)/python -m tests.clients

bench: .venv/.test
	$(BIN)/python -m tests.benchmarks.run $(SIZES)
	$(BIN)/python -m tests.benchmarks.bursts
	$(BIN)/python -m tests.benchmarks.endurance
ifdef PEERS
	$(BIN)/python -m tests.benchmarks.peers $(PEER_PYTHON)
endif

faults: .venv/.test
	YESTERNET_LONG=1 $(BIN)/pytest tests/faults

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.demo: pyproject.toml | $(BIN)/pip
	$(INSTALL) '.[shell]'
	@touch $@

.venv/.test: pyproject.toml | $(BIN)/pip
	$(INSTALL) '.[test]'
	@touch $@

.venv/.lint: pyproject.toml | $(BIN)/pip
	$(INSTALL) '.[lint]'
	@touch $@
