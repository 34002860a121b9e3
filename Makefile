PYTHON ?= python3
BIN := .venv/bin
RUN := runs/demo-$(shell date +%Y%m%d-%H%M%S)
INTEGRATIONS ?= .venv-integrations
LOWEST ?= .venv-lowest
BASELINES := random greedy forgetful counter closer

.PHONY: docs leaderboard demo test quick-tests test-slow test-browsers test-integrations test-lowest lint install

demo: .venv/.train
	$(BIN)/authors train configs/demo.toml --out $(RUN)
	$(BIN)/authors eval $(RUN)/final.safetensors $(addprefix --against ,$(BASELINES))

docs: .venv/.docs
	$(BIN)/python -m mkdocs build

# DEMO_RUNS are the folders of `authors train demo` with the seeds 0, 1 and 2.
leaderboard: .venv/.train
	$(BIN)/python benchmarks/leaderboard.py docs/leaderboard.md --demo $(DEMO_RUNS)

# mypy uses one core, so the tests start beside it.
test: install
	$(MAKE) --no-print-directory -j 2 lint quick-tests

quick-tests: install
	$(BIN)/pytest -n 2

test-slow: install
	$(BIN)/pytest -m "slow and not browsers"

# WebKitGTK has no headless mode, so it gets a virtual screen.
test-browsers: install
	xvfb-run --auto-servernum $(BIN)/pytest -m browsers tests/play/test_other_browsers.py

test-integrations: $(INTEGRATIONS)/.installed
	$(INTEGRATIONS)/bin/pytest -m "" tests/integrations

# Two versions of Numba would overwrite each other's compiled kernels.
test-lowest: $(LOWEST)/.installed
	AUTHORS_CACHE_DIR=$(abspath $(LOWEST))/kernels $(LOWEST)/bin/pytest -n 2

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-logo
	$(BIN)/mypy

install: .venv/.dev

$(BIN)/python:
	$(PYTHON) -m venv .venv

# One stamp for each extra: `make demo` does not wait for the test tools.
# pip byte-compiles on one core, compileall on all. Like pip, we pass over files written for another Python.
.venv/.%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable ".[$*]"
	$(BIN)/python -W ignore -m compileall -qq -j 0 -x '/tests/' .venv/lib authors_env training || true
	touch $@

# RLlib pins an older Gymnasium, so it gets a venv of its own.
$(INTEGRATIONS)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --constraint constraints.txt --editable ".[train,llm]" \
		pytest "ray[rllib]>=2.61" "tianshou>=2.1" "torchrl>=0.15" "transformers[serving]>=5.27"
	touch $@

# Minari needs NumPy 2, which is above our floor, so `datasets` stays out.
$(LOWEST)/.installed: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python tests/install/lowest_versions.py > $(@D)/floors.txt
	$(@D)/bin/python -m pip install --quiet --constraint $(@D)/floors.txt --editable ".[train,play,bench,export,llm,textarena]" \
		axe-playwright-python build "moviepy>=2" playwright pytest pytest-xdist
	touch $@
