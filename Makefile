# `make demo` and `make test` set up all that they need.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/installed
export PYTHON

.PHONY: test test-optional test-asan vendors demo bench docs lint shaders setup system device clean

# On lavapipe, most of the time goes to compiling pipelines that run once, so LLVM need not optimize them.
test: device
	GALLIVM_PERF=nopt $(BIN)/pytest -n auto --maxprocesses 8 -m 'not slow' $(ARGS)

# Installs PyTorch, and downloads published models.
test-optional: device
	$(BIN)/python -m pip install --quiet --editable '.[test-optional]'
	$(BIN)/pytest tests/optional $(ARGS)

# The runtime's tests, on a second build of the native module. Python and the drivers leak by design.
ASAN := build/asan
test-asan: | system
	$(PYTHON) -m venv $(ASAN)
	CXXFLAGS=-fsanitize=address $(ASAN)/bin/python -m pip install --quiet --no-compile hypothesis pytest \
		--editable . -Cbuild-dir=$(ASAN)/native -Ccmake.build-type=Debug -Cinstall.strip=false
	LD_PRELOAD="$$($(CXX) -print-file-name=libasan.so) $$($(CXX) -print-file-name=libstdc++.so)" \
		ASAN_OPTIONS=detect_leaks=0:protect_shadow_gap=0:quarantine_size_mb=16 \
		$(ASAN)/bin/pytest --capture=sys tests/runtime $(ARGS)

# Compiles the kernels for other makers' GPUs, with none at hand. ARGS names parts or targets.
vendors: setup
	$(BIN)/python -m tools.vendors $(ARGS)

demo: device
	$(BIN)/python examples/demo.py $(if $(IMAGE),"$(IMAGE)")

bench: device
	$(BIN)/python -m bench $(ARGS)

# The variable hides the theme's notice about its successor, which says nothing of these pages.
docs: setup
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

shaders:
	@$(PYTHON) tools/build_shaders.py

# Many tests start a Python, which takes a second longer if it has no bytecode and may not write any.
setup: $(INSTALLED)
	@$(BIN)/python tools/build_shaders.py
	@$(BIN)/python -m compileall -q vkops

system:
	@tools/system-packages.sh

$(INSTALLED): pyproject.toml $(wildcard vkops/_runtime/native/*) | system
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("vkops needs Python 3.11 or later; name one with make PYTHON=...")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	@touch $@

device: setup
	@$(BIN)/python -c 'import vkops; d = vkops.default_device(); print("Running on", d.name + ".", \
		"No GPU is in use: this is a CPU driver (lavapipe), so timings mean little." * (d.kind == "cpu"))'

clean:
	rm -rf $(VENV) spirv build dist bench/results
