PYTHON ?= python3
BIN := .venv/bin
RUN := runs/demo-$(shell date +%Y%m%d-%H%M%S)
BASELINES := random greedy forgetful counter closer

.PHONY: leaderboard demo test test-slow lint install

demo: .venv/.train
	$(BIN)/authors train configs/quick.toml --out $(RUN)
	$(BIN)/authors eval $(RUN)/final.safetensors $(addprefix --against ,$(BASELINES))

leaderboard: .venv/.train
	$(BIN)/python -m authors_env.arena.leaderboard docs/leaderboard.md

test: lint
	$(BIN)/pytest -n 2

test-slow: install
	$(BIN)/pytest -m slow

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

install: .venv/.dev

$(BIN)/python:
	$(PYTHON) -m venv .venv

# One stamp for each extra: `make demo` does not wait for the test tools.
.venv/.%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[$*]"
	touch $@
