# `make install GPU=1` puts faiss-gpu in the place of faiss-cpu. Torch finds a GPU either way.
PYTHON ?= $(shell for p in python3 python3.11 python3.12 python3.13; do \
	$$p -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$p && break; done)
BIN := .venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check

.PHONY: install demo test test-cluster test-conda bench bench-scale lint

install: .venv/installed $(if $(GPU),.venv/gpu,$(wildcard .venv/gpu))
	@$(BIN)/python -m lstm_ls.scoring.java

.venv/installed: pyproject.toml envs/constraints.txt
	@test -n "$(PYTHON)" || { echo "lstm-ls needs Python 3.11 or newer. Name it: make PYTHON=/path/to/python"; exit 1; }
	$(PYTHON) -m venv .venv
	$(PIP) install --constraint envs/constraints.txt --editable '.[dev]'
	touch $@

# Once made, this is kept up: installing the package brings faiss-cpu back.
.venv/gpu: .venv/installed
	$(PIP) uninstall --yes faiss-cpu faiss-gpu
	$(PIP) install --constraint envs/constraints.txt faiss-gpu
	touch $@

# Without Java, the demo leaves METEOR out.
demo: install
	$(BIN)/lstm-ls run results/demo/metrics.json results/demo/report.html \
		 --set experiment=demo --set score.meteor=$$($(BIN)/python -c \
		'from lstm_ls.scoring.java import find_java; find_java()' 2>/dev/null && echo true || echo false)

test: install
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

# Starts a Slurm on loopback, so it needs root.
test-cluster: install
	$(BIN)/python -m pytest -m slurm tests/workflow/slurm

# Builds envs/cpu.yaml, so it needs conda on PATH.
test-conda: install
	$(BIN)/python -m pytest -m conda tests/workflow/test_conda.py

# See docs/benchmarks.md. The decoding row leaves out a library that does not install or load.
bench: install
	-$(PIP) install --quiet --no-deps decord
	-$(PIP) install --quiet --no-deps torchcodec
	$(BIN)/python -m benchmarks $(ROWS) $(if $(MSVD),--msvd "$(MSVD)") $(if $(CLIPS),--clips "$(CLIPS)") $(ARGS)

bench-scale: install
	$(BIN)/python -m benchmarks.scale

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports
	$(BIN)/mypy
