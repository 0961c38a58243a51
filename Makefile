PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test test-long lint reproduce benchmarks check-cuda check-gpu

run: .venv/installed
	$(BIN)/bayesind run configs/quickstart.toml

test: .venv/installed
	$(BIN)/pytest -n 2 --dist loadfile

test-long: .venv/installed
	$(BIN)/pytest -n 2 -m long

lint: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

reproduce: .venv/installed
	$(BIN)/python experiments/reproduce.py

benchmarks: .venv/installed
	$(BIN)/python -m pip install --quiet --editable ".[benchmarks]"
	$(BIN)/python -m benchmarks

# Needs no GPU: every kernel that the tests run is also lowered for CUDA.
check-cuda: .venv/installed
	$(BIN)/python -m pytest -p tests.lower_for_cuda -m "" -n 2 --dist loadfile

check-gpu: .venv/installed
	$(BIN)/python -m pip install --quiet --editable ".[cuda]"
	$(BIN)/python -c "import jax; print(jax.devices('gpu'))"
	XLA_PYTHON_CLIENT_PREALLOCATE=false $(BIN)/pytest -m ""
	$(BIN)/python -m benchmarks devices.gpu
	$(BIN)/bayesind profile full --device gpu --out runs/full-gpu

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@
