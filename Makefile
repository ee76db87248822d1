PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check -c requirements.txt
# Without cached bytecode, every process that a test starts would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test check reference requirements

demo: .venv/installed
	@$(BIN)/python -m utils.demo

# For one folder or file: make test ONLY=tests/worker
test: .venv/installed-dev
	$(BIN)/pytest -q -n 2 --dist loadgroup $(ONLY)

check: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# Rewrites the manual's tables of commands, options, keys and settings from the code.
reference: .venv/installed
	$(BIN)/python -m utils.reference

# Pins the newest versions that pyproject.toml allows.
requirements:
	$(PYTHON) -m venv --clear build/pins
	build/pins/bin/pip install --quiet ".[mcp,openai]"
	build/pins/bin/pip freeze --exclude caretaker > requirements.txt

.venv/installed: pyproject.toml requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.13")'
	@echo "Installing into .venv…"
	@test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@$(PIP) -e . && touch $@

.venv/installed-dev: .venv/installed
	$(PIP) -e ".[dev,bench]" && touch $@
