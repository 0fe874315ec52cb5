# The front door. CMake does the building; docs/install.md describes each target.
BUILD ?= build
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
PREFIX ?= /usr/local
MAKEFLAGS += --no-print-directory

define build
	@cmake -S . -B $(BUILD) $(CMAKE_FLAGS) --log-level=WARNING
	@cmake --build $(BUILD) --parallel $(JOBS) --target $(1)
endef

.PHONY: all install deb tarball setup demo test bench bench-gpu lint clean
.NOTPARALLEL:

all:
	@command -v cmake >/dev/null || { echo "cmake is missing; \`make setup\` installs what the build needs" >&2; exit 1; }
	$(call build,all)

install: setup
	$(call build,installed)
	DESTDIR='$(DESTDIR)' cmake --install $(BUILD) --prefix '$(PREFIX)'

deb: setup
	$(call build,installed)
	@packaging/deb.sh $(BUILD)

tarball: setup
	@JOBS=$(JOBS) packaging/tarball.sh $(BUILD)

setup:
	@scripts/setup.sh build

demo: setup
	$(call build,lanewise)
	$(BUILD)/bin/lanewise run --engine cpu -o $(BUILD)/demo.lw examples/demo.cu

test:
	@scripts/setup.sh build test
	$(call build,all tests)
	cd $(BUILD) && ctest --parallel $(JOBS) --output-on-failure --no-tests=error

bench:
	@scripts/setup.sh build bench
	$(call build,bench)

bench-gpu: setup
	$(call build,bench-gpu)

lint:
	@scripts/setup.sh build test lint
	$(call build,lanewise)
	@scripts/lint.sh $(BUILD)

clean:
	rm -rf $(BUILD) $(BUILD)-sanitize
