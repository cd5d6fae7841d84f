//! `shardlens completions`.

use clap::{Args, CommandFactory};
use clap_complete::Shell;
use shardlens::Result;

use crate::terminal::Terminal;
use crate::{Command, SUCCESS};

#[derive(Args)]
#[command(after_help = "For bash, add to ~/.bashrc: source <(shardlens completions bash)")]
pub struct Arguments {
    /// The shell that will read the script
    shell: Shell,
}

impl Arguments {
    pub fn run(self, terminal: &mut Terminal) -> Result<u8> {
        // `generate` panics when it cannot write, as it would to a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(
            self.shell,
            &mut Command::command(),
            "shardlens",
            &mut script,
        );
        for line in String::from_utf8_lossy(&script).lines() {
            terminal.line(line);
        }
        Ok(SUCCESS)
    }
}
