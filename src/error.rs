//! The library's one error type.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

/// A result whose error is an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong. Each message names the file or sample, the cause and the remedy.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The arguments ask for something impossible.
    #[error("{0}")]
    Usage(String),

    /// A sample index lies past the end of the dataset.
    #[error("index {index} is out of range: the dataset has {len} samples")]
    OutOfRange {
        /// The index that was asked for.
        index: u64,
        /// The number of samples.
        len: u64,
    },

    /// The data is intact, but cannot be used as asked.
    #[error("{0}")]
    Data(String),

    /// Source files could not be packed, so nothing was published.
    #[error("{}", list_bad_files(.0))]
    BadFiles(Vec<BadFile>),

    /// A file of a dataset is not what was written.
    #[error("{} is damaged: {cause}; restore it from a copy, or pack the source again", path.display())]
    Damaged {
        /// The manifest, catalogue or shard.
        path: PathBuf,
        /// What is wrong, and with which sample if one is affected.
        cause: String,
    },

    /// The operating system refused an operation.
    #[error("cannot {action} {}: {source}{}", path.display(), remedy(source))]
    Io {
        /// The operation, as a verb.
        action: &'static str,
        /// The file or folder.
        path: PathBuf,
        /// The system's error.
        source: io::Error,
    },

    /// The requested device is absent, or failed.
    #[error("{0}")]
    Device(String),

    /// A progress callback asked to stop.
    #[error("interrupted")]
    Interrupted,
}

/// A source file that cannot be packed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BadFile {
    /// Where the file is, or should have been.
    pub path: PathBuf,
    /// Why it cannot be packed.
    pub cause: String,
}

impl BadFile {
    /// The file as scripts see it.
    pub fn to_json(&self) -> serde_json::Value {
        serde_json::json!({ "path": self.path.to_string_lossy(), "cause": self.cause })
    }
}

impl Error {
    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io {
            action,
            path: path.to_owned(),
            source,
        }
    }

    pub(crate) fn damaged(path: &Path, cause: impl Display) -> Self {
        Self::Damaged {
            path: path.to_owned(),
            cause: cause.to_string(),
        }
    }

    /// Puts `subject` before the cause, so that the message says which sample it is about.
    pub(crate) fn about(self, subject: impl Display) -> Self {
        match self {
            Self::Damaged { path, cause } => Self::damaged(&path, format!("{subject}: {cause}")),
            Self::Data(cause) => Self::Data(format!("{subject}: {cause}")),
            Self::Usage(cause) => Self::Usage(format!("{subject}: {cause}")),
            other => other,
        }
    }

    /// The error for a name that is not among `known`.
    pub(crate) fn unknown<T: Display>(
        what: &str,
        name: impl Display,
        known: impl IntoIterator<Item = T>,
    ) -> Self {
        const SHOWN: usize = 20;
        let quoted = |name: &dyn Display| format!("{:?}", name.to_string());
        let mut known = known.into_iter();
        let mut choices: Vec<_> = known
            .by_ref()
            .take(SHOWN)
            .map(|name| quoted(&name))
            .collect();
        if known.next().is_some() {
            choices.push("...".into());
        }
        let remedy = match choices.is_empty() {
            true => "there are none to choose from".into(),
            false => format!("choose from {}", choices.join(", ")),
        };
        Self::Usage(format!("there is no {what} {}; {remedy}", quoted(&name)))
    }
}

/// Returns [`Error::Usage`] with a formatted message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if let false = $condition {
            return Err($crate::Error::Usage(format!($($message)+)));
        }
    };
}
pub(crate) use require;

fn remedy(error: &io::Error) -> &'static str {
    match error.kind() {
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => "; check the path",
        io::ErrorKind::PermissionDenied => "; check its permissions",
        io::ErrorKind::FileTooLarge => "; raise the limit on file sizes, or choose another disk",
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
            "; free some space or choose another disk, then run again"
        }
        _ => "",
    }
}

fn list_bad_files(files: &[BadFile]) -> String {
    let lines: String = files
        .iter()
        .map(|file| format!("\n  {:?}: {}", file.path, file.cause))
        .collect();
    format!(
        "{} bad file(s), so nothing was published:{lines}\n\
         Mend or remove them, or leave them out with --skip-bad (skip_bad=True in Python)",
        files.len()
    )
}
