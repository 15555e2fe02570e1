PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint compare compare-forecasts faults bench docs docs-check picture manifests manifests-check requirements image-steps install-check

demo: .venv/.runtime
	@$(BIN)/pendingbot demo

test: .venv/.dev
	$(BIN)/pytest -n 4 $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

compare: .venv/.dev
	$(BIN)/python -m tests.comparison $(ARGS)

compare-forecasts: .venv/.dev
	$(BIN)/python -m tests.comparison.forecasts $(ARGS)

faults: .venv/.dev
	$(BIN)/python -m tests.faults $(ARGS)

bench: .venv/.dev
	$(BIN)/python -m bench $(ARGS)

docs: .venv/.dev
	$(BIN)/python -m tools.causes_doc

docs-check: .venv/.dev
	$(BIN)/python -m tools.causes_doc --check

picture: .venv/.dev
	$(BIN)/python -m tools.picture

manifests: .venv/.dev
	$(BIN)/python -m tests.deploy.manifests

manifests-check: .venv/.dev
	$(BIN)/python -m tests.deploy.manifests --check

# Keeps the pins that still fit; ARGS=--upgrade moves them all.
PIN := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --generate-hashes --no-header --no-annotate
requirements: | $(BIN)/pip
	$(BIN)/pip install --quiet uv
	$(PIN) $(ARGS) pyproject.toml -o deploy/requirements.txt
	echo hatchling | $(PIN) $(ARGS) - -o deploy/build-requirements.txt

image-steps: .venv/.runtime
	$(BIN)/python -m tests.deploy.image_steps

install-check: .venv/.runtime
	bash .ci/install-check

$(BIN)/pip:
	$(PYTHON) -m venv .venv

# Compiling all of the Kubernetes client would take longer than installing it.
.venv/.runtime: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile --editable .
	@touch $@

.venv/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile --editable '.[dev]'
	@touch $@ .venv/.runtime
