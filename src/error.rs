//! The library's one error type.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

use crate::remote::{is_url, mangled, without_secrets};
use crate::wording::{DRY_RUN, REPAIR_FROM_SOURCE, SKIP_BAD};

/// A result whose error is an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

type Counts = BTreeMap<&'static str, u64>;

/// What went wrong. Each message names the file or sample, the cause and the remedy.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The arguments ask for something impossible.
    #[error("{0}")]
    Usage(String),

    /// A sample index lies past the end of the dataset.
    #[error("index {index} is out of range: the dataset has {len} samples")]
    #[non_exhaustive]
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
    #[error("{}", list_bad_files(files, ignored, converted, *has_sound))]
    #[non_exhaustive]
    BadFiles {
        /// Every one of them.
        files: Vec<BadFile>,
        /// How many entries of the source are not samples, for each reason.
        ignored: Counts,
        /// How many images would not be delivered simply as their files hold them, for each reason.
        converted: Counts,
        /// Whether leaving them out would leave a dataset.
        has_sound: bool,
    },

    /// Another process is writing the dataset.
    #[error("another process is writing {}; wait for it, or choose another folder", .0.display())]
    Locked(PathBuf),

    /// A file of a dataset is not what was written.
    #[error("{} is damaged: {cause}; restore it from a copy, or from its source with {}", path.display(), REPAIR_FROM_SOURCE)]
    #[non_exhaustive]
    Damaged {
        /// The manifest, catalogue or shard.
        path: PathBuf,
        /// What is wrong, and with which sample if one is affected.
        cause: String,
    },

    /// The operating system refused an operation.
    #[error("cannot {action} {}: {source}{}", path.display(), remedy(source, path))]
    Io {
        /// The operation, as a verb.
        action: &'static str,
        /// The file or folder.
        path: PathBuf,
        /// The system's error.
        source: io::Error,
    },

    /// An object store or a web server refused, or could not be reached. That is never damage.
    #[error("cannot {action} {url}: {cause}")]
    #[non_exhaustive]
    Remote {
        /// The operation, as a verb.
        action: &'static str,
        /// The object, without any password or query.
        url: String,
        /// Such as `NotFound`, `PermissionDenied`, or `TimedOut` once the retries are spent.
        kind: io::ErrorKind,
        /// What happened, and the remedy.
        cause: String,
    },

    /// The requested device is absent, or failed.
    #[error("{0}")]
    Device(String),

    /// A function of the caller's failed as a step.
    #[error("{place} failed: {source}")]
    #[non_exhaustive]
    Function {
        /// The sample, the field and the step.
        place: String,
        /// What the function returned.
        source: Box<dyn std::error::Error + Send + Sync>,
    },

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
    /// The error, if it is the system that failed and not the file. Parsers hand causes on as text.
    pub(crate) fn check_system(&self) -> Result<()> {
        use libc::{
            EAGAIN, EDQUOT, EIO, EMFILE, ENFILE, ENOMEM, ENOSPC, ENOTCONN, ESTALE, ETIMEDOUT,
        };
        let faults = [
            EAGAIN, EDQUOT, EIO, EMFILE, ENFILE, ENOMEM, ENOSPC, ENOTCONN, ESTALE, ETIMEDOUT,
        ];
        let mut faults = faults.into_iter().map(io::Error::from_raw_os_error);
        let fault = faults.find(|fault| self.cause.contains(&fault.to_string()));
        fault.map_or(Ok(()), |fault| {
            let is_full = matches!(fault.raw_os_error(), Some(EDQUOT | ENOSPC));
            let action = if is_full { "find room for" } else { "read" };
            Err(Error::io(action, &self.path)(fault))
        })
    }

    /// The file as scripts see it.
    pub fn to_json(&self) -> serde_json::Value {
        serde_json::json!({ "path": crate::spelling::spelled_path(&self.path), "cause": self.cause })
    }
}

impl Error {
    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io {
            action,
            path: without_secrets(path),
            source,
        }
    }

    pub(crate) fn damaged(path: &Path, cause: impl Display) -> Self {
        Self::Damaged {
            path: path.to_owned(),
            cause: cause.to_string(),
        }
    }

    /// Whether it says nothing of the data, which merely did not arrive.
    pub(crate) fn is_outage(&self) -> bool {
        matches!(self, Self::Remote { .. } | Self::Interrupted)
    }

    /// Puts `subject` before the cause, so that the message says which sample it is about.
    pub(crate) fn about(self, subject: impl Display) -> Self {
        match self {
            Self::Damaged { path, cause } => Self::damaged(&path, format!("{subject}: {cause}")),
            Self::Data(cause) => Self::Data(format!("{subject}: {cause}")),
            Self::Usage(cause) => Self::Usage(format!("{subject}: {cause}")),
            Self::Function { place, source } => Self::Function {
                place: format!("{subject}: {place}"),
                source,
            },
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
        // A Jaro similarity that takes "validation" for "val", and not "false" for "always".
        const ALIKE: f64 = 0.75;
        let name = name.to_string();
        let (wanted, mut choices, mut nearest) = (name.to_lowercase(), Vec::new(), (ALIKE, None));
        for (position, choice) in known.into_iter().enumerate() {
            let choice = choice.to_string();
            match position {
                ..SHOWN => choices.push(format!("{choice:?}")),
                SHOWN => choices.push("...".into()),
                _ => {}
            }
            let likeness = strsim::jaro(&wanted, &choice.to_lowercase());
            if likeness > nearest.0 {
                nearest = (likeness, Some(choice));
            }
        }
        let remedy = match (choices.join(", "), nearest.1) {
            (all, _) if all.is_empty() => "there are none to choose from".into(),
            (all, Some(nearest)) => format!("choose from {all}. Did you mean {nearest:?}?"),
            (all, None) => format!("choose from {all}"),
        };
        Self::Usage(format!("there is no {what} {name:?}; {remedy}"))
    }
}

/// Like `ok`, for a caller that can do without a value. An outage must not decide anything.
pub(crate) fn if_available<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.is_outage() => Err(error),
        result => Ok(result.ok()),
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

fn remedy(error: &io::Error, path: &Path) -> &'static str {
    match error.kind() {
        io::ErrorKind::NotFound if is_url(path) => {
            "; only datasets are read from URLs, so download or mount it"
        }
        io::ErrorKind::NotFound if mangled(path).is_some() => {
            "; a URL needs both of its slashes, so give it as text and not as a Path"
        }
        io::ErrorKind::NotFound if path.starts_with("~") => {
            "; the ~ was not expanded, so write out your home folder"
        }
        io::ErrorKind::NotFound if path.to_string_lossy().contains('*') => {
            "; the * was not expanded, so list the paths themselves"
        }
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => "; check the path",
        io::ErrorKind::IsADirectory => "; give a file",
        io::ErrorKind::PermissionDenied => "; check its permissions",
        io::ErrorKind::FileTooLarge => "; raise the limit on file sizes, or choose another disk",
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
            "; free some space or choose another disk, then run again"
        }
        _ if error.raw_os_error() == Some(libc::EMFILE) => {
            "; raise the limit with `ulimit -n`, or use fewer threads"
        }
        _ => "",
    }
}

fn list_bad_files(
    files: &[BadFile],
    ignored: &Counts,
    converted: &Counts,
    has_sound: bool,
) -> String {
    let mut lines = vec![format!(
        "{} bad file(s), so nothing was published:",
        files.len()
    )];
    lines.extend(
        files
            .iter()
            .map(|file| format!("  {:?}: {}", file.path, file.cause)),
    );
    for (title, counts) in [("ignored", ignored), ("images", converted)] {
        lines.extend(
            counts
                .iter()
                .map(|(reason, count)| format!("{title}: {count} {reason}")),
        );
    }
    lines.push(match has_sound {
        true => format!("Mend or remove the bad files, or leave them out with {SKIP_BAD:#}"),
        false => format!(
            "No sample is sound, so there is nothing to keep: mend the files, or check with \
             {DRY_RUN} how the source is read"
        ),
    });
    lines.join("\n")
}
