#!/usr/bin/env bash
# Builds for 64-bit Arm, and runs the tests of pixels there under qemu. `make test-arm` calls it.
set -euo pipefail
cd "$(dirname "$0")/../.."

target=aarch64-unknown-linux-gnu
own=$PWD/build/arm
rust=1.94.0

command -v micromamba >/dev/null || {
  echo "micromamba is missing. Install it: it fetches Rust and Python for Arm from conda-forge." >&2
  exit 1
}

if [ ! -e "$own/.installed" ]; then
  rm -rf "$own/rust" "$own/python"
  conda() { micromamba create --yes --quiet --override-channels --channel conda-forge "$@"; }
  conda --prefix "$own/rust" --no-deps "rust=$rust" "rust-std-x86_64-unknown-linux-gnu=$rust" \
    "rust-std-$target=$rust" libzlib
  conda --prefix "$own/python" --platform linux-aarch64 python=3.12
  # This torch is the last whose Arm wheel needs no CUDA.
  .venv/bin/uv pip install --quiet --python-platform aarch64-manylinux_2_28 --python-version 3.12 \
    --target "$own/packages" torch==2.10.0 \
    $(grep -E '^(blake3|imagecodecs|numpy|openslide-.*|pillow|pydicom|pytest|tifffile|zstandard)==' requirements-dev.txt)
  touch "$own/.installed"
fi

emulate="qemu-aarch64 -L /usr/aarch64-linux-gnu"
export PATH=$own/rust/bin:$PATH RUSTC=$own/rust/bin/rustc CARGO_TARGET_DIR=$own/target
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER=$emulate
export CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=cc

# Each NEON kernel against its portable twin, and our JPEG decoder against libjpeg-turbo.
cargo test --release --target $target --package shardlens --lib -- kernel:: codec::

PYO3_BUILD_EXTENSION_MODULE=1 PYO3_NO_PYTHON=1 \
  cargo build --release --target $target --package shardlens-python
rm -rf "$own/packages/shardlens"
cp -r python/shardlens "$own/packages"
cp "$own/target/$target/release/lib_native.so" "$own/packages/shardlens/_native.abi3.so"
PYTHONPATH=$own/packages $emulate "$own/python/bin/python3" -m pytest -p no:cacheprovider \
  tests/python/test_golden.py tests/python/test_spec_reader.py
