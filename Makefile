# Any current Python. It only runs the installer: .venv gets its own.
PYTHON ?= python3
CORES ?= all
# Targets and options for Snakemake, as in: make ARGS='table1 --config preset=full'
ARGS ?= all prediction
# `make BRIEF=` lists every job on the screen too.
BRIEF ?= 1
# What `make published` regenerates, the quickest first. Each has its settings in profiles/parts.
PARTS ?= similarity patients gene_sets taxonomies graph2gauss heads prediction paper recipes
# More options for it, as in: MORE='--config data=my/copies'
MORE ?=

BIN := .venv/bin
BOOTSTRAP := build/bootstrap
INSTALL_LOG := build/install.log
INSTALLED := .venv/conda-meta/.installed
READY := .venv/.ready
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: all install setup test lint test-install test-benchmarks test-conda test-slurm test-gpu bench docs published
.NOTPARALLEL:

# The preset, unless config.yaml or ARGS names one.
all: export GGN_PRESET = quick
all: $(READY)
	PYTHONPATH=profiles/brief$(PYTHONPATH:%=:%) $(BIN)/snakemake --cores $(CORES) $(ARGS) $(if $(BRIEF),--logger brief)

install: $(INSTALLED)

# Also compiles the kernels.
setup: $(READY)

$(READY): $(INSTALLED)
	@$(BIN)/python envs/compile.py
	@touch $@

# PYTHON starts outside the checkout, where pyenv does not insist on that of .python-version.
$(INSTALLED): pyproject.toml envs/ggn.yaml
	@echo 'Installing into .venv, which takes a few minutes. The log is $(INSTALL_LOG).'
	@cd / && $(PYTHON) -m venv --clear '$(CURDIR)/$(BOOTSTRAP)'
	@{ $(BOOTSTRAP)/bin/python -m pip install 'py-rattler~=0.30.2' pyyaml 'uv~=0.14.1' \
		&& $(BOOTSTRAP)/bin/python envs/install.py; } > $(INSTALL_LOG) 2>&1 \
		|| { tail -n 40 $(INSTALL_LOG); exit 1; }
	@touch $@

# Memory that is kept for reuse saves page faults.
test: export MALLOC_MMAP_MAX_ = 0
test: export MALLOC_TRIM_THRESHOLD_ = 1000000000
test: $(READY)
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	$(BIN)/snakefmt --check Snakefile rules
	$(BIN)/snakemake --lint

test-install test-benchmarks test-conda test-slurm: test-%: $(READY)
	$(BIN)/pytest -m $*

test-gpu: $(READY)
	@$(BIN)/python -c 'import sys, ggn.core.devices as m; sys.exit(m.find_gpu_error())'
	$(BIN)/pytest --numprocesses 4 -m cuda
	$(BIN)/python benchmarks/gpu.py

bench: $(READY)
	$(BIN)/python benchmarks/speed.py

published: $(PARTS:%=published-%)

published-%: TARGETS = $*
published-paper: TARGETS = all
published-prediction: TARGETS = prediction signals
published-similarity: TARGETS = genes summaries

published-%: profiles/parts/%.yaml $(READY)
	$(MAKE) all ARGS='$(TARGETS) provenance --configfile profiles/publication.yaml $< $(MORE)'
	$(BIN)/python scripts/publish.py --part $*
	cp results/published/tables/prediction.tsv ggn/benchmark/report/data

docs: $(INSTALLED)
	@rm -rf build/pages && mkdir -p build/pages
	@tar -cf - *.md LICENSE CITATION.cff benchmarks/README.md docs results/published ggn/ontology/data/README.md \
		ggn/apps/annotations/data/README.md \
		ggn/apps/diagnosis/benchmark/data/README.md | tar -xf - -C build/pages
	$(BIN)/mkdocs build --strict --config-file docs/mkdocs.yml
