PYTHON ?= python3
VENV ?= .venv
MODEL ?= HuggingFaceTB/SmolLM2-135M-Instruct

.PHONY: demo test install lint

demo: install
	$(VENV)/bin/introcheck audit $(MODEL) --only steering --only biofeedback --budget quick

test: install
	OMP_NUM_THREADS=1 $(VENV)/bin/pytest -q --numprocesses auto --maxprocesses 4 --dist loadfile

lint: install
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
