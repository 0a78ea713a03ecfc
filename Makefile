# The front door. Every target installs what it needs first; docs/development.md says what each one does.

.PHONY: build setup test test-all fuzz demo lint bench packages release sanitizers
.NOTPARALLEL:

JOBS ?= $(shell nproc)
FUZZ_SECONDS ?= 600
PYTHON := .venv/bin/python
SANITIZED_SUITES := codegen camera

# Expanded only when a recipe runs, by which time the packages are there.
LLVM_SUFFIX = $(shell tools/setup.sh llvm-suffix)
CONFIGURE = cmake --log-level=WARNING -DCMAKE_CXX_COMPILER=clang++$(LLVM_SUFFIX) \
  -DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=lld --preset
BUILD = cmake --build --parallel $(JOBS) --preset
CTEST = ctest --parallel $(JOBS) --output-on-failure --no-tests=error --test-dir
PYTEST = $(PYTHON) -m pytest --numprocesses $(JOBS) --maxprocesses 4 --dist loadfile

# Clones in other folders share the compiler cache.
export CCACHE_BASEDIR := $(CURDIR)
export CCACHE_NOHASHDIR := 1

build: setup release
	$(BUILD) release --target camber camber_python camber_shared

setup: packages
	@tools/setup.sh python

test: setup release sanitizers
	$(BUILD) release
	$(CTEST) build
	$(BUILD) sanitizers --target fuzzers $(SANITIZED_SUITES:%=%_test)
	for suite in $(SANITIZED_SUITES); do $(CTEST) build-sanitizers/tests/unit/$$suite || exit; done
	$(PYTEST) -m "not slow"

test-all: setup release sanitizers
	$(BUILD) release
	$(CTEST) build
	$(BUILD) sanitizers
	$(CTEST) build-sanitizers
	$(PYTEST)

fuzz: build
	@$(CONFIGURE) fuzz >/dev/null
	$(BUILD) fuzz
	CAMBER_FUZZERS=build-fuzz/tests/fuzz CAMBER_FUZZ_SECONDS=$(FUZZ_SECONDS) $(PYTHON) -m pytest -rP tests/e2e/test_fuzzers.py

demo: build
	build/camber demo -o build/demo

# clang-tidy needs the headers that the build generates.
lint: build
	$(PYTHON) tools/lint.py --jobs $(JOBS)

bench: build
	@tools/setup.sh peers
	$(BUILD) release --target warp_bench kernel_bench
	$(PYTHON) bench/peers.py
	build/bench/warp_bench
	build/bench/kernel_bench
	PYTHONPATH=build/python $(PYTHON) bench/python_overhead.py

packages:
	@tools/setup.sh packages

release sanitizers: packages
	@$(CONFIGURE) $@ >/dev/null
