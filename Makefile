PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: run test install lint

run: .venv/.runtime
	$(BIN)/nextpick demo --port $(PORT)

test: install
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile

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
	$(INSTALL) '.[dev,text,embeddings,cluster]'
	@# The OpenAPI client generator, which a test runs, wants an older Typer than ours.
	$(PYTHON) -m venv .venv/generator
	.venv/generator/bin/python -m pip install --quiet openapi-python-client==0.29.1
	touch $@ .venv/.runtime
