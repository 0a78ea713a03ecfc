# The front door. Every target installs what it needs first; docs/internals/development.md says what each one does.

.PHONY: build setup test test-more test-all fuzz soak interface demo lint bench packages release sanitizers threads
.PHONY: aarch64 test-aarch64 test-all-aarch64 arm-loops portable program wheel wheel-x86_64 wheel-aarch64 link-macos
.NOTPARALLEL:

JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
FUZZ_SECONDS ?= 600
PYTHON := .venv/bin/python
SANITIZED_SUITES := compiler/backends camera

# `make test` leaves these to `make test-more`: they take long, or need another build, an emulated GPU or a cluster.
LATER_CTESTS := '^backends_on_'
LATER_PYTESTS := $(patsubst %,tests/e2e/%.py,test_fuzzers artifact/test_released_formats python/test_golden \
  tank/test_tank_network $(addprefix compiler/test_,aarch64 amd gpu_models packaged_tools) \
  $(addprefix openpilot/test_,dashcams fleet fleet_cluster openpilot replay route_logs routes) \
  $(addprefix runtime/test_,cuda_runtime emulator opencl_runtime soak tinygrad))

# The tools are expanded only when a recipe runs, by which time the packages are there.
ifeq ($(shell uname -s),Darwin)
# Homebrew keeps its LLVM off the path, where the program looks for it too.
BREW := $(shell brew --prefix 2>/dev/null)
export PATH := $(BREW)/opt/llvm/bin:$(PATH)
TOOLS = -DCMAKE_CXX_COMPILER=$(BREW)/opt/llvm/bin/clang++ -DCMAKE_PREFIX_PATH='$(BREW);$(BREW)/opt/opencl-headers'
else
TOOLS = -DCMAKE_CXX_COMPILER=clang++$(shell tools/setup.sh llvm-suffix) -DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=lld
endif
CONFIGURE = cmake --log-level=WARNING $(TOOLS) -DCMAKE_CXX_COMPILER_LAUNCHER=ccache --preset
BUILD = cmake --build --parallel $(JOBS) --preset
CTEST = ctest --parallel $(JOBS) --output-on-failure --no-tests=error --test-dir
PYTEST = $(PYTHON) -m pytest --numprocesses $(JOBS) --maxprocesses 4 --dist loadfile

PORTABLE = CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) CMAKE_CXX_COMPILER_LAUNCHER=ccache CCACHE_COMPILERCHECK=content \
  PYTHONPATH=tools:build-wheel/packages
WHEELS = $(PORTABLE) $(PYTHON) -m portable.wheels $(addprefix --python=,$(WHEEL_PYTHON))

# The cross compiler and its libraries come from apt. docs/internals/development.md says what runs under qemu.
HAS_APT := $(shell command -v apt-get)
CROSS_TESTS ?= $(and $(filter x86_64,$(shell uname -m)),$(HAS_APT))
EMULATED := $(CURDIR)/tools/camber_aarch64.sh

# Clones in other folders share the compiler cache.
export CCACHE_BASEDIR := $(CURDIR)
export CCACHE_NOHASHDIR := 1

build: setup release
	$(BUILD) release --target camber camber_python camber_shared

setup: packages
	@tools/setup.sh python

test: setup release
	$(BUILD) release
	$(CTEST) build --label-exclude slow -E $(LATER_CTESTS)
	$(PYTEST) -m "not slow" $(addprefix --ignore=,$(LATER_PYTESTS))

test-more: setup release sanitizers $(if $(HAS_APT),portable)
	$(BUILD) release
	$(CTEST) build -R $(LATER_CTESTS)
	$(BUILD) sanitizers --target fuzzers $(addsuffix _test,$(notdir $(SANITIZED_SUITES)))
	for suite in $(SANITIZED_SUITES); do $(CTEST) build-sanitizers/tests/unit/$$suite || exit; done
	$(if $(CROSS_TESTS),$(MAKE) test-aarch64)
	$(PYTEST) -m "not slow" $(LATER_PYTESTS)

test-all: setup release sanitizers $(if $(HAS_APT),wheel)
	$(BUILD) release
	$(CTEST) build
	$(BUILD) sanitizers
	$(CTEST) build-sanitizers
	$(if $(CROSS_TESTS),$(MAKE) test-all-aarch64)
	$(PYTEST)

fuzz: build
	@$(CONFIGURE) fuzz >/dev/null
	$(BUILD) fuzz
	CAMBER_FUZZERS=build-fuzz/tests/fuzz CAMBER_FUZZ_SECONDS=$(FUZZ_SECONDS) $(PYTHON) -m pytest -rP tests/e2e/test_fuzzers.py

soak: build threads
	@tools/setup.sh llvm-tools
	$(BUILD) threads
	PYTHONPATH=build/python $(PYTHON) tests/soak/soak.py $(SOAK)

interface: build
	PYTHONPATH=tools $(PYTHON) -m interface --append

# A first build is the quick kind. One that is there already stays as it is.
demo: program
	@test -f build/build.ninja || $(CONFIGURE) $@ >/dev/null
	$(BUILD) $@
	build/camber demo -o build/demo

# clang-tidy needs the headers that the build generates.
lint: build
	$(PYTHON) tools/lint.py --jobs $(JOBS)

bench: build
	@tools/setup.sh peers
	$(BUILD) release --target warp_bench kernel_bench
	PYTHONPATH=build/python $(PYTHON) bench/figures.py
	build/bench/warp_bench
	PYTHONPATH=build/python $(PYTHON) bench/pictures.py
	build/bench/kernel_bench
	PYTHONPATH=build/python $(PYTHON) bench/python_overhead.py
	PYTHONPATH=build/python $(PYTHON) bench/replay_overlap.py
	PYTHONPATH=build/python:tools $(PYTHON) bench/route_logs.py
	PYTHONPATH=tools $(PYTHON) bench/tank_download.py

test-aarch64: build aarch64
	$(BUILD) release --target backends_test
	$(BUILD) aarch64 --target camber camera_test runtime_test
	$(CTEST) build-aarch64 -R 'Warp\.|^Sessions\.'
	CAMBER_TEST_AARCH64=$(EMULATED) $(CTEST) build/tests/unit/compiler/backends -R 'Operations|Dense|\.Depthwise|\.Products|Chains|Int8|RandomProducts'

# qemu does not tell posix_spawn's caller that a program is missing, and its own memory grows with each page that is
# mapped, touched or not. Arm has only the small form of Winograd's algorithm.
test-all-aarch64: build aarch64 wheel-aarch64
	@tools/setup.sh llvm-tools
	$(BUILD) release --target backends_test
	$(BUILD) aarch64
	$(CTEST) build-aarch64 -E 'NamesAMissingProgram|TouchOnlyTheMemory'
	CAMBER_TEST_AARCH64=$(EMULATED) $(CTEST) build/tests/unit/compiler/backends -E 'TheLargeForm|Gpu|cuda|opencl'
	CAMBER_PROGRAM=$(EMULATED) $(PYTEST) $(patsubst %,tests/e2e/compiler/test_%.py,operators operator_sweeps random_graphs models)
	CAMBER_PROGRAM=$(EMULATED) $(PYTEST) tests/e2e/compiler/test_targets.py -k keeps_its_promise

wheel: portable
	$(WHEELS)

wheel-x86_64 wheel-aarch64: wheel-%: portable
	$(WHEELS) --processor=$*

link-macos: portable
	$(PORTABLE) $(PYTHON) -m portable.toolchain --target=macos build-macos/toolchain
	$(PORTABLE) cmake --log-level=WARNING --preset macos >/dev/null
	$(PORTABLE) $(BUILD) macos

arm-loops: build aarch64
	@tools/setup.sh llvm-tools
	$(BUILD) aarch64 --target camber_camera
	$(PYTHON) tools/arm_loops.py

aarch64: packages
	@tools/setup.sh aarch64
	@cmake --log-level=WARNING -DCMAKE_CXX_COMPILER_LAUNCHER=ccache --preset $@ >/dev/null

packages portable program:
	@tools/setup.sh $@

release sanitizers threads: packages
	@$(CONFIGURE) $@ >/dev/null
