# Needs Python 3.11 or newer. Choose one with: make PYTHON=python3.12 demo
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo kernels test docs reference lint benchmark promises clean

demo: .venv/installed
	$(BIN)/regretless solve examples/penalty_kicks.csv

kernels: .venv/installed
	$(BIN)/python hatch_build.py

test: .venv/installed-test .venv/installed-test-training kernels
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/installed-lint .venv/installed-test-training
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed-docs
	$(BIN)/mkdocs build

reference: .venv/installed
	$(BIN)/python docs/.site/reference.py

benchmark: .venv/installed-test .venv/installed-test-training
	$(BIN)/pip install --quiet -r benchmarks/requirements.txt
	$(BIN)/python benchmarks/everything.py

promises: .venv/installed-test .venv/installed-test-training
	PYTHONPATH=tests $(BIN)/python -m promises

clean:
	rm -rf .venv build dist src/regretless/_numerics/built

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed. Name one with: make PYTHON=python3.11 ...")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@$(BIN)/python -m compileall -q src
	@touch $@

.venv/installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]'
	@$(BIN)/python -m compileall -q src
	@touch $@ .venv/installed
