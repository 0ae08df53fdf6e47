PYTHON ?= $(if $(filter Windows_NT,$(OS)),python,python3)
SCRIPTS := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
BIN := .venv/$(SCRIPTS)
# uv finds or downloads the Python that .python-version names. Where it is missing, the clone gets its own.
OWN_UV := $(if $(shell uv --version 2>&1 | grep "^uv [0-9]"),,.uv/installed)
UV := $(if $(OWN_UV),.uv/$(SCRIPTS)/uv,uv)

# uv compiles nothing ahead, so without this every start would compile the libraries again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo serve test lint docs

demo: .venv/installed
	$(BIN)/evalcore demo $(ARGS)

serve: .venv/installed
	$(BIN)/evalcore serve $(ARGS)

test: .venv/installed-dev
	$(BIN)/python -m pytest -n 3 --dist worksteal $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/python -m evalcore.scorers.reference > docs/metric-types.md

# From the folder above, as in this one pyenv would insist on the version in .python-version.
.uv/installed:
	cd .. && $(PYTHON) -m venv "$(CURDIR)/.uv"
	.uv/$(SCRIPTS)/python -m pip install --quiet uv
	touch $@

.venv/pyvenv.cfg: .python-version | $(OWN_UV)
	$(UV) venv --clear .venv

.venv/installed: .venv/pyvenv.cfg requirements.txt pyproject.toml | $(OWN_UV)
	$(UV) pip install --python .venv -r requirements.txt -e .
	touch $@

.venv/installed-dev: .venv/installed requirements-dev.txt requirements-team.txt | $(OWN_UV)
	$(UV) pip install --python .venv -r requirements-dev.txt
	touch $@
