#!/usr/bin/env bash
# Builds for 64-bit Arm, and runs the tests of pixels there under qemu. `make test-arm` calls it.
set -euo pipefail
cd "$(dirname "$0")/../.."
. tools/arm/toolchain.sh

install=(uv pip install --quiet --python-platform aarch64-manylinux_2_28 --python-version 3.12 --target "$own/packages")
if [ ! -e "$own/.installed" ]; then
  rm -rf "$own/python"
  conda --prefix "$own/python" --platform linux-aarch64 python=3.12
  # This torch is the last whose Arm wheel needs no CUDA.
  "${install[@]}" torch==2.10.0 \
    $(grep -E '^(blake3|imagecodecs|numpy|openslide-.*|pillow|pydicom|pytest|tifffile|zstandard)==' requirements-dev.txt)
  touch "$own/.installed"
fi
emulate="qemu-aarch64 -L /usr/aarch64-linux-gnu"

# The golden hashes, with the wheel that is released.
rm -rf "$own/wheel" "$own"/packages/shardlens*
tools/wheel/build.sh "$own/wheel" aarch64
"${install[@]}" --no-deps "$own"/wheel/*.whl
PYTHONPATH=$own/packages $emulate "$own/python/bin/python3" -m pytest -p no:cacheprovider \
  tests/python/test_golden.py tests/python/test_spec_reader.py

# Each NEON kernel against its portable twin, and our JPEG decoder against libjpeg-turbo.
export CARGO_TARGET_DIR=$own/tests
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER=$emulate
cargo test --release --target $target --package shardlens --lib -- kernel:: codec::
