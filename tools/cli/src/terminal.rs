//! Output. Names come from users' files, so characters that steer a terminal are shown escaped.

use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, Stdout, Write};
use std::ops::ControlFlow;

use indicatif::{HumanCount, ProgressBar, ProgressFinish, ProgressStyle};
use shardlens::{Error, Progress};

/// How many categories or shapes a line shows.
pub const SHOWN: usize = 8;

pub struct Terminal {
    output: BufWriter<Stdout>,
    /// The first failure to write, after which nothing more is tried.
    failure: Option<io::Error>,
}

impl Terminal {
    pub fn new() -> Self {
        Self {
            output: BufWriter::new(io::stdout()),
            failure: None,
        }
    }

    pub fn is_open(&self) -> bool {
        self.failure.is_none()
    }

    pub fn line(&mut self, text: impl Display) {
        self.row([text]);
    }

    /// Cells with tabs between them.
    pub fn row(&mut self, cells: impl IntoIterator<Item = impl Display>) {
        let cells: Vec<_> = cells
            .into_iter()
            .map(|cell| escape(&cell.to_string()))
            .collect();
        if self.is_open() {
            self.failure = writeln!(self.output, "{}", cells.join("\t")).err();
        }
    }

    /// A reader that leaves early, as `head` does, is no failure.
    pub fn finish(mut self) -> Result<(), Error> {
        match self.failure.take().or_else(|| self.output.flush().err()) {
            Some(source) if source.kind() != ErrorKind::BrokenPipe => Err(Error::Io {
                action: "write to",
                path: "standard output".into(),
                source,
            }),
            _ => Ok(()),
        }
    }
}

/// The escapes are also valid inside a JSON string.
pub fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for letter in text.chars() {
        let turns_text = matches!(letter, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        match letter.is_control() || turns_text {
            true => escaped.push_str(&format!("\\u{:04x}", letter as u32)),
            false => escaped.push(letter),
        }
    }
    escaped
}

pub fn complain(severity: &str, message: impl Display) {
    let lines: Vec<_> = message.to_string().split('\n').map(escape).collect();
    // There is nowhere left to report a failure to print.
    let _ = writeln!(io::stderr(), "{severity}: {}", lines.join("\n"));
}

/// A bar on standard error, if that is a terminal. It disappears when it is dropped.
pub fn progress_bar(verb: &'static str) -> impl FnMut(Progress) -> ControlFlow<()> {
    let style = |template| ProgressStyle::with_template(template).expect("the template is valid");
    let bar = ProgressBar::no_length()
        .with_message(verb)
        .with_finish(ProgressFinish::AndClear);
    bar.set_style(style("listing {human_pos} files"));
    move |progress| {
        if let (None, Some(total)) = (bar.length(), progress.total) {
            bar.reset();
            bar.set_length(total);
            bar.set_style(style(
                "{msg} {wide_bar} {human_pos}/{human_len} samples, {eta} left",
            ));
        }
        bar.set_position(progress.done);
        ControlFlow::Continue(())
    }
}

/// The first few names with their counts.
pub fn counted(items: impl ExactSizeIterator<Item = (impl AsRef<[u8]>, u64)>) -> String {
    let more = items
        .len()
        .checked_sub(SHOWN + 1)
        .map(|more| format!("and {} more", more + 1));
    let shown = items
        .take(SHOWN)
        .map(|(name, count)| format!("{} ({})", shardlens::spelled(name), HumanCount(count)));
    Vec::from_iter(shown.chain(more)).join(", ")
}
