#!/usr/bin/env bash
# Builds the wheel for release: build.sh FOLDER [ARCHITECTURE]. `make wheel` calls it.
set -euo pipefail
cd "$(dirname "$0")/../.."

export CARGO_INCREMENTAL=0
build=(maturin build --release --locked --strip --out "$1")
[ "$(uname -s)" = Linux ] || exec "${build[@]}"

# zig compiles and links against glibc 2.28, whichever this machine has.
architecture=${2:-$(uname -m)}
tag=manylinux_2_28_$architecture
uv pip install --quiet --python .venv --requirement tools/wheel/requirements.txt
"${build[@]}" --zig --compatibility manylinux_2_28 --target "$architecture-unknown-linux-gnu"

wheel=$(ls -t "$1"/shardlens-*-"$tag".whl | head -n 1)
audit=$(auditwheel show "$wheel" | tr '\n' ' ')
echo "$audit"
needs=$(grep -oP 'consistent with\s+the\s+following\s+platform\s+tag:\s+"manylinux_2_\K\d+' <<<"$audit" || true)
[ "${needs:-99}" -le 28 ] || { echo "auditwheel finds that $wheel is no $tag wheel." >&2; exit 1; }
