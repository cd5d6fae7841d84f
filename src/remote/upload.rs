//! Writing objects. One appears whole or not at all, and the store checks each part's MD5.

use std::fs::File;
use std::io::ErrorKind;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use serde::Deserialize;

use super::Folder;
use super::address::Service;
use super::call::{Call, Failure, Outcome, Reply};
use super::folder::{REQUEST_BYTES, cut};
use crate::error::require;
use crate::{Error, Result};

/// The limit of S3 and of Google. Azure's is higher.
const MAX_PARTS: usize = 10_000;

#[derive(Deserialize)]
struct Begun {
    #[serde(rename = "UploadId")]
    id: String,
}

struct Upload<'a> {
    folder: &'a Folder,
    name: &'a str,
    file: &'a File,
    path: &'a Path,
    len: usize,
}

impl Folder {
    pub fn check_writable(&self) -> Result<()> {
        let remedy = match self.address.service {
            Service::Hub => "upload the local folder with `hf upload`",
            Service::Web => "put the local folder's files on the server",
            _ => "",
        };
        require!(
            remedy.is_empty(),
            "{} can only be read; {remedy}",
            self.shown.display()
        );
        Ok(())
    }

    fn written(&self, name: &str, outcome: Outcome) -> Result<Reply> {
        outcome.map_err(|failure| self.error("write", name, failure))
    }

    fn write(&self, call: Call) -> Result<Reply> {
        let name = call.name.clone();
        self.written(&name, self.call(call)?)
    }

    pub fn put(&self, name: &str, bytes: Vec<u8>) -> Result<()> {
        self.write(Call::new("PUT", name).sending(bytes)).map(drop)
    }

    pub fn delete(&self, name: &str) -> Result<()> {
        match self.call(Call::new("DELETE", name))? {
            Ok(_) | Err(Failure::Missing) => Ok(()),
            Err(failure) => Err(self.error("remove", name, failure)),
        }
    }

    /// `path` stands for the file in messages.
    pub fn upload(&self, name: &str, file: &File, path: &Path, len: usize) -> Result<()> {
        let upload = Upload {
            folder: self,
            name,
            file,
            path,
            len,
        };
        match self.address.service {
            _ if len <= REQUEST_BYTES => self.put(name, upload.read(0..len)?),
            Service::Azure => upload.in_blocks(),
            _ => upload.in_parts(),
        }
    }
}

impl Upload<'_> {
    fn read(&self, range: Range<usize>) -> Result<Vec<u8>> {
        let mut bytes = vec![0; range.len()];
        let read = self.file.read_exact_at(&mut bytes, range.start as u64);
        read.map_err(Error::io("read", self.path)).map(|()| bytes)
    }

    fn call(&self, method: &'static str) -> Call {
        Call::new(method, self.name)
    }

    /// Sends each part by the call for its number, and returns their tags.
    fn send(&self, call: impl Fn(usize) -> Call) -> Result<Vec<String>> {
        let parts = cut(self.len, REQUEST_BYTES.max(self.len.div_ceil(MAX_PARTS)));
        let calls = (1..).zip(parts);
        let calls = calls.map(|(number, part)| Ok(call(number).sending(self.read(part)?)));
        let mut tags = Vec::new();
        self.folder.call_all(calls, |outcome| {
            tags.push(self.folder.written(self.name, outcome)?.etag);
            Ok(())
        })?;
        Ok(tags)
    }

    /// S3's multipart upload, which Google's XML API has too.
    fn in_parts(&self) -> Result<()> {
        let begun = self.folder.write(self.call("POST").with("uploads", ""))?;
        let Ok(Begun { id }) = quick_xml::de::from_reader(&begun.body[..]) else {
            let cause = "the store did not begin an upload in parts; check the endpoint";
            let failure = Failure::Other(ErrorKind::Other, cause.into());
            return Err(self.folder.error("write", self.name, failure));
        };
        let call = |method| self.call(method).with("uploadId", &id);
        let tags = self.send(|number| call("PUT").with("partNumber", number));
        let completed = tags.and_then(|tags| {
            let part = |(number, tag): (usize, String)| {
                let tag = quick_xml::escape::escape(tag);
                format!("<Part><PartNumber>{number}</PartNumber><ETag>{tag}</ETag></Part>")
            };
            let parts = String::from_iter((1..).zip(tags).map(part));
            let list = format!("<CompleteMultipartUpload>{parts}</CompleteMultipartUpload>");
            let outcome = match self.folder.call(call("POST").sending(list))? {
                // An attempt whose answer was lost may have ended the upload.
                Err(Failure::Missing) => match self.folder.call(Call::of_range(self.name, 0..1))? {
                    Ok(reply) if reply.total != Some(self.len) => Err(Failure::Missing),
                    outcome => outcome,
                },
                outcome => outcome,
            };
            self.folder.written(self.name, outcome)
        });
        if completed.is_err() {
            // Parts that stay are billed, though nothing lists them.
            self.folder.try_briefly(call("DELETE"));
        }
        completed.map(drop)
    }

    fn in_blocks(&self) -> Result<()> {
        // An id is Base64, and all have one length. Eight digits are both.
        let id = |number: usize| format!("{number:08}");
        let call = |kind| self.call("PUT").with("comp", kind);
        let tags = self.send(|number| call("block").with("blockid", id(number)))?;
        let block = |number| format!("<Latest>{}</Latest>", id(number));
        let blocks = String::from_iter((1..=tags.len()).map(block));
        let list =
            format!("<?xml version=\"1.0\" encoding=\"utf-8\"?><BlockList>{blocks}</BlockList>");
        self.folder.write(call("blocklist").sending(list)).map(drop)
    }
}
