//! URLs: what they name, and how they are shown.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::error::require;
use crate::wording::COPY_CALL;
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Service {
    S3,
    Google,
    Azure,
    Hub,
    Web,
}

const SCHEMES: [(&str, Service); 6] = [
    ("s3", Service::S3),
    ("gs", Service::Google),
    ("az", Service::Azure),
    ("hf", Service::Hub),
    ("http", Service::Web),
    ("https", Service::Web),
];

/// It has no `Debug`, since it may hold a password or a signed query.
#[derive(Clone)]
#[cfg_attr(not(feature = "remote"), expect(dead_code))]
pub(super) struct Address {
    pub service: Service,
    pub url: String,
    /// The bucket, the container or the host.
    pub root: String,
    /// What follows that, without a slash at either end.
    pub path: String,
}

fn split_scheme(path: &Path) -> Option<(&str, &str)> {
    let (scheme, rest) = path.to_str()?.trim().split_once("://")?;
    let is_scheme = !scheme.is_empty() && scheme.bytes().all(|it| it.is_ascii_alphanumeric());
    is_scheme.then_some((scheme, rest))
}

/// Whether a path starts with a scheme, such as `s3://`.
pub fn is_url(path: impl AsRef<Path>) -> bool {
    split_scheme(path.as_ref()).is_some()
}

/// A path as it is, or a URL without its user, password and query.
pub fn without_secrets(path: impl AsRef<Path>) -> PathBuf {
    let Some((scheme, rest)) = split_scheme(path.as_ref()) else {
        return path.as_ref().into();
    };
    let host = rest.split(['/', '?']).next().unwrap_or_default();
    // A secret key may hold slashes, and then looks like a host with a port that is no number.
    let has_odd_port = host
        .rsplit_once(':')
        .is_some_and(|(_, port)| port.parse::<u16>().is_err() && !port.contains([']', '@']));
    let user_end = if has_odd_port { rest } else { host }.rfind('@');
    let rest = &rest[user_end.map_or(0, |at| at + 1)..];
    let rest = rest.split(['?', '#']).next().unwrap_or_default();
    format!("{scheme}://{}", rest.trim_end_matches('/')).into()
}

/// The start of a path that was a URL until something joined its two slashes.
pub(crate) fn mangled(path: &Path) -> Option<PathBuf> {
    let is_scheme = |part: &OsStr| SCHEMES.iter().any(|(name, _)| part == &*format!("{name}:"));
    let at = path.iter().position(is_scheme)?;
    Some(PathBuf::from_iter(path.iter().take(at + 1)).join("..."))
}

/// The error that a URL gets from whatever writes or changes a dataset.
pub fn refuse_url(path: &Path) -> Result<()> {
    require!(
        !is_url(path),
        "{} is a URL, and datasets are written and changed only in local folders; work in one, \
         and move the dataset there or back with {COPY_CALL}",
        without_secrets(path).display()
    );
    Ok(())
}

impl Address {
    pub fn parse(url: &Path) -> Result<Self> {
        let (scheme, rest) = split_scheme(url).expect("it is a URL");
        let mut known = SCHEMES.into_iter();
        let (_, service) = known
            .find(|(name, _)| scheme.eq_ignore_ascii_case(name))
            .ok_or_else(|| Error::unknown("URL scheme", scheme, SCHEMES.map(|it| it.0)))?;
        let shown = without_secrets(url);
        let (_, plain) = split_scheme(&shown).unwrap_or_default();
        require!(
            service == Service::Web || plain == rest.trim_end_matches('/'),
            "the URL {} was given with a user or a query; pass credentials as storage options instead",
            shown.display()
        );
        let (root, path) = plain.split_once('/').unwrap_or((plain, ""));
        let is_name = |it: char| it.is_ascii_alphanumeric() || "-._$".contains(it);
        require!(
            !root.is_empty() && (service == Service::Web || root.chars().all(is_name)),
            "the URL {} has no sound bucket or host; write it as in s3://bucket/train.shards",
            shown.display()
        );
        Ok(Self {
            service,
            url: format!("{scheme}://{rest}"),
            root: root.into(),
            path: path.into(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_cut_out_and_the_rest_stays() {
        for (given, shown) in [
            ("https://me:pass@host:81/a/?sig=x@y", "https://host:81/a"),
            ("https://token@host/a#b", "https://host/a"),
            ("s3://KEY:se/cr+et@bucket/a", "s3://bucket/a"),
            ("http://[::1]/a@b", "http://[::1]/a@b"),
            ("hf://datasets/a/b@v1/c", "hf://datasets/a/b@v1/c"),
            ("./a://b?c", "./a://b?c"),
        ] {
            assert_eq!(without_secrets(given), Path::new(shown));
        }
    }
}
