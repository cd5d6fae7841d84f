//! The `shardlens` command.

fn main() -> std::process::ExitCode {
    shardlens_cli::run(std::env::args_os()).into()
}
