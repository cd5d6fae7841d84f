//! Compiles the shim over libjpeg, and keeps libtorch's CUDA library linked into our own programs.

use std::env;

fn main() {
    let shim = "src/codec/jpeg/library.c";
    println!("cargo::rerun-if-changed={shim}");
    let headers = env::var("DEP_TURBOJPEG_INCLUDE").unwrap_or_default();
    let mut build = cc::Build::new();
    build.file(shim).includes(headers.split(','));
    // Released wheels and benchmarks set this, so that a missing nasm cannot slow them unnoticed.
    println!("cargo::rerun-if-env-changed=SHARDLENS_REQUIRE_SIMD");
    if env::var_os("SHARDLENS_REQUIRE_SIMD").is_some_and(|value| value == "1") {
        build.define("SHARDLENS_REQUIRE_SIMD", None);
    }
    build.compile("shardlens_jpeg");

    // Nothing names a symbol of libtorch_cuda, so the linker would drop it and hide every GPU.
    if let Ok(folder) = env::var("DEP_TCH_LIBTORCH_LIB")
        && std::path::Path::new(&folder)
            .join("libtorch_cuda.so")
            .exists()
    {
        println!("cargo::rustc-link-arg=-Wl,--push-state,--no-as-needed,-ltorch_cuda,--pop-state");
    }
}
