//! What a failed attempt means: whether another may succeed, and what to tell the user.

use std::io::ErrorKind;
use std::time::Duration;

use http::{HeaderMap, StatusCode};
use serde::Deserialize;

use crate::remote::address::Service;
use crate::remote::call::Failure;

pub(super) enum Fault {
    /// No connection was made.
    Unreachable(String),
    Passing(String),
    /// There are no credentials. It has the remedy too.
    Unsigned(String),
    /// The store wants fewer requests, and none for so long.
    Busy(String, Duration),
    /// Fresh credentials, or a fresh address, may help.
    Stale(Failure),
    Final(Failure),
}

/// The outer errors add only the URL, which may be signed.
pub(super) fn innermost(error: &reqwest::Error) -> String {
    let causes = std::iter::successors(std::error::Error::source(error), |it| it.source());
    causes
        .last()
        .map_or("the request failed".into(), ToString::to_string)
}

pub(super) fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// The store's word for what went wrong. Its longer message may quote the request, and is not used.
pub(super) fn code(headers: &HeaderMap, body: &[u8]) -> Option<String> {
    #[derive(Deserialize)]
    struct Refusal {
        #[serde(rename = "Code")]
        code: String,
    }
    let stated = header(headers, "x-ms-error-code").or(header(headers, "x-error-code"));
    let in_body = || {
        quick_xml::de::from_reader(body)
            .ok()
            .map(|it: Refusal| it.code)
    };
    let code = stated.map(String::from).or_else(in_body);
    code.filter(|it| it.len() <= 48 && it.bytes().all(|it| it.is_ascii_alphabetic()))
}

/// `Retry-After` in seconds, or the time that is left of the Hub's `RateLimit`.
fn wanted_pause(headers: &HeaderMap) -> Duration {
    let of_hub = || {
        let mut parts = header(headers, "ratelimit")?.split(';');
        parts.find_map(|part| part.trim().strip_prefix("t="))
    };
    let seconds = header(headers, "retry-after").or_else(of_hub);
    Duration::from_secs(seconds.and_then(|it| it.parse().ok()).unwrap_or(0))
}

impl Fault {
    pub fn fatal(kind: ErrorKind, cause: impl Into<String>) -> Self {
        Self::Final(Failure::Other(kind, cause.into()))
    }

    pub fn of_transport(error: reqwest::Error) -> Self {
        match (error.is_connect(), innermost(&error)) {
            (true, cause) => Self::Unreachable(format!("no connection was made ({cause})")),
            (false, cause) => Self::Passing(format!("the connection broke ({cause})")),
        }
    }

    pub fn of_answer(
        service: Service,
        status: StatusCode,
        headers: &HeaderMap,
        body: &[u8],
    ) -> Self {
        let code = code(headers, body).unwrap_or_default();
        let reason = match &code[..] {
            "" => status.canonical_reason().unwrap_or_default(),
            code => code,
        };
        let said = format!("the store answers {} {reason}", status.as_u16());
        let failure = |kind, remedy: &str| Failure::Other(kind, format!("{said}; {remedy}"));
        let absent = |remedy| Self::Final(failure(ErrorKind::NotFound, remedy));
        let refused = |remedy| Self::Stale(failure(ErrorKind::PermissionDenied, remedy));
        match (status.as_u16(), &code[..]) {
            (_, "NoSuchBucket" | "InvalidBucketName" | "ContainerNotFound") => {
                absent("there is no such bucket, so check its name and the endpoint")
            }
            (404, "RepoNotFound" | "RevisionNotFound") => {
                absent("check the repository and the revision, and for a private one HF_TOKEN")
            }
            (404 | 410, _) => Self::Final(Failure::Missing),
            (416, _) => Self::Final(Failure::Length(None)),
            (429 | 503, _) | (_, "SlowDown") => Self::Busy(said, wanted_pause(headers)),
            (408 | 500 | 502 | 504.., _)
            | (_, "RequestTimeout" | "BadDigest" | "Md5Mismatch" | "InternalError") => {
                Self::Passing(said)
            }
            (_, "RequestTimeTooSkewed") => refused("set this machine's clock"),
            (_, "ExpiredToken" | "TokenRefreshRequired" | "InvalidToken" | "InvalidTokenId") => {
                refused("the credentials are no longer valid, so log in again")
            }
            (401 | 403, _) => refused(match service {
                Service::Hub => {
                    "access is refused, so check the repository's name, its terms and HF_TOKEN"
                }
                Service::Web => "access is refused, so check the URL's signature, or the token",
                _ => {
                    "access is refused, so check the credentials and their rights, and the URL: \
                     without the right to list a bucket, what is missing is refused too"
                }
            }),
            _ => Self::Final(failure(ErrorKind::Other, "check the URL and the endpoint")),
        }
    }
}
