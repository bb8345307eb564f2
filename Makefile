PYTHON ?= python3
VENV ?= .venv
EXTRAS ?= test,lint
BIN = $(VENV)/bin

.PHONY: install demo test test-all lint

install: $(BIN)/.installed

$(BIN)/.installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "fanfold needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[$(EXTRAS)]'
	@touch $@

demo: install
	$(BIN)/fanfold example cbda demo
	$(BIN)/fanfold run demo/study.toml

test: install
	$(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal -m 'not slow' $(TESTS)

test-all: install
	$(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal $(TESTS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
