PYTHON ?= python3
VENV ?= .venv
PEERS ?= .venv-peers

.PHONY: demo test install lint benchmark gpu-check results record

demo: install
ifdef MODEL
	$(VENV)/bin/introcheck audit $(MODEL) --only steering --only biofeedback --budget quick
else
	$(VENV)/bin/introcheck demo
endif

test: install
	OMP_NUM_THREADS=1 $(VENV)/bin/pytest -q --numprocesses auto --maxprocesses 4 --dist loadfile

lint: install
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports --no-cache --no-logo

results: install
	$(VENV)/bin/python benchmarks/results.py

record: install
	@test -n "$(DATA)" || { echo "Give the folder of the published tables: make record DATA=FOLDER" >&2; exit 2; }
	$(VENV)/bin/python benchmarks/record.py "$(DATA)"

benchmark: install $(PEERS)/.installed
	$(VENV)/bin/python benchmarks/sweep.py --peers $(PEERS)/bin/python
	$(VENV)/bin/python benchmarks/belief.py

# Installs nothing, so that a GPU machine keeps its own torch. Without a $(VENV) it uses $(PYTHON).
gpu-check:
	HF_HUB_OFFLINE=1 PYTHONPATH=src $(if $(wildcard $(VENV)/.installed),$(VENV)/bin/python,$(PYTHON)) benchmarks/gpu_check.py

# steering-vectors asks for an older transformers, but runs on this one.
$(PEERS)/.installed: constraints.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/pip install --quiet --constraint constraints.txt nnsight==0.8.1 scikit-learn
	$(PEERS)/bin/pip install --quiet --no-deps steering-vectors==0.12.2
	touch $@

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	$(VENV)/bin/pip install --quiet --constraint constraints.txt --no-deps trl  # the tests read its chat templates
	touch $@
