# Each target does its own set-up, in .venv and build/. The machine needs a C compiler, make, and
# Python 3.11 or later.
PYTHON ?= python3
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
# Off by default, since a newer compiler may warn about more.
WERROR ?= OFF

BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
export PIP_DISABLE_PIP_VERSION_CHECK := 1
# Python compiles the few modules that it imports, and pip need not compile them all.
unexport PYTHONDONTWRITEBYTECODE
export CMAKE_BUILD_PARALLEL_LEVEL := $(JOBS)

C_FILES := $(shell find include src tests examples -name '*.[ch]' -o -name '*.inc')
# The C tests that start threads, which also run under ThreadSanitizer.
THREADED := $(basename $(notdir $(shell grep -lE 'pthread_create|parallel_for' tests/c/test_*.c)))

.PHONY: install demo bench test lint format test-c test-threads test-python test-packaging \
  test-random test-silero test-shipping test-races test-paddle bench-gradients bench-loops \
  bench-models bench-transforms bench-paddle clean side-by-side
.PRECIOUS: .venv/has-%

# The package, editable, and the eddy command.
install: .venv/has-build .venv/has-tools
	"$(BIN)/pip" install --quiet --no-build-isolation --no-deps --editable . \
	  --config-settings build-dir=build/python --config-settings cmake.define.EDDY_WERROR=$(WERROR)
	@"$(BIN)/python" -m compileall -q python

demo: install
	"$(BIN)/python" examples/demo.py

bench: install .venv/has-peers
	"$(BIN)/python" benchmarks/compare.py $(ARGS)

# Downloads 220 MB of models.
bench-models: install .venv/has-models
	"$(BIN)/python" benchmarks/models.py $(ARGS)

bench-loops: install .venv/has-peers
	"$(BIN)/python" benchmarks/loops/against_numba.py $(ARGS)

bench-transforms: install .venv/has-peers
	"$(BIN)/python" benchmarks/transforms.py $(ARGS)

bench-gradients: install .venv/has-peers
	"$(BIN)/python" benchmarks/compare.py --folder benchmarks/gradients --grad $(ARGS)

PYTEST = "$(BIN)/pytest" --quiet --numprocesses $(JOBS) --dist worksteal $(ARGS)

# The Python tests have the machine to themselves, since some of them measure time.
test: .venv/has-tools
	@$(MAKE) --no-print-directory --jobs=2 side-by-side
	$(PYTEST)

# Two chains, so that one has work while the other waits. Only one of them runs pip.
ifeq ($(MAKECMDGOALS),side-by-side)
unexport MAKEFLAGS
side-by-side: lint .venv/has-test test-c test-threads
.venv/has-lint: | install
.venv/has-onnx: | .venv/has-lint
.venv/has-test: | lint
test-threads: | test-c
else
.NOTPARALLEL:
endif

lint: install .venv/has-lint .venv/has-onnx
	"$(BIN)/ruff" check --quiet
	"$(BIN)/ruff" format --quiet --check
	"$(BIN)/mypy"
	@"$(BIN)/clang-format" --dry-run -Werror $(C_FILES)
	printf '%s\n' src/*/*.c | xargs -P $(JOBS) -n 8 "$(BIN)/clang-tidy" --quiet -p build/python \
	  --extra-arg=-fno-caret-diagnostics

format: .venv/has-lint
	"$(BIN)/ruff" check --quiet --fix-only
	"$(BIN)/ruff" format --quiet
	@"$(BIN)/clang-format" -i $(C_FILES)

CONFIGURE = "$(BIN)/cmake" -S . -G Ninja --log-level=WARNING -DEDDY_WERROR=$(WERROR) -DEDDY_FIND_BLAS=OFF
CTEST = "$(BIN)/ctest" --parallel $(JOBS) --output-on-failure --no-tests=error

test-c: .venv/has-tools
	$(CONFIGURE) -B build/address -DEDDY_SANITIZE=address,undefined
	"$(BIN)/cmake" --build build/address -- --quiet
	$(CTEST) --test-dir build/address

# Older ThreadSanitizers cannot cope with how newer kernels randomise addresses.
test-threads: .venv/has-tools
	$(CONFIGURE) -B build/thread -DEDDY_SANITIZE=thread
	"$(BIN)/cmake" --build build/thread --target $(THREADED) -- --quiet
	$(shell setarch -R true 2>/dev/null && echo setarch -R) \
	  $(CTEST) --test-dir build/thread -R '^($(subst $() ,|,$(THREADED)))$$'

test-python: install .venv/has-test
	$(PYTEST)

# Long runs of tests/random_programs. ARGS="--first 50000" takes other seeds.
RANDOM_PROGRAMS = PYTHONPATH=tests "$(BIN)/python" -m random_programs --jobs $(JOBS)

test-random: install
	$(RANDOM_PROGRAMS) --engine vm --count 50000 $(ARGS)
	$(RANDOM_PROGRAMS) --engine native --count 5000 $(ARGS)

# Builds the package twice more, so `make test` leaves it out.
test-packaging: install .venv/has-test
	"$(BIN)/pytest" --quiet -m packaging

# Ships every workload with each compiler that is installed, and for aarch64 under qemu-user.
test-shipping: install .venv/has-test
	"$(BIN)/pytest" --quiet -rs tests/ship/ship_everything.py $(ARGS)

# Ships programs with threaded loops, and runs them under ThreadSanitizer.
test-races: install .venv/has-test
	$(shell setarch -R true 2>/dev/null && echo setarch -R) \
	  "$(BIN)/pytest" --quiet -rs tests/ship/race_detection.py $(ARGS)

# Each real Paddle lives in an environment of its own, of about 1 GB. Paddle 2 writes the legacy
# format of models, and needs Python 3.12 or older.
PADDLE_PYTHON ?= $(CURDIR)/build/paddle3/bin/python
PADDLE2_PYTHON ?= $(CURDIR)/build/paddle2/bin/python
export PADDLE_PYTHON PADDLE2_PYTHON

test-paddle: install .venv/has-test $(PADDLE_PYTHON) $(PADDLE2_PYTHON)
	"$(BIN)/pytest" --quiet --capture=no tests/libraries/paddle/peer/against_paddle.py \
	  tests/libraries/paddle/peer/files_of_paddle.py $(ARGS)

bench-paddle: install $(PADDLE_PYTHON)
	"$(BIN)/python" benchmarks/paddle_peer.py $(ARGS)

$(CURDIR)/build/paddle%/bin/python: | .venv/pyvenv.cfg
	$(PYTHON) -m venv build/paddle$*
	"$(BIN)/python" tools/requirements.py paddle$* >build/paddle$*/requirements.txt
	build/paddle$*/bin/pip install --quiet --requirement build/paddle$*/requirements.txt \
	  || { rm -rf build/paddle$*; false; }

# Downloads the model, and needs espeak-ng and sox.
test-silero: install .venv/has-test
	"$(BIN)/pytest" --quiet -m silero

clean:
	rm -rf .venv build

.venv/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("eddy needs Python 3.11 or later: make PYTHON=...")'
	$(PYTHON) -m venv .venv

.venv/has-%: pyproject.toml | .venv/pyvenv.cfg
	"$(BIN)/python" tools/requirements.py $* >$@.txt
	"$(BIN)/pip" install --quiet --no-compile --requirement $@.txt
	@mv $@.txt $@
