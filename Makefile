PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
# Without --python, the chapters would run in .venv even when VENV names another environment.
GEOMCLI = $(BIN)/geomcli --python $(VENV)

.PHONY: reproduce verify audit test coverage mutants fuzz lint figures docs bench ports

reproduce: $(VENV)/.with-figures
	$(GEOMCLI) update --all

verify: $(VENV)/.with-base
	$(GEOMCLI) verify --all

audit: $(VENV)/.with-base
	$(GEOMCLI) audit --all

test: $(VENV)/.with-test
	$(BIN)/pytest -q -n auto

coverage: $(VENV)/.with-test
	$(BIN)/coverage erase
	$(BIN)/coverage run -m pytest -q -n auto
	$(BIN)/coverage combine --quiet
	$(BIN)/coverage report

# MUTANTS="--count 500 prose/" tries more of some files.
mutants: $(VENV)/.with-test
	$(BIN)/python tests/mutate.py $(MUTANTS)

fuzz: $(VENV)/.with-test
	FUZZ_SECONDS=600 $(BIN)/pytest -q -rP -n auto tests/unit/test_fuzz.py tests/unit/test_bash_syntax.py

lint: $(VENV)/.with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

figures: $(VENV)/.with-figures
	$(GEOMCLI) update --all --redraw

docs: $(VENV)/.with-base
	$(GEOMCLI) --book docs update --all

# geomcli is installed as a user would have it, beside its peers. CASES="notebooks Start-up" runs only some.
bench:
	test -d .venv-bench || $(PYTHON) -m venv .venv-bench
	.venv-bench/bin/pip install --quiet '.[bench]'
	.venv-bench/bin/python bench/bench.py $(CASES)

ports: $(VENV)/.with-base
	VENV=$(VENV) bash .ci/ports

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

# Each target installs only the extra that it needs. Chapters write no bytecode, so it is made here.
$(VENV)/.with-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.$(if $(filter base,$*),,[$*])'
	$(BIN)/python -m compileall -q geomcli
	touch $@
