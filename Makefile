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

benchmark: .venv/.benchmarks .venv/.crawl4ai
	$(BIN)/python benchmarks/cpu.py $(if $(PAGES),--pages "$(PAGES)")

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

# Apart from ours, so that its many dependencies choose no version for us.
.venv/.crawl4ai: | $(BIN)/python
	$(PYTHON) -m venv .venv/crawl4ai
	.venv/crawl4ai/bin/pip install -qq 'crawl4ai>=0.9.5,<0.10'
	touch $@

.build/scrapy_forager:
	mkdir -p .build
	ln -sfn .. $@
