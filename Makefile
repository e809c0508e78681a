PYTHON ?= python3
FILE ?= examples/jobs.jsonl
BIN := .venv/bin

.PHONY: run test quick lint chaos bench

# Exit code 1 only says that some rows were rejected or mismatched, and the outcomes show which.
run: .venv/.has-http
	@$(BIN)/dartcrane score "$(FILE)" || [ $$? -eq 1 ]

# More processes than cores, since the tests of failure mostly wait.
test: .venv/.has-test
	$(BIN)/pytest -n 5 --dist loadgroup $(ARGS)

quick: .venv/.has-test
	$(BIN)/pytest -n 2 -m "not servers" tests/scoring tests/output tests/test_games.py tests/test_bad_rows.py $(ARGS)

lint: .venv/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/python -m tests.lint_lua

chaos: .venv/.has-test
	$(BIN)/python -m tests.chaos $(ARGS)

bench: .venv/.has-bench
	$(BIN)/python -m benchmarks $(ARGS)

# Installs the project with one of its extras, at the pinned versions.
.venv/.has-%: pyproject.toml constraints.txt
	@echo "Setting up .venv ..." >&2
	@test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e ".[$*]" >&2
	@touch $@
