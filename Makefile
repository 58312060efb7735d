PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: run test install lint

run: .venv/.runtime
	$(BIN)/nextpick demo --port $(PORT)

test: install
	$(BIN)/python -m pytest

install: .venv/.development

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.runtime: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/.development: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[dev,text,cluster]'
	touch $@ .venv/.runtime
