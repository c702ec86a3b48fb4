VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
BIN := .venv/bin

.PHONY: install install-all demo test test-system lint

install: .venv/installed

install-all: .venv/pyvenv.cfg
	$(BIN)/python -m pip install -q -c constraints.txt -e '.[dev,all,interop]'
	touch .venv/installed .venv/installed-dev

demo: install
	$(BIN)/evostudy run quickstart

# Three workers fill two cores, as many tests wait for other processes.
test: .venv/installed-dev
	$(BIN)/pytest -n 3 --dist worksteal -q -m "not system"

test-system: .venv/installed-dev
	$(BIN)/pytest -n 3 --dist worksteal -q -m system

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/pyvenv.cfg: .python-version
	@$(PYTHON) -V | grep -qF 'Python $(VERSION).' || { \
	  echo 'evostudy needs Python $(VERSION): install it, or name it with PYTHON=/path/to/python'; exit 1; }
	$(PYTHON) -m venv --clear .venv

.venv/installed: pyproject.toml constraints.txt .venv/pyvenv.cfg
	$(BIN)/python -m pip install -q -c constraints.txt -e .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt .venv/pyvenv.cfg
	$(BIN)/python -m pip install -q -c constraints.txt -e '.[dev]'
	touch $@ .venv/installed
