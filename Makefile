# Needs only Python 3.11+ and make. Each target sets up what it uses in .venv.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: demo test lint docs bench pins

# CORPUS reaches the shell as a variable, so its text is never read as a command.
demo: export DEMO_CORPUS := $(value CORPUS)
demo: .venv/.installed
	rm -rf .venv/demo.covec
	$(BIN)/covec demo --store .venv/demo.covec $${DEMO_CORPUS:+"$$DEMO_CORPUS"}

test: lint .venv/.installed-oldest
	$(BIN)/pytest -n 2 --dist worksteal -rfEs

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Rewrites the command reference from the commands' help.
docs: .venv/.installed
	$(BIN)/python docs/generate_commands.py

# Installs the peers that benchmarks/ runs. fastText needs a C++ compiler.
bench: .venv/.installed
	$(INSTALL) -e '.[bench,s3]'

# Pins every dependency at its newest release.
pins: | $(BIN)/python
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 --upgrade \
		--no-header --no-annotate --quiet -o constraints.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit("covec needs Python 3.11 or later; set PYTHON=..." if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e .
	touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e '.[dev]'
	touch $@ .venv/.installed

# The client's oldest libraries. A later Python has no builds of them, and their tests then skip.
.venv/.installed-oldest: service/client/oldest.txt | $(BIN)/python
	rm -rf .venv/oldest
	! $(BIN)/python -c 'import sys; sys.exit(sys.version_info >= (3, 12))' || \
		$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-deps --target .venv/oldest -r $<
	touch $@
