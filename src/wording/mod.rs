//! How messages name options: as a Rust program does, or as the command and Python do.

mod examples;
mod names;

use std::fmt::{self, Display, Formatter};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub(crate) use examples::*;
pub(crate) use names::*;

static IS_FOR_SCRIPTS: AtomicBool = AtomicBool::new(false);

/// From now on, this process's errors and warnings name the options of the command and of the
/// Python package, such as `--skip-bad`, and not the methods of this crate.
pub fn word_for_scripts() {
    IS_FOR_SCRIPTS.store(true, Relaxed);
}

fn either<T>(for_scripts: T, for_rust: T) -> T {
    match IS_FOR_SCRIPTS.load(Relaxed) {
        true => for_scripts,
        false => for_rust,
    }
}

/// An option or a call, in each interface. The format's flag says how much is written:
///
/// | Format | For scripts | For Rust |
/// |---|---|---|
/// | `{NA}` | `--na` | `Labels::na` |
/// | `{NA:#}` | `--na (na= in Python)` | `Labels::na` |
/// | `{NA:+} unknown{NA:-}` | `--na unknown (na= in Python)` | `Labels::na with unknown` |
#[derive(Clone, Copy)]
pub(crate) struct Spelling {
    script: &'static str,
    /// If `script` is an option of the command, the keyword for it.
    python: &'static str,
    rust: &'static str,
}

impl Display for Spelling {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let (script, python, rust) = (self.script, self.python, self.rust);
        out.write_str(&if out.sign_minus() {
            either(format!(" ({python} in Python)"), String::new())
        } else if out.sign_plus() {
            either(script.into(), format!("{rust} with"))
        } else if out.alternate() {
            either(format!("{script} ({python} in Python)"), rust.into())
        } else {
            either(script, rust).into()
        })
    }
}

/// The cause of a bad file as a dataset records it: in the words for scripts, so that its bytes do
/// not depend on what packed it.
pub(crate) fn recorded_cause(cause: &str) -> String {
    let with_keyword = [ALLOW_TRUNCATED, APPLY_EXIF, CAST].map(|it| {
        let script = format!("{} ({} in Python)", it.script, it.python);
        (it.rust.to_owned(), script)
    });
    let with_value = [LAYOUT, OPTIONAL].map(|it| (format!("{} with", it.rust), it.script.into()));
    let plain = [ANNOTATIONS, CLASSES_OPTION, ROOT, TOKEN_FIRST];
    let plain = plain.map(|it| (it.rust.into(), it.script.into()));
    let all = with_keyword.into_iter().chain(with_value).chain(plain);
    all.fold(cause.into(), |cause, (rust, script)| {
        cause.replace(&rust, &script)
    })
}
