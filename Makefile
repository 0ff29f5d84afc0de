PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint install pins floors

# The trace ends with the answer, so only the trace is kept.
demo: .venv/installed
	$(BIN)/edge-agent run --dir examples/sample_project "What timeout does fetch_page use?" </dev/null 2>&1 >/dev/null

test: .venv/installed-dev
	$(BIN)/pytest

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

# Needs uv. One file serves every supported Python and platform.
pins:
	uv pip compile pyproject.toml --extra dev --universal --python-version 3.10 \
		--no-header --no-annotate --quiet --output-file constraints.txt

# Needs uv. Runs the tests on the oldest Python, with the lowest version of each dependency that pyproject.toml allows.
floors:
	uv venv --quiet --clear --python 3.10 .venv-floors
	uv pip compile pyproject.toml --extra mcp --extra openai --python .venv-floors --resolution lowest-direct \
		--only-binary :all: --quiet --output-file .venv-floors/lowest.txt
	uv pip install --quiet --python .venv-floors --constraint .venv-floors/lowest.txt --editable '.[dev]'
	.venv-floors/bin/pytest

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --prefer-binary --constraint constraints.txt --editable .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --prefer-binary --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/installed
