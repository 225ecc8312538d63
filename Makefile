PYTHON ?= python3
BIN := .venv/bin
# Keeps Scrapy's cookie middleware from downloading the public suffix list.
export TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS :=

.PHONY: demo test lint benchmark programs

demo: .venv/.base
	$(BIN)/scrapy forager demo

test:
	@$(MAKE) --no-print-directory -j 2 lint programs
	$(BIN)/pytest -n 4 --dist worksteal

lint: .venv/.dev .build/scrapy_forager
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=.build $(BIN)/lint-imports

benchmark: .venv/.benchmarks
	$(BIN)/python benchmarks/cpu.py

programs:
	@bash .ci/install-programs

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.base: setup.cfg | $(BIN)/python
	$(BIN)/pip install -qq --editable .
	touch $@

.venv/.dev: setup.cfg | $(BIN)/python
	$(BIN)/pip install -qq --editable '.[dev]'
	touch $@ .venv/.base

.venv/.benchmarks: setup.cfg | $(BIN)/python
	$(BIN)/pip install -qq --editable '.[benchmarks]'
	touch $@ .venv/.base

.build/scrapy_forager:
	mkdir -p .build
	ln -sfn .. $@
