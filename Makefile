# `make PYTHON=/path/to/python` names the Python to install with. By default it is one on the PATH that is supported.
BIN := .venv/bin

.PHONY: install demo test test-slow benchmark

install: .venv/installed
	@$(BIN)/python -m newsalpha.core.java

demo: install
	@$(BIN)/newsalpha synth out/demo >/dev/null
	@$(BIN)/newsalpha run out/demo/study.yaml --out out/demo

test: install .venv/installed-for-tests
	@command -v chromium >/dev/null || [ $$(id -u) != 0 ] || ! command -v apt-get >/dev/null \
		|| (apt-get update -qq && apt-get install -qq --yes --no-install-recommends chromium >/dev/null)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-logo
	$(BIN)/mypy
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

test-slow: install .venv/installed-for-tests .venv/tools/installed .venv/tools/hadoop/installed .venv/tools/llama/installed
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile tests/slow/test_*.py

benchmark: install .venv/installed-for-tests
	$(BIN)/python -m tests.benchmarks.pipeline
	$(BIN)/python -m tests.benchmarks.ingest
	$(BIN)/python -m tests.benchmarks.features
	$(BIN)/python -m tests.benchmarks.networks
	$(BIN)/python -m tests.benchmarks.sweep
	$(BIN)/python -m tests.benchmarks.intraday
	$(BIN)/python -m tests.benchmarks.reuters
	$(BIN)/python -m tests.benchmarks.tagging

.venv/installed: pyproject.toml requirements.txt
	@python=$$(deploy/find-python.sh "$(PYTHON)") && "$$python" -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.txt --editable .
	@touch $@

.venv/installed-for-tests: .venv/installed
	@$(BIN)/python -c 'import sys; sys.version_info < (3, 14) or sys.exit("The tests need Python 3.13 or earlier.")'
	$(BIN)/pip install --quiet --constraint requirements.txt --editable '.[test]'
	@touch $@

# Airflow has an environment of its own, since its Spark provider brings another pyspark.
.venv/tools/installed: deploy/requirements-airflow.txt | .venv/installed-for-tests
	$(BIN)/python -m tests.slow.helpers seaweedfs
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/tools/airflow
	$(BIN)/uv pip install --quiet --python .venv/tools/airflow --requirement $<
	@touch $@

.venv/tools/llama/installed: | install .venv/installed-for-tests
	$(BIN)/python -m tests.slow.helpers llama
	@touch $@

.venv/tools/hadoop/installed: requirements.txt | install .venv/installed-for-tests
	$(BIN)/python -m tests.slow.helpers hadoop
	@touch $@
