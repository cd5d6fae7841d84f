# Each target installs what it needs. Rust and Python 3.11 or newer must be there already.

PYTHON ?= python3
PHOTOS ?= $(if $(SHARDLENS_CORPUS),$(SHARDLENS_CORPUS)/photos)
TARGETS ?= $(basename $(notdir $(wildcard fuzz/targets/*.rs)))
SECONDS ?= 600
KILLS ?= 200

BIN := .venv/bin
TOOLS := .venv/.installed
PEERS := .venv-peers/.installed
STREAMING := .venv-streaming/.installed
SERVERS := build/servers/bin/minio

# tch builds against the libtorch inside the environment's torch.
export VIRTUAL_ENV := $(CURDIR)/.venv
export PATH := $(VIRTUAL_ENV)/bin:$(PATH)
export LIBTORCH_USE_PYTORCH := 1
TORCH_LIB = $(shell $(BIN)/python -c 'import sysconfig; print(sysconfig.get_path("platlib"))')/torch/lib
WITH_LIBTORCH = LD_LIBRARY_PATH="$(TORCH_LIB)$${LD_LIBRARY_PATH:+:$$LD_LIBRARY_PATH}"

# Whatever is built here is tested, timed or released, so it must have libjpeg-turbo's SIMD.
export SHARDLENS_REQUIRE_SIMD := 1

# pyproject.toml asks for ninja, which only pip's builds bring.
export CMAKE_GENERATOR ?= Unix Makefiles

# One profile for everything, so that dependencies build once; tests keep the debug checks.
DEBUG_CHECKS := \
	--config profile.release.package.shardlens.overflow-checks=true \
	--config profile.release.package.shardlens.debug-assertions=true

# $(call apt-install,PACKAGES) installs Debian packages, or says that they are missing.
define apt-install
{ \
	command -v apt-get >/dev/null || { \
		echo "There is no apt-get here. Install your system's equivalent of: $(1)" >&2; exit 1; }; \
	sudo=$$([ "$$(id -u)" = 0 ] || echo sudo); \
	$$sudo apt-get update && \
	$$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $(1); \
}
endef

.PHONY: help demo test lint test-rust test-python test-ffcv format bench bench-scale bench-sampling bench-integrity bench-changing bench-layouts bench-functions bench-ceilings bench-slides bench-shapes bench-remote crash fuzz test-arm gpu-check develop compilers photos
.PHONY: docs promises wheel wheel-arm sdist maturin install-check notices declarations
.NOTPARALLEL:

help:
	@echo "make demo [DATA=folder]    pack real pictures, verify them, train a few steps"
	@echo "make test                  the next four"
	@echo "make docs                  build the manual as a searchable site, into build/site"
	@echo "make lint                  rustfmt, clippy, ruff, mypy, and that NOTICES.txt is current"
	@echo "make test-rust             the Rust tests"
	@echo "make test-python           the Python tests"
	@echo "make test-ffcv             run the manual's FFCV snippets, after installing FFCV"
	@echo "make test-arm              the kernels' tests and the golden hashes for 64-bit Arm, under qemu"
	@echo "make promises              run the first release's data, tests and Rust API against today's code"
	@echo "make format                apply rustfmt and ruff"
	@echo "make develop               build the Python package and the command into .venv"
	@echo "make declarations          write the Python of the steps and options that Rust declares"
	@echo "make wheel                 build a wheel for release, into dist/"
	@echo "make wheel-arm             the same for 64-bit Arm, into dist/arm/"
	@echo "make sdist                 build the source distribution, into dist/"
	@echo "make notices               write NOTICES.txt from the linked crates' licences"
	@echo "make install-check         install the last commit in every way, and run a job with each"
	@echo "    [ROUTES=a,b]           these ways alone"
	@echo "    [WHEEL=file]           check this wheel, in place of building one"
	@echo "    [QUICK=folder]         build unoptimised, sharing that folder between the ways"
	@echo "make bench PHOTOS=folder   time shardlens beside its peers, into docs/performance.md"
	@echo "    [RECIPES=a,b]          these recipes alone"
	@echo "    [ONLY=a,b]             these contenders alone, printed and not written"
	@echo "    [ROUNDS=3]             the timed passes of each contender"
	@echo "    [BASE=commit]          also time that commit, in the same run"
	@echo "make bench-scale           time datasets of millions of samples, into the same page"
	@echo "make bench-sampling PHOTOS=folder   time the samplers and reading from a cold disk"
	@echo "make bench-integrity PHOTOS=folder  time verify beside b3sum"
	@echo "make bench-changing        time save and remove beside cp, and joins and commits"
	@echo "make bench-layouts         time recognising a million files, beside the first release"
	@echo "make bench-functions PHOTOS=folder  time Python steps and DINO beside DataLoader"
	@echo "make bench-ceilings PHOTOS=folder   measure the serial share, and the threads it allows"
	@echo "make bench-slides PHOTOS=folder     pack a very large slide, and open very many"
	@echo "make bench-shapes          sort millions of samples into buckets, and pack large COCO files"
	@echo "make bench-remote PHOTOS=folder     load from an S3 server beside LitData and Streaming"
	@echo "make crash [KILLS=200]     kill writers at random moments, and fill their disk"
	@echo "make fuzz [TARGETS='a b'] [SECONDS=600]   fuzz the parsers under AddressSanitizer"
	@echo "make gpu-check             build the bundle that checks CUDA batches on a GPU machine"

demo: develop
	$(BIN)/python examples/demo.py $(if $(DATA),"$(DATA)")

test: lint docs test-rust test-python

docs: $(TOOLS)
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build --strict
	@echo "To read and search it: $(BIN)/python -m http.server --bind 127.0.0.1 --directory build/site"

lint: compilers $(TOOLS)
	cargo fmt --all --check
	rustfmt --check --edition 2024 fuzz/targets/*.rs tools/install-check/user/*.rs
	cargo clippy --release --workspace --all-targets --features tch -- -D warnings
	cargo clippy --release --package shardlens -- -D warnings
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/python tools/notices/write.py --check

test-rust: compilers $(TOOLS)
	$(WITH_LIBTORCH) cargo test --release --features tch $(DEBUG_CHECKS)

test-python: develop $(SERVERS)
	$(BIN)/pytest

test-ffcv: develop $(PEERS)
	SHARDLENS_PEERS_PYTHON="$(CURDIR)/.venv-peers/bin/python" $(BIN)/pytest tests/python/test_docs.py -k ffcv

promises: develop
	@command -v cargo-semver-checks >/dev/null || cargo install --locked cargo-semver-checks
	PYTHONPATH=.:tools/stores $(BIN)/python tools/promises/prove.py

test-arm: compilers maturin
	@{ command -v qemu-aarch64 && command -v aarch64-linux-gnu-g++; } >/dev/null || \
		$(call apt-install,qemu-user g++-aarch64-linux-gnu)
	tools/arm/test.sh

format: $(TOOLS)
	cargo fmt --all
	$(BIN)/ruff format

bench: photos develop $(PEERS)
	$(BIN)/python -m benches --photos "$(PHOTOS)" \
		$(if $(RECIPES),--recipes "$(RECIPES)") $(if $(ONLY),--only "$(ONLY)") \
		$(if $(BASE),--base "$(BASE)") $(if $(ROUNDS),--rounds "$(ROUNDS)")

bench-scale: develop
	$(BIN)/python -m benches.scale

bench-sampling: photos develop
	@command -v fio >/dev/null || $(call apt-install,fio)
	$(BIN)/python -m benches.sampling --photos "$(PHOTOS)"

bench-integrity: photos develop
	@command -v b3sum >/dev/null || $(call apt-install,b3sum)
	$(BIN)/python -m benches.integrity --photos "$(PHOTOS)"

bench-changing: develop
	$(BIN)/python -m benches.changing

bench-layouts: develop
	$(BIN)/python -m benches.layouts

bench-functions: photos develop
	$(BIN)/python -m benches.functions --photos "$(PHOTOS)"

bench-ceilings: photos develop
	$(BIN)/python -m benches.ceilings --photos "$(PHOTOS)"

bench-slides: photos develop
	$(BIN)/python -m benches.slide_scale --photos "$(PHOTOS)"

bench-shapes: develop
	$(BIN)/python -m benches.shapes

bench-remote: photos develop $(PEERS) $(STREAMING) $(SERVERS)
	$(BIN)/python -m benches.remote --photos "$(PHOTOS)"

crash: develop
	$(BIN)/python tools/crash/kill.py --kills $(KILLS)

# RUSTC_BOOTSTRAP lets a stable compiler use the sanitizer.
fuzz: develop
	@command -v cargo-fuzz >/dev/null || cargo install --locked cargo-fuzz
	$(BIN)/python fuzz/seeds.py
	for target in $(TARGETS); do \
		RUSTC_BOOTSTRAP=1 cargo fuzz run --codegen-units 16 $$target -- \
			-max_total_time=$(SECONDS) -timeout=10 || exit 1; \
	done

declarations: develop
	$(BIN)/python tools/declarations/generate.py

gpu-check: compilers $(TOOLS)
	$(BIN)/python tools/gpu-check/bundle.py

develop: compilers $(TOOLS)
	$(BIN)/maturin develop --release --uv

wheel: compilers maturin
	tools/wheel/build.sh dist

wheel-arm: compilers maturin
	. tools/arm/toolchain.sh && tools/wheel/build.sh dist/arm aarch64

sdist: compilers maturin
	$(BIN)/maturin sdist --out dist

notices: compilers $(TOOLS)
	$(BIN)/python tools/notices/write.py

install-check: compilers $(TOOLS)
	$(BIN)/python tools/install-check/routes.py $(if $(ROUTES),--routes "$(ROUTES)") \
		$(if $(WHEEL),--wheel "$(WHEEL)") $(if $(QUICK),--quick "$(QUICK)")

# The targets from here on only prepare for those above.

# Building a package needs none of the other tools, which take gigabytes.
maturin: | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python .venv --constraint requirements-dev.txt maturin

photos:
	@[ -d "$(PHOTOS)" ] || { \
		echo "PHOTOS='$(PHOTOS)' is not a folder. Run: make bench PHOTOS=<folder of JPEG files>" >&2; \
		exit 2; }

compilers:
	@command -v cargo >/dev/null || { echo "cargo is missing. Install Rust with rustup." >&2; exit 1; }
	@command -v c++ >/dev/null || $(call apt-install,build-essential)
	@{ command -v cmake && command -v nasm; } >/dev/null || $(call apt-install,cmake nasm)

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || { \
		echo "Python 3.11 or newer is needed. Name one with PYTHON=<command>." >&2; exit 1; }
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || $(call apt-install,python3-venv)
	[ -x $(BIN)/pip ] || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

$(TOOLS): requirements-dev.txt | $(BIN)/uv
	$(BIN)/uv pip install --python .venv --requirement $<
	touch $@

# The tests and benchmarks of object storage start these on 127.0.0.1.
$(SERVERS):
	@conda=$$(command -v micromamba || command -v mamba || command -v conda) || { \
		echo "MinIO and nginx come from conda-forge. Install micromamba, mamba or conda." >&2; exit 1; }; \
	"$$conda" create --quiet --yes --prefix "$(CURDIR)/build/servers" --override-channels \
		--channel conda-forge minio-server nginx openssl

$(STREAMING): benches/requirements-streaming.txt | $(BIN)/uv
	[ -x .venv-streaming/bin/python ] || $(BIN)/uv venv --python $(BIN)/python .venv-streaming
	$(BIN)/uv pip install --python .venv-streaming --requirement $<
	touch $@

# FFCV compiles against Python, OpenCV and TurboJPEG when it is installed. SPDL loads FFmpeg.
$(PEERS): benches/requirements.txt | compilers $(BIN)/uv
	@pkg-config --exists opencv4 libturbojpeg libavdevice 2>/dev/null || \
		$(call apt-install,libopencv-dev libturbojpeg0-dev libavdevice-dev pkg-config)
	@[ -f "$$($(BIN)/python -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h" ] || \
		$(call apt-install,python3-dev)
	[ -x .venv-peers/bin/python ] || $(BIN)/uv venv --python $(BIN)/python .venv-peers
	$(BIN)/uv pip install --python .venv-peers --requirement $<
	touch $@
