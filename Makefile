PYTHON ?= python3
VENV ?= .venv
EXTRAS ?= test,lint
BIN = $(VENV)/bin

.PHONY: install demo test test-all test-cluster test-lowest lint site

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

test-cluster: install
	$(BIN)/pytest -n 3 tests/cluster/slurm_faults.py $(TESTS)

# Every dependency at the lowest version that pyproject.toml allows.
.venv-lowest/bin/.installed: pyproject.toml
	$(PYTHON) -m venv .venv-lowest
	sed -n '/^dependencies/,/^]/s/^ *"\(.*\)>=\(.*\)",$$/\1==\2/p' $< > .venv-lowest/lowest.txt
	.venv-lowest/bin/python -m pip install --quiet -r .venv-lowest/lowest.txt --editable '.[test]'
	@touch $@

test-lowest: .venv-lowest/bin/.installed
	.venv-lowest/bin/pytest -n auto --maxprocesses 4 --dist worksteal $(TESTS) \
		tests/test_examples.py tests/test_formats.py tests/tables -k 'not todays_methods'

site: install
	$(BIN)/python -m pip install --quiet --editable '.[site]'
	$(BIN)/python -m sphinx --quiet --fail-on-warning --fresh-env --conf-dir docs . build/site

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
