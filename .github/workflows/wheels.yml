name: Wheels

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        include:
          - runner: ubuntu-24.04
            target: x86_64-unknown-linux-gnu
          - runner: ubuntu-24.04-arm
            target: aarch64-unknown-linux-gnu
          - runner: macos-15
            target: aarch64-apple-darwin
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: PyO3/maturin-action@v1
        env:
          SHARDLENS_REQUIRE_SIMD: "1"
          CARGO_INCREMENTAL: "0"
          CMAKE_GENERATOR: Unix Makefiles
        with:
          target: ${{ matrix.target }}
          manylinux: "2_28"
          args: --release --locked --strip --out dist
          docker-options: -e SHARDLENS_REQUIRE_SIMD -e CARGO_INCREMENTAL -e CMAKE_GENERATOR
          before-script-linux: if [ "$(uname -m)" = x86_64 ]; then dnf install -y nasm; fi
      - name: Make room for two releases of torch
        if: runner.os == 'Linux'
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet
      - name: Use the wheel without torch, with torch 2.11 and with the newest
        run: |
          pip install --constraint requirements-dev.txt pillow uv
          python tools/install-check/routes.py --routes wheel,wheel-torch --wheel dist/*.whl
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.target }}
          path: dist

  sdist:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: make sdist
      - name: Install from it, without nasm and then with it
        run: |
          pip install --constraint requirements-dev.txt pillow
          python tools/install-check/routes.py --routes sdist --sdist dist/*.tar.gz
      - uses: actions/upload-artifact@v4
        with:
          name: sdist
          path: dist
