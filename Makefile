PYTHON ?= $(if $(filter Windows_NT,$(OS)),python,python3)
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: demo serve test lint docs

demo: .venv/installed
	$(BIN)/evalcore demo $(ARGS)

serve: .venv/installed
	$(BIN)/evalcore serve $(ARGS)

test: .venv/installed-dev
	$(BIN)/python -m pytest -n 2 --dist worksteal $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/python -m evalcore.scorers.reference > docs/metric-types.md

.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 11) and 'Evalcore needs Python 3.11 or newer.')"
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -r requirements.txt -e .
	$(BIN)/python -c "open('$@', 'w')"

.venv/installed-dev: .venv/installed requirements-dev.txt requirements-team.txt
	$(BIN)/python -m pip install -r requirements-dev.txt
	$(BIN)/python -c "open('$@', 'w')"
