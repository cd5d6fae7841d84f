//! Compiles the shim over libjpeg, and keeps libtorch's CUDA library linked into our own programs.

use std::env;

fn main() {
    let shim = "src/codec/jpeg/library.c";
    println!("cargo::rerun-if-changed={shim}");
    let headers = env::var("DEP_TURBOJPEG_INCLUDE").unwrap_or_default();
    cc::Build::new()
        .file(shim)
        .includes(headers.split(','))
        .compile("shardlens_jpeg");

    // Nothing names a symbol of libtorch_cuda, so the linker would drop it and hide every GPU.
    if let Ok(folder) = env::var("DEP_TCH_LIBTORCH_LIB")
        && std::path::Path::new(&folder)
            .join("libtorch_cuda.so")
            .exists()
    {
        println!("cargo::rustc-link-arg=-Wl,--push-state,--no-as-needed,-ltorch_cuda,--pop-state");
    }
}
