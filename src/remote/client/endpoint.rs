//! Where each service has a folder's objects.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Url;

use crate::error::require;
use crate::remote::address::{Address, Service};
use crate::remote::call::Call;
use crate::remote::options::Settings;
use crate::{Error, Result};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');
const RESERVED_IN_PATH: &AsciiSet = &RESERVED.remove(b'/');

/// A variable that is set and not empty.
pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|it| !it.trim().is_empty())
}

pub(super) fn azure_account(settings: &Settings) -> Option<String> {
    let given = settings.text("account").map(String::from);
    given.or_else(|| variable("AZURE_STORAGE_ACCOUNT_NAME"))
}

/// Refuses what can be seen to be wrong without a request.
pub(super) fn check(address: &Address, settings: &Settings) -> Result<()> {
    folder(address, settings, "us-east-1", None).map(drop)
}

/// `region` and `configured`, which is an endpoint from the environment or a profile, are S3's.
pub(super) fn folder(
    address: &Address,
    settings: &Settings,
    region: &str,
    configured: Option<&str>,
) -> Result<Url> {
    let Address { root, path, .. } = address;
    let encoded = utf8_percent_encode(path, RESERVED_IN_PATH);
    let endpoint = settings.text("endpoint").or(configured);
    let endpoint = endpoint.map(|it| it.trim_end_matches('/'));
    let text = match (address.service, endpoint) {
        (Service::Web, _) => address.url.clone(),
        (Service::Hub, _) => {
            let hub = endpoint
                .map(String::from)
                .or_else(|| variable("HF_ENDPOINT"));
            let hub = hub.as_deref().unwrap_or("https://huggingface.co");
            format!("{}/{}", hub.trim_end_matches('/'), on_the_hub(address)?)
        }
        (_, Some(endpoint)) => format!("{endpoint}/{root}/{encoded}"),
        (Service::S3, None) => {
            let country = if region.starts_with("cn-") { ".cn" } else { "" };
            let host = format!("s3.{region}.amazonaws.com{country}");
            // The certificate covers one further label of a host's name.
            match root.contains('.') {
                true => format!("https://{host}/{root}/{encoded}"),
                false => format!("https://{root}.{host}/{encoded}"),
            }
        }
        (Service::Google, None) => format!("https://storage.googleapis.com/{root}/{encoded}"),
        (Service::Azure, None) => {
            let account = azure_account(settings).ok_or_else(|| {
                let remedy = "set the storage option account, or AZURE_STORAGE_ACCOUNT_NAME";
                Error::Usage(format!("az://{root} is in no known account; {remedy}"))
            })?;
            format!("https://{account}.blob.core.windows.net/{root}/{encoded}")
        }
    };
    let url = Url::parse(&text).ok();
    url.filter(|url| ["http", "https"].contains(&url.scheme()))
        .ok_or_else(|| {
            let what = "the URL or the endpoint is no web address";
            Error::Usage(format!("{what}; write it as in https://host:9000"))
        })
}

/// `datasets/owner/name@revision/folder` as the path that resolves its files.
fn on_the_hub(Address { root, path, .. }: &Address) -> Result<String> {
    let (kind, rest) = match &root[..] {
        "datasets" | "spaces" => (format!("{root}/"), path.clone()),
        _ => (String::new(), format!("{root}/{path}")),
    };
    let mut parts = rest.splitn(3, '/');
    let [owner, name, folder] = [(); 3].map(|()| parts.next().unwrap_or_default());
    require!(
        !name.is_empty(),
        "hf://{root}/{path} names no repository; write it as in hf://datasets/owner/name/train.shards"
    );
    let (name, revision) = name.split_once('@').unwrap_or((name, "main"));
    let folder = utf8_percent_encode(folder, RESERVED_IN_PATH);
    Ok(format!("{kind}{owner}/{name}/resolve/{revision}/{folder}"))
}

/// A query of the folder's, such as a signature, goes with every object.
pub(super) fn object(folder: &Url, call: &Call) -> Url {
    let mut url = folder.clone();
    url.set_path(&format!(
        "{}/{}",
        folder.path().trim_end_matches('/'),
        call.name
    ));
    if !call.query.is_empty() {
        let pairs = call
            .query
            .iter()
            .map(|(key, value)| match value.is_empty() {
                true => key.to_string(),
                false => format!("{key}={}", utf8_percent_encode(value, RESERVED)),
            });
        url.set_query(Some(&Vec::from_iter(pairs).join("&")));
    }
    url
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Remote;

    #[test]
    fn each_service_has_its_own_form_of_address() {
        let plain = Remote::new;
        let hub = || plain().option("endpoint", "https://hub.example/");
        for (url, remote, expected) in [
            (
                "s3://b/a b+c/",
                plain(),
                "https://b.s3.eu-west-1.amazonaws.com/a%20b%2Bc/x",
            ),
            (
                "s3://b.c",
                plain(),
                "https://s3.eu-west-1.amazonaws.com/b.c/x",
            ),
            ("gs://b/a", plain(), "https://storage.googleapis.com/b/a/x"),
            (
                "az://c/a",
                plain().option("account", "me"),
                "https://me.blob.core.windows.net/c/a/x",
            ),
            (
                "hf://datasets/o/n@v1/a/b",
                hub(),
                "https://hub.example/datasets/o/n/resolve/v1/a/b/x",
            ),
            ("hf://o/n", hub(), "https://hub.example/o/n/resolve/main/x"),
            (
                "https://host/a?sig=1%2B",
                plain(),
                "https://host/a/x?sig=1%2B",
            ),
        ] {
            let address = Address::parse(url.as_ref()).unwrap();
            let settings = remote.settings(address.service).unwrap();
            let folder = folder(&address, &settings, "eu-west-1", None).unwrap();
            assert_eq!(object(&folder, &Call::new("GET", "x")).as_str(), expected);
        }
    }
}
