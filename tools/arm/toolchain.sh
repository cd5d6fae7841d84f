# Sourced: puts a Rust that builds for 64-bit Arm first on the PATH. rustup is not needed.

target=aarch64-unknown-linux-gnu
own=$PWD/build/arm
rust=1.94.0

command -v micromamba >/dev/null || {
  echo "micromamba is missing. Install it: it fetches Rust and Python for Arm from conda-forge." >&2
  exit 1
}
conda() { micromamba create --yes --quiet --override-channels --channel conda-forge "$@"; }

[ -d "$own/rust/lib/rustlib/$target" ] ||
  conda --prefix "$own/rust" --no-deps "rust=$rust" "rust-std-x86_64-unknown-linux-gnu=$rust" \
    "rust-std-$target=$rust" libzlib

export PATH=$own/rust/bin:$PATH RUSTC=$own/rust/bin/rustc CARGO_TARGET_DIR=$own/target
export CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=cc
