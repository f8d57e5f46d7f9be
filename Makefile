PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-systems bench

demo: .venv/installed
	$(BIN)/python examples/demo.py

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n 2 --dist loadfile --ignore tests/systems

test-systems: .venv/installed-dev
	$(BIN)/pytest -n 2 --dist loadfile tests/systems

bench: .venv/installed-dev
	$(BIN)/python benchmarks/peers.py
	$(if $(SOURCES),$(BIN)/python benchmarks/imported.py $(SOURCES))

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
