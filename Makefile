# Each target builds the environment that it needs in .venv, with nothing but Python 3.15+.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo lab test test-oldest lint docs bench clean

demo: $(VENV)/.has-core
	$(BIN)/hebbkit map --example wine --out build/demo --overwrite

lab: $(VENV)/.has-lab
	$(BIN)/hebbkit lab $(ARGS)

test: $(VENV)/.has-test
	$(BIN)/python -m pytest $(ARGS)

# The same, with each dependency at the lowest version that pyproject.toml allows.
test-oldest:
	mkdir -p build
	grep -oE '[A-Za-z0-9-]+(\[[a-z,]+\])?>=[0-9.]+' pyproject.toml | sed -E 's/\[.*\]//; s/>=/==/' > build/oldest.txt
	PIP_CONSTRAINT=$(CURDIR)/build/oldest.txt $(MAKE) test VENV=build/oldest

docs: $(VENV)/.has-docs
	$(BIN)/zensical build --strict --clean

lint: $(VENV)/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# These two variables pin OpenBLAS to slow kernels, which would flatter hebbkit.
bench: $(VENV)/.has-bench $(if $(filter quality,$(or $(ARGS),quality)),build/genie/.has-genie)
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m benchmarks $(ARGS)

# This peer of the quality suite has no build for Python 3.15.
build/genie/.has-genie:
	python3.14 -m venv build/genie
	build/genie/bin/python -m pip install --quiet genieclust
	touch $@

clean:
	rm -rf $(VENV) build dist

$(BIN)/pip:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15) and "hebbkit needs Python 3.15+")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-core: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@
