//! One attempt at a call: its request, its redirects, and its answer.

use std::io::ErrorKind;
use std::ops::Range;
use std::sync::{Arc, PoisonError};
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bstr::ByteSlice;
use bytes::Bytes;
use http::{HeaderMap, StatusCode};
use md5::{Digest, Md5};
use reqwest::{Response, Url};
use tokio::time::timeout;

use super::fault::{Fault, code, header};
use super::signing::Signing;
use super::{Client, Shared, endpoint};
use crate::remote::address::Service;
use crate::remote::call::{Call, Count, Failure, Reply};

const MAX_REDIRECTS: usize = 8;
/// The most of an answer that is no range: room for the largest manifest.
const MAX_BODY: usize = 256 << 20;
const MAX_REFUSAL: usize = 64 << 10;
/// In bytes a second. A body that moves more slowly counts as stalled.
const SLOWEST: usize = 16 << 10;
const SIGNING_PATIENCE: Duration = Duration::from_secs(60);
const AZURE_VERSION: &str = "2023-11-03";

/// The bytes that a `Content-Range` says follow, and the whole length if it says that.
fn content_range(headers: &HeaderMap) -> Option<(Range<usize>, Option<usize>)> {
    let stated = header(headers, "content-range")?.strip_prefix("bytes ")?;
    let ((first, last), total) = stated
        .split_once('/')
        .and_then(|(part, total)| part.split_once('-').zip(Some(total)))?;
    let end = last.parse::<usize>().ok()?.checked_add(1)?;
    Some((first.parse().ok()?..end, total.parse().ok()))
}

impl Client {
    pub(super) async fn attempt(&self, call: &Call) -> Result<Reply, Fault> {
        let signing = self.signing().await?;
        let outcome = self.exchange(call, &signing).await;
        if let Err(Fault::Stale(_)) = outcome {
            // Of the many calls that fail together, only the first drops the credentials.
            let mut current = self.signing.lock().await;
            current.take_if(|current| Arc::ptr_eq(current, &signing));
        }
        outcome
    }

    async fn signing(&self) -> Result<Arc<Signing>, Fault> {
        let mut current = self.signing.lock().await;
        if let Some(signing) = &*current {
            return Ok(signing.clone());
        }
        let made = Signing::new(self).await;
        let made = made.map_err(|cause| Fault::fatal(ErrorKind::InvalidInput, cause))?;
        Ok(current.insert(Arc::new(made)).clone())
    }

    async fn exchange(&self, call: &Call, signing: &Signing) -> Result<Reply, Fault> {
        let own = endpoint::object(&signing.folder, call);
        if self.address.service != Service::Hub || call.range.is_none() {
            return self.follow(call, signing, own).await;
        }
        let kept = {
            let mut all = self
                .redirects
                .lock()
                .unwrap_or_else(PoisonError::into_inner);
            all.entry(call.name.clone()).or_default().clone()
        };
        let target = self.resolve(call, signing, own, &kept).await?;
        let outcome = self.follow(call, signing, target.clone()).await;
        let is_elsewhere = target.origin() != signing.folder.origin();
        match outcome {
            Err(Fault::Stale(failure) | Fault::Final(failure)) if is_elsewhere => {
                kept.lock().await.take_if(|kept| *kept == target);
                Err(Fault::Stale(failure))
            }
            outcome => outcome,
        }
    }

    /// Where the Hub has an object. It allows few such questions, and may sign its answer for the
    /// range that was asked for, so it is asked once and for none.
    async fn resolve(
        &self,
        call: &Call,
        signing: &Signing,
        mut url: Url,
        kept: &Shared<Url>,
    ) -> Result<Url, Fault> {
        let mut kept = kept.lock().await;
        if let Some(target) = &*kept {
            return Ok(target.clone());
        }
        let head = Call {
            meter: call.meter.clone(),
            ..Call::new("HEAD", &call.name)
        };
        for _ in 0..MAX_REDIRECTS {
            let response = self.send(&head, signing, &url).await?;
            let Some(next) = self.redirect(&response, &url)? else {
                self.receive(&head, signing, response).await?;
                break;
            };
            url = next;
            if url.origin() != signing.folder.origin() {
                break;
            }
        }
        Ok(kept.insert(url).clone())
    }

    async fn follow(&self, call: &Call, signing: &Signing, mut url: Url) -> Result<Reply, Fault> {
        for _ in 0..MAX_REDIRECTS {
            let response = self.send(call, signing, &url).await?;
            match self.redirect(&response, &url)? {
                Some(next) => url = next,
                None => return self.receive(call, signing, response).await,
            }
        }
        let cause = "the server redirects in a circle; check the URL";
        Err(Fault::fatal(ErrorKind::Other, cause))
    }

    fn redirect(&self, response: &Response, from: &Url) -> Result<Option<Url>, Fault> {
        let is_followed = matches!(self.address.service, Service::Hub | Service::Web)
            && response.status().is_redirection();
        let location = header(response.headers(), "location").filter(|_| is_followed);
        match location.and_then(|it| from.join(it).ok()) {
            Some(next) if ![from.scheme(), "https"].contains(&next.scheme()) => {
                let cause = "the server redirects to an address without TLS; give that one, if you trust it";
                Err(Fault::fatal(ErrorKind::Other, cause))
            }
            next => Ok(next),
        }
    }

    fn headers(&self, call: &Call) -> Vec<(&'static str, String)> {
        let mut headers = vec![("accept-encoding", "identity".into())];
        if let Some(range) = &call.range {
            headers.push(("range", format!("bytes={}-{}", range.start, range.end - 1)));
        }
        if matches!(call.method, "PUT" | "POST") {
            headers.push(("content-length", call.body.len().to_string()));
        }
        if call.method == "PUT" {
            headers.push((
                "content-md5",
                BASE64_STANDARD.encode(Md5::digest(&call.body)),
            ));
        }
        if self.address.service == Service::Azure {
            headers.push(("x-ms-version", AZURE_VERSION.into()));
            if call.method == "PUT" && call.query.is_empty() {
                headers.push(("x-ms-blob-type", "BlockBlob".into()));
            }
        }
        headers
    }

    /// Credentials go to the folder's own host alone.
    async fn send(&self, call: &Call, signing: &Signing, url: &Url) -> Result<Response, Fault> {
        let unsound = || Fault::fatal(ErrorKind::InvalidInput, "the URL is not sound; check it");
        let request = http::Request::builder()
            .method(call.method)
            .uri(url.as_str());
        let request = (self.headers(call).into_iter()).fold(request, |request, (name, value)| {
            request.header(name, value)
        });
        let (mut parts, ()) = request.body(()).map_err(|_| unsound())?.into_parts();
        if url.origin() == signing.folder.origin() {
            let signed = timeout(SIGNING_PATIENCE, signing.sign(&mut parts)).await;
            let late = "getting credentials does not end; check their process or service";
            signed
                .unwrap_or(Err(late.into()))
                .map_err(Fault::Unsigned)?;
        }
        let request = self
            .network
            .http
            .request(parts.method, parts.uri.to_string());
        let request = request.headers(parts.headers).body(call.body.clone());
        let request = request.build().map_err(|_| unsound())?;

        call.meter.add(Count::Requests, 1);
        // A store may take minutes to join an upload's parts.
        let least = if call.body.is_empty() {
            0
        } else {
            120 * SLOWEST
        };
        let patience = self.patience(call.body.len().max(least));
        match timeout(patience, self.network.http.execute(request)).await {
            Ok(response) => response.map_err(Fault::of_transport),
            Err(_) => Err(Fault::Unreachable(format!(
                "no answer came in {patience:?}"
            ))),
        }
    }

    fn patience(&self, bytes: usize) -> Duration {
        self.settings.timeout + Duration::from_secs((bytes / SLOWEST) as u64)
    }

    /// It stops once there are more than `most` bytes.
    async fn body(&self, call: &Call, mut response: Response, most: usize) -> Result<Bytes, Fault> {
        let stalled = |_| Fault::Passing("the answer stalled".into());
        let expected = response.content_length().unwrap_or(0) as usize;
        let mut bytes = Vec::with_capacity(expected.min(most));
        let read = async {
            while bytes.len() <= most {
                let chunk = timeout(self.settings.timeout, response.chunk()).await;
                match chunk.map_err(stalled)?.map_err(Fault::of_transport)? {
                    Some(chunk) => {
                        call.meter.add(Count::Bytes, chunk.len());
                        bytes.extend_from_slice(&chunk);
                    }
                    None => break,
                }
            }
            Ok(())
        };
        timeout(self.patience(most), read)
            .await
            .map_err(stalled)??;
        Ok(bytes.into())
    }

    async fn receive(
        &self,
        call: &Call,
        signing: &Signing,
        mut response: Response,
    ) -> Result<Reply, Fault> {
        let (status, length) = (response.status(), response.content_length());
        let (service, headers) = (self.address.service, std::mem::take(response.headers_mut()));
        if !status.is_success() {
            let body = self.body(call, response, MAX_REFUSAL).await;
            let fault = Fault::of_answer(service, status, &headers, &body.unwrap_or_default());
            return Err(self.of_other_region(&headers, signing).unwrap_or(fault));
        }
        let etag = header(&headers, "etag").unwrap_or_default().into();
        let Some(range) = &call.range else {
            let body = self.body(call, response, MAX_BODY).await?;
            // The end of an upload can fail after its status has been sent.
            return match call.method == "POST" && !body.contains_str("MultipartUploadResult") {
                true if code(&headers, &body).is_some() => {
                    Err(Fault::of_answer(service, status, &headers, &body))
                }
                true => Err(Fault::Passing("the answer has no result".into())),
                false => Ok(Reply {
                    body,
                    total: None,
                    etag,
                }),
            };
        };
        let total = match (status, content_range(&headers)) {
            (StatusCode::PARTIAL_CONTENT, Some((given, total))) if given == *range => total,
            (StatusCode::PARTIAL_CONTENT, Some((_, Some(total)))) if total < range.end => {
                return Err(Fault::Final(Failure::Length(Some(total))));
            }
            (StatusCode::PARTIAL_CONTENT, _) => {
                return Err(Fault::Passing("the answer has another range".into()));
            }
            // The range was the whole object.
            _ if range.start == 0 && length == Some(range.end as u64) => None,
            _ => {
                return Err(Fault::fatal(
                    ErrorKind::Unsupported,
                    "the server ignores the header Range, and so cannot give single samples; use one \
                     that has ranges, such as nginx, or download the folder",
                ));
            }
        };
        let body = self.body(call, response, range.len()).await?;
        match body.len() == range.len() {
            true => Ok(Reply { body, total, etag }),
            false => Err(Fault::Passing(format!(
                "the answer has {} bytes in place of {}",
                body.len(),
                range.len()
            ))),
        }
    }

    /// S3 names a bucket's region when it is asked in another.
    fn of_other_region(&self, headers: &HeaderMap, signing: &Signing) -> Option<Fault> {
        let is_name = |it: &&str| {
            it.bytes()
                .all(|it| it.is_ascii_alphanumeric() || it == b'-')
        };
        let region = header(headers, "x-amz-bucket-region").filter(is_name)?;
        (self.address.service == Service::S3 && !["", &signing.region].contains(&region))
            .then_some(())?;
        self.region.get_or_init(|| region.into());
        let cause = format!("the bucket is in {region}; set the storage option region");
        Some(Fault::Stale(Failure::Other(ErrorKind::Other, cause)))
    }
}
