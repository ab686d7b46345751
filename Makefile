BIN := .venv/bin

.PHONY: demo test bench faults fuzz lint check-console format install

demo: install
	$(BIN)/stepwell demo $(if $(filter-out 0,$(EXIT)),--exit)

test: WANTED := chromium pgbouncer
test: install
	@$(MAKE) --no-print-directory --jobs 2 --old-file install lint check-console
	$(BIN)/pytest --numprocesses 4 --dist loadgroup --no-loadscope-reorder --durations 15 $(ARGS)

bench: install
	$(BIN)/python -m benchmarks $(ARGS)

faults: install
	$(BIN)/python -m tests.faults $(ARGS)

fuzz: install
	$(BIN)/python -m tests.faults.fuzzing $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

check-console: install
	$(BIN)/python scripts/console.py check

format: install
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

install:
	@scripts/install $(WANTED)
