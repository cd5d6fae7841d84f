//! Each service's credentials. reqsign finds them, and renews those that say when they expire.

use std::path::PathBuf;
use std::time::Duration;

use bytes::Bytes;
use http::header::{AUTHORIZATION, HeaderValue};
use reqsign_core::{CommandOutput, Context, Error, OsEnv, Signer};
use reqwest::Url;
use {reqsign_aws_v4 as aws, reqsign_azure_storage as azure, reqsign_google as google};

use super::Client;
use super::endpoint::{self, azure_account, variable};
use crate::remote::address::Service;
use crate::remote::options::Settings;

type Result<T, E = Error> = std::result::Result<T, E>;

/// Away from a cloud, asking its metadata service takes this long.
const CREDENTIAL_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) struct Signing {
    pub folder: Url,
    pub region: String,
    way: Way,
}

enum Way {
    Anonymous,
    Bearer(String),
    Aws(Signer<aws::Credential>),
    Google(Signer<google::Credential>),
    Azure(Signer<azure::Credential>),
}

/// What reqsign needs of the machine. tokio's own processes would take over `SIGCHLD`.
#[derive(Clone, Debug)]
struct Machine(reqwest::Client);

fn unexpected(cause: impl ToString) -> Error {
    Error::unexpected(cause.to_string())
}

impl reqsign_core::FileRead for Machine {
    async fn file_read(&self, path: &str) -> Result<Vec<u8>> {
        std::fs::read(path).map_err(unexpected)
    }
}

impl reqsign_core::HttpSend for Machine {
    async fn http_send(&self, request: http::Request<Bytes>) -> Result<http::Response<Bytes>> {
        let mut request = reqwest::Request::try_from(request).map_err(unexpected)?;
        *request.timeout_mut() = Some(CREDENTIAL_TIMEOUT);
        let response = self.0.execute(request).await.map_err(unexpected)?;
        let mut head = http::Response::new(());
        (*head.status_mut(), *head.headers_mut()) = (response.status(), response.headers().clone());
        let body = response.bytes().await.map_err(unexpected)?;
        Ok(head.map(|()| body))
    }
}

impl reqsign_core::CommandExecute for Machine {
    async fn command_execute(&self, program: &str, arguments: &[&str]) -> Result<CommandOutput> {
        let mut command = std::process::Command::new(program);
        command.args(arguments);
        let output = tokio::task::spawn_blocking(move || command.output()).await;
        let output = output.map_err(unexpected)?.map_err(unexpected)?;
        Ok(CommandOutput {
            status: output.status.code().unwrap_or(-1),
            stdout: output.stdout,
            stderr: output.stderr,
        })
    }
}

impl Signing {
    /// An error is its cause and its remedy.
    pub async fn new(client: &Client) -> Result<Self, String> {
        let (settings, machine) = (&client.settings, Machine(client.network.http.clone()));
        let context = Context::new()
            .with_env(OsEnv)
            .with_file_read(machine.clone())
            .with_http_send(machine.clone())
            .with_command_execute(machine);
        let (mut region, mut configured) = (String::new(), None);
        if client.address.service == Service::S3 {
            let profile = settings.text("profile").into_iter();
            let config = profile.fold(aws::SharedConfig::new(), aws::SharedConfig::with_profile);
            let config = config.load(&context).await;
            let config = config.map_err(|cause| format!("{cause}; correct it"))?;
            let told = client.region.get().map(String::as_str);
            let known = told.or(settings.text("region")).or(config.region());
            region = known.unwrap_or("us-east-1").into();
            configured =
                variable("AWS_ENDPOINT_URL_S3").or(config.endpoint_url().map(String::from));
        }
        let folder = endpoint::folder(&client.address, settings, &region, configured.as_deref());
        let way = match (client.address.service, settings.text("token")) {
            _ if settings.is_anonymous => Way::Anonymous,
            (_, Some(token)) => Way::Bearer(token.into()),
            (Service::S3, _) => Way::Aws(aws_signer(context, settings, &region)),
            (Service::Google, _) => Way::Google(google_signer(context, settings)),
            (Service::Azure, _) => Way::Azure(azure_signer(context, settings)?),
            (Service::Hub, _) => hub_token().map_or(Way::Anonymous, Way::Bearer),
            (Service::Web, _) => Way::Anonymous,
        };
        Ok(Self {
            folder: folder.map_err(|error| error.to_string())?,
            region,
            way,
        })
    }

    /// reqsign's own errors are not shown, since they may quote a token service's answer.
    pub async fn sign(&self, request: &mut http::request::Parts) -> Result<(), String> {
        let (signed, remedy) = match &self.way {
            Way::Anonymous => return Ok(()),
            Way::Bearer(token) => {
                let value = HeaderValue::try_from(format!("Bearer {token}"));
                let value = value.map_err(|_| "the token holds a line end; copy it again")?;
                request.headers.insert(AUTHORIZATION, value);
                return Ok(());
            }
            Way::Aws(signer) => (
                signer.sign(request, None).await,
                "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or run `aws sso login`",
            ),
            Way::Google(signer) => (
                signer.sign(request, None).await,
                "set GOOGLE_APPLICATION_CREDENTIALS, or run `gcloud auth application-default login`",
            ),
            Way::Azure(signer) => (
                signer.sign(request, None).await,
                "set AZURE_STORAGE_ACCOUNT_KEY or AZURE_STORAGE_SAS_TOKEN, or run `az login`",
            ),
        };
        signed.map_err(|_| {
            format!(
                "no valid credentials were found; {remedy}. Public data needs the storage option \
                 anonymous=true"
            )
        })
    }
}

fn aws_signer(context: Context, settings: &Settings, region: &str) -> Signer<aws::Credential> {
    let signer = aws::RequestSigner::new("s3", region);
    if let Some((id, secret)) =
        (settings.text("access_key_id")).zip(settings.text("secret_access_key"))
    {
        let keys = aws::StaticCredentialProvider::new(id, secret);
        let token = settings.text("session_token").into_iter();
        let keys = token.fold(keys, aws::StaticCredentialProvider::with_session_token);
        return Signer::new(context, keys, signer);
    }
    let mut chain = aws::DefaultCredentialProvider::builder();
    if let Some(profile) = settings.text("profile") {
        // No other identity stands in for the one that was named.
        chain = chain.with_profile(profile).no_env().no_web_identity();
    }
    if !settings.asks_metadata || settings.text("profile").is_some() {
        chain = chain.no_ecs().no_imds();
    }
    Signer::new(context, chain.build(), signer)
}

fn google_signer(context: Context, settings: &Settings) -> Signer<google::Credential> {
    let signer = google::RequestSigner::new("storage");
    if let Some(path) = settings.text("credentials_file") {
        return Signer::new(context, google::FileCredentialProvider::new(path), signer);
    }
    let mut chain = google::DefaultCredentialProvider::builder();
    if !settings.asks_metadata {
        chain = chain.no_vm_metadata();
    }
    Signer::new(context, chain.build(), signer)
}

fn azure_signer(
    context: Context,
    settings: &Settings,
) -> Result<Signer<azure::Credential>, String> {
    let signer = azure::RequestSigner::new();
    let key = settings.text("account_key").map(String::from);
    let given = if let Some(token) = settings.text("sas_token") {
        azure::StaticCredentialProvider::new_sas_token(token.trim_start_matches('?'))
    } else if let Some(key) = key.or_else(|| variable("AZURE_STORAGE_ACCOUNT_KEY")) {
        let account = azure_account(settings);
        let account = account.ok_or("a key needs its account; set the storage option account")?;
        azure::StaticCredentialProvider::new_shared_key(&account, &key)
    } else {
        let mut chain = azure::DefaultCredentialProvider::builder();
        if !settings.asks_metadata {
            chain = chain.no_imds();
        }
        return Ok(Signer::new(context, chain.build(), signer));
    };
    Ok(Signer::new(context, given, signer))
}

/// Where `huggingface_hub` looks for it.
fn hub_token() -> Option<String> {
    let path = |name, below| variable(name).map(|path| PathBuf::from(path).join(below));
    let file = || {
        let file = variable("HF_TOKEN_PATH")
            .map(PathBuf::from)
            .or_else(|| path("HF_HOME", "token"))
            .or_else(|| path("XDG_CACHE_HOME", "huggingface/token"))
            .or_else(|| path("HOME", ".cache/huggingface/token"));
        std::fs::read_to_string(file?).ok()
    };
    let token = variable("HF_TOKEN").or_else(file)?;
    Some(token.trim().to_owned()).filter(|token| !token.is_empty())
}
