//! Originals in S3, and in what is compatible with it. `reqsign` finds the credentials and signs.
//!
//! The endpoint is the operator's, and no request can name another. So its address is not judged.

use std::collections::HashMap;
use std::{env, io};

use axum::http::{self, HeaderMap};
use axum::response::Response;
use parking_lot::Mutex;
use percent_encoding::utf8_percent_encode;
use reqsign_aws_v4::{
    AssumeRoleCredentialProvider, Credential, DefaultCredentialProvider, EMPTY_STRING_SHA256,
    RequestSigner,
};
use reqsign_core::{Context, OsEnv, SignRequest, Signer};
use reqsign_crypto_rustcrypto::RustCryptoProvider;
use reqsign_file_read_tokio::TokioFileRead;
use reqsign_http_send_reqwest::ReqwestHttpSend;
use reqwest::redirect::Policy;
use reqwest::{Client, Url};

use super::{IN_A_PATH, web};
use crate::serve::Settings;
use crate::serve::refusal::{Kind, Result, causes};
use crate::serve::settings::invalid;

/// S3 names a bucket's region in this header, when it has been asked in another.
const REGION: &str = "x-amz-bucket-region";
/// Requests may name any number of buckets, so the list of their regions starts afresh at this length.
const MAX_KNOWN_REGIONS: usize = 1000;

/// What is not set comes from the usual `AWS_*` variables.
#[derive(Clone, Default)]
pub(in crate::serve) struct S3Settings {
    /// It is on in any case if the origin or an allowed source is in S3.
    pub is_on: bool,
    pub region: Option<String>,
    pub endpoint: Option<String>,
    /// Whether the endpoint wants the bucket in its host's name, and not in the path.
    pub is_virtual_hosted: bool,
    pub role: Option<String>,
    pub external_id: Option<String>,
    /// If it is empty, any is.
    pub allowed_buckets: Vec<String>,
    pub denied_buckets: Vec<String>,
}

#[derive(Debug)]
pub(in crate::serve) struct Object {
    bucket: String,
    pub key: String,
    version: Option<String>,
}

pub(super) struct S3 {
    settings: S3Settings,
    client: Client,
    context: Context,
    /// It keeps the credentials, and renews them.
    signer: Signer<Credential>,
    endpoint: Option<Url>,
    usual_region: String,
    /// Of the buckets that have proved to be elsewhere.
    regions: Mutex<HashMap<String, String>>,
}

/// Whether it can stand in a host's name without changing the rest.
fn is_label(name: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._".contains(&byte);
    name.starts_with(|it: char| it.is_ascii_alphanumeric()) && name.bytes().all(is_plain)
}

impl S3 {
    pub fn new(all: &Settings) -> io::Result<Self> {
        let settings = all.s3.clone();
        let or_variable = |own: &Option<String>, names: [&str; 2]| {
            let set = names.into_iter().filter_map(|name| env::var(name).ok());
            own.iter().cloned().chain(set).find(|value| !value.is_empty())
        };
        let region = or_variable(&settings.region, ["AWS_REGION", "AWS_DEFAULT_REGION"]);
        let region = region.unwrap_or("us-east-1".into());
        let endpoint = or_variable(&settings.endpoint, ["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"]);
        // imgproxy takes a bare host for plain HTTP.
        let endpoint =
            endpoint.map(|it| if it.contains("://") { it } else { format!("http://{it}") });
        let endpoint = endpoint.as_deref().map(Url::parse).transpose();
        let endpoint = endpoint.map_err(|error| invalid(format!("the endpoint of S3: {error}")))?;

        let client = web::build(Client::builder().redirect(Policy::none()), all)?;
        let context = Context::new()
            .with_env(OsEnv)
            .with_crypto(RustCryptoProvider::new())
            .with_file_read(TokioFileRead)
            .with_http_send(ReqwestHttpSend::new(client.clone()));
        let own = DefaultCredentialProvider::new();
        let mut signer = Signer::new(context.clone(), own, RequestSigner::new("sts", &region));
        if let Some(role) = settings.role.clone() {
            let assumed = AssumeRoleCredentialProvider::new(role, signer);
            let mut assumed = assumed.with_region(region.clone()).with_regional_sts_endpoint();
            if let Some(id) = settings.external_id.clone() {
                assumed = assumed.with_external_id(id);
            }
            signer = Signer::new(context.clone(), assumed, RequestSigner::new("s3", &region));
        }
        let regions = Mutex::default();
        Ok(Self { settings, client, context, signer, endpoint, usual_region: region, regions })
    }

    /// `name` is the bucket, a slash and the key.
    pub fn object(&self, name: &str, version: Option<&str>) -> Result<Object> {
        let named =
            name.split_once('/').filter(|(bucket, key)| is_label(bucket) && !key.is_empty());
        let (bucket, key) = named
            .ok_or_else(|| Kind::BAD_SOURCE.because("an object is named as s3://BUCKET/KEY"))?;
        let S3Settings { allowed_buckets: allowed, denied_buckets: denied, .. } = &self.settings;
        let bucket = bucket.to_owned();
        if denied.iter().any(|it| it.eq_ignore_ascii_case(&bucket))
            || !allowed.is_empty() && !allowed.contains(&bucket)
        {
            return Err(Kind::BAD_SOURCE.because("this service does not read that bucket"));
        }
        Ok(Object { bucket, key: key.into(), version: version.map(Into::into) })
    }

    pub async fn get(&self, object: &Object, conditions: HeaderMap) -> Result<Response> {
        let known = self.regions.lock().get(&object.bucket).cloned();
        let region = known.as_deref().unwrap_or(&self.usual_region);
        let response = self.get_in(region, object, &conditions).await?;
        let named = response.headers().get(REGION).and_then(|it| it.to_str().ok());
        let elsewhere = named.filter(|&named| named != region && is_label(named));
        let Some(region) = elsewhere.filter(|_| !response.status().is_success()) else {
            return Ok(response);
        };
        let region = region.to_owned();
        self.remember(&object.bucket, &region);
        self.get_in(&region, object, &conditions).await
    }

    fn remember(&self, bucket: &str, region: &str) {
        let mut regions = self.regions.lock();
        if regions.len() >= MAX_KNOWN_REGIONS {
            regions.clear();
        }
        regions.insert(bucket.into(), region.into());
    }

    async fn get_in(
        &self,
        region: &str,
        object: &Object,
        conditions: &HeaderMap,
    ) -> Result<Response> {
        let url = self.url(region, object);
        let signed = self.signed_headers(region, &url).await.map_err(|error| {
            tracing::error!("cannot sign a request to S3: {}", causes(&error));
            Kind::INTERNAL
                .because("this service has no working credentials for S3; its log says why")
        })?;
        web::send(|| self.client.get(&url).headers(signed.clone()).headers(conditions.clone()))
            .await
    }

    async fn signed_headers(&self, region: &str, url: &str) -> reqsign_core::Result<HeaderMap> {
        let request = http::Request::get(url).header("x-amz-content-sha256", EMPTY_STRING_SHA256);
        let (mut head, ()) = request.body(())?.into_parts();
        let credential = self.signer.credential_for(None).await?;
        let signer = RequestSigner::new("s3", region);
        signer.sign_request(&self.context, &mut head, Some(&credential), None).await?;
        Ok(head.headers)
    }

    fn url(&self, region: &str, Object { bucket, key, version }: &Object) -> String {
        let (endpoint, is_virtual_hosted) = match &self.endpoint {
            Some(own) => {
                (own.as_str().trim_end_matches('/').to_owned(), self.settings.is_virtual_hosted)
            }
            None => {
                let country = if region.starts_with("cn-") { ".cn" } else { "" };
                // Amazon's certificate does not cover a name with dots, and a host's has no capitals.
                let fits_a_host =
                    !bucket.contains(|it: char| "._".contains(it) || it.is_uppercase());
                (format!("https://s3.{region}.amazonaws.com{country}"), fits_a_host)
            }
        };
        let folder = match is_virtual_hosted {
            true => endpoint.replacen("://", &format!("://{bucket}."), 1),
            false => format!("{endpoint}/{bucket}"),
        };
        let query =
            version.as_ref().map(|it| format!("?versionId={}", utf8_percent_encode(it, IN_A_PATH)));
        format!("{folder}/{}{}", utf8_percent_encode(key, IN_A_PATH), query.unwrap_or_default())
    }
}
