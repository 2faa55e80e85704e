# Each target sets up .venv on first use, and again when what it is built from changes.
#   make plan ARGS="matmul --m 4k --n 4k --k 4k --chip 910b"

PYTHON ?= python3
ARGS ?= flash-attn --seq 32768 --chip 910b
BENCHMARKS ?= peers speed checking projects project_tuning tuning hosts triton_kernels models

VENV := .venv
PEER := .venv-peer
BIN := $(VENV)/bin
BUILT_FROM := pyproject.toml setup.py $(wildcard tiler/sim/cpp/*)
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --editable
# Without bytecode, each command that a test starts compiles tiler again. The workers fill the cores,
# so NumPy gets no threads. Each works through whole files, which share builds, then helps the others.
PYTEST := PYTHONDONTWRITEBYTECODE= OPENBLAS_NUM_THREADS=1 \
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

.PHONY: plan test quick lint bench

plan: $(VENV)/.installed
	@$(BIN)/tiler plan $(ARGS)

test: $(VENV)/.installed-dev
	$(PYTEST)

# One case of each test, with no compiler, browser or database. tests/quick.py has the rule.
quick: $(VENV)/.installed-dev
	$(PYTEST) --quick -q -rfE

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	find tiler -name '*.h' -o -name '*.cpp' | xargs $(BIN)/clang-format --dry-run --Werror

# pip compiles what it installs, but not an editable checkout.
bench: $(VENV)/.installed $(if $(filter peers,$(BENCHMARKS)),$(PEER)/.installed)
	@$(BIN)/python -m compileall -q tiler ops
	@status=0; for name in $(BENCHMARKS); do $(BIN)/python benchmarks/$$name.py || status=1; done; exit $$status

# pip comes last in a new environment, so one that failed halfway is made again.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 10) or sys.exit("tiler needs Python 3.10 or newer. Name one: make PYTHON=python3.12")'
	@$(PYTHON) -m venv $(VENV)

# Progress goes to standard error, so that the output of `make plan` can be piped.
$(VENV)/.installed: $(BUILT_FROM) | $(BIN)/pip
	@echo "Installing tiler into $(VENV) ..." >&2
	@$(INSTALL) . >&2
	@touch $@

$(VENV)/.installed-dev: $(BUILT_FROM) | $(BIN)/pip
	@echo "Installing tiler and its development tools into $(VENV) ..." >&2
	@$(INSTALL) '.[dev,triton]' >&2
	@touch $(VENV)/.installed $@

# msopmodeling pins its own NumPy and SciPy, so it stays out of tiler's environment.
$(PEER)/.installed:
	@echo "Installing msopmodeling into $(PEER) ..." >&2
	@$(PYTHON) -m venv $(PEER)
	@$(PEER)/bin/python -m pip install --quiet --disable-pip-version-check msopmodeling==1.0.9 >&2
	@touch $@
