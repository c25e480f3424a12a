# `make install GPU=1` and `make install TORCH=cpu` choose other builds: see docs/install.md.
# The range is that of pyproject.toml.
SUITS := import sys; v = sys.version_info[:3]; sys.exit(not (3, 11) <= v < (3, 15) or v == (3, 14, 1))
PYTHON ?= $(shell for p in python3 python3.11 python3.12 python3.13 python3.14; do \
	$$p -c '$(SUITS)' 2>/dev/null && echo $$p && break; done)
# Only from the command line: many shells have a TORCH that means something else.
TORCH :=
BIN := .venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check

.PHONY: install demo test test-quick test-demo test-server test-cluster test-sge test-conda test-gpu bench bench-scale lint $(if $(TORCH),.venv/installed)

install: .venv/installed
	@$(BIN)/python -m lstm_ls.scoring.java

# GPU=1 is remembered, since installing the package brings faiss-cpu back.
.venv/installed: pyproject.toml envs/constraints.txt $(if $(GPU),.venv/gpu)
	@$(or $(PYTHON),false) -c '$(SUITS)' || \
		{ echo "lstm-ls needs Python 3.11 to 3.14, but not 3.14.1. Name it: make PYTHON=/path/to/python"; exit 1; }
	$(PYTHON) -m venv .venv
	$(BIN)/python envs/install.py --editable --extras dev $(if $(TORCH),--torch $(TORCH)) $$(test -e .venv/gpu && echo --gpu)
	touch $@

.venv/gpu:
	mkdir -p .venv && touch $@

# Without Java, the demo leaves METEOR out.
demo: install
	$(BIN)/lstm-ls run results/demo/metrics.json results/demo/report.html \
		 --set experiment=demo --set score.meteor=$$($(BIN)/python -c \
		'from lstm_ls.scoring.java import find_java; find_java()' 2>/dev/null && echo true || echo false)

test: install
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

test-quick: install
	$(BIN)/python -m pytest -m quick --numprocesses auto --maxprocesses 4 --dist loadfile

test-demo: install
	$(BIN)/python -m pytest -m demo tests/workflow/test_demo.py

# Starts `transformers serve` on loopback, with a model of 2 GB that it downloads.
test-server: install
	$(BIN)/python -m pytest -m server tests/captioning/test_real_server.py

# Starts a Slurm on loopback, so it needs root.
test-cluster: install
	$(BIN)/python -m pytest -m slurm tests/workflow/slurm

# Starts a Grid Engine, which listens at every address, and so gets a network of its own. It needs root.
test-sge: install
	$(BIN)/python -m pytest -m sge tests/workflow/sge

# The CUDA paths' tests and benchmarks. Without `make install`: python3 -m benchmarks.gpu
test-gpu: install
	$(BIN)/python -m benchmarks.gpu $(if $(MSVD),--msvd "$(MSVD)")

# Builds envs/cpu.yaml, so it needs conda on PATH.
test-conda: install
	$(BIN)/python -m pytest -m conda tests/workflow/test_conda.py

# See docs/results.md#speed. The decoding row leaves out a library that does not install or load.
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
