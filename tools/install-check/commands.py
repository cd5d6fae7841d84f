"""The shell commands of docs/installing.md. A test keeps the two the same."""

PIP_CHECKOUT = "pip install ."
PIP_GIT = 'pip install "git+file://$PWD"'

MAKE_WHEEL = "make wheel"
PIP_WHEEL = "pip install dist/shardlens-*.whl"
MAKE_SDIST = "make sdist"
PIP_SDIST = "pip install dist/shardlens-*.tar.gz"

FORGET_LIBJPEG = "cargo clean --release -p turbojpeg-sys"
PIP_AFRESH = "pip install --force-reinstall --no-cache-dir --no-deps ."

CARGO_INSTALL = 'cargo install --locked --git "file://$PWD" shardlens-cli'
COMPLETIONS = "source <(shardlens completions bash)"

CARGO_ADD = "cargo add shardlens --path ../shardlens"
CARGO_ADD_TCH = """cargo add tch@0.24
cargo add shardlens --path ../shardlens --features tch"""
FIND_LIBTORCH = """export LIBTORCH_USE_PYTORCH=1
export LD_LIBRARY_PATH="$(python -c 'import torch; print(torch.__path__[0])')/lib\""""
CARGO_RUN = "cargo run --release"
