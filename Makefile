PYTHON ?= python3
BIN := .venv/bin

.PHONY: install install-all demo test test-system lint

install: .venv/installed

install-all: .venv/installed-dev
	$(BIN)/python -m pip install -q -c constraints.txt -e '.[dev,all,interop]'

demo: install
	$(BIN)/evostudy run quickstart

test: .venv/installed-dev
	$(BIN)/pytest -n 2 --dist worksteal -q -m "not system"

test-system: .venv/installed-dev
	$(BIN)/pytest -n 2 --dist worksteal -q -m system

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -c 'import sys; sys.exit("evostudy needs Python 3.11 or later" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install -q -c constraints.txt -e .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install -q -c constraints.txt -e '.[dev]'
	touch $@ .venv/installed
