PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test benchmark

install: .venv/installed
	@$(BIN)/python -m newsalpha.core.java

demo: install
	@$(BIN)/newsalpha synth out/demo >/dev/null
	@$(BIN)/newsalpha run out/demo/study.yaml --out out/demo

test: install .venv/installed-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest

benchmark: install .venv/installed-for-tests
	$(BIN)/python -m tests.benchmarks.ingest
	$(BIN)/python -m tests.benchmarks.features
	$(BIN)/python -m tests.benchmarks.networks

.venv/installed: pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.txt --editable .
	@touch $@

.venv/installed-for-tests: .venv/installed
	$(BIN)/pip install --quiet --constraint requirements.txt --editable '.[test]'
	@touch $@
