//! Who may order what: the bearer token, and signed URLs.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, Uri};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD_INDIFFERENT as BASE64;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use subtle::ConstantTimeEq;

use super::Settings;
use super::refusal::{Kind, Result};
use super::settings::invalid;

/// The length of an HMAC-SHA256.
pub(super) const SIGNATURE_BYTES: usize = 32;

/// A key for signed URLs. A signature is the HMAC-SHA256 of the salt and then the URL, in URL-safe base64.
///
/// It is not `Debug`, so that it cannot reach a log.
#[derive(Clone)]
pub struct SigningKey(Hmac<Sha256>);

impl SigningKey {
    /// The salt may be empty.
    ///
    /// # Errors
    /// Fails if the key is.
    pub fn new(key: &[u8], salt: &[u8]) -> std::io::Result<Self> {
        let keyed = Hmac::new_from_slice(key).ok().filter(|_| !key.is_empty());
        keyed.map(|it| Self(it.chain_update(salt))).ok_or_else(|| invalid("a key is empty"))
    }

    /// From lists in hex, with commas. `names` are those of the two variables that hold them.
    pub(crate) fn list(keys: &str, salts: &str, names: [&str; 2]) -> std::io::Result<Vec<Self>> {
        let decode = |list: &str, name: &str| {
            let items =
                list.split(',').filter(|_| !list.is_empty()).map(|it| hex::decode(it.trim()));
            let items: Result<Vec<_>, _> = items.collect();
            items
                .map_err(|_| invalid(format!("{name} must be in hex, with commas between several")))
        };
        let keys = decode(keys, names[0])?;
        let mut salts = decode(salts, names[1])?;
        if salts.is_empty() {
            salts.resize(keys.len(), Vec::new());
        }
        if keys.len() != salts.len() {
            return Err(invalid(format!(
                "{} must have a key for each salt of {}",
                names[0], names[1]
            )));
        }
        keys.iter().zip(&salts).map(|(key, salt)| Self::new(key, salt)).collect()
    }
}

/// How far a request may go.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Grant {
    /// It has the token or a signature.
    Trusted,
    /// The service is open to anyone.
    Anyone,
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}

pub(super) fn is_same(given: &str, secret: &str) -> bool {
    given.as_bytes().ct_eq(secret.as_bytes()).into()
}

/// Refuses a URL whose time has passed, and otherwise gives what is left of it.
pub(super) fn time_left(unix_seconds: u64, kind: Kind) -> Result<Duration> {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    Duration::from_secs(unix_seconds)
        .checked_sub(now)
        .ok_or_else(|| kind.because("the URL has expired"))
}

impl Settings {
    /// Whether strangers must show something before they get a picture.
    pub(crate) fn is_guarded(&self) -> bool {
        self.token.is_some() || !self.keys.is_empty() || self.secret.is_some()
    }

    /// Whether the operator has narrowed what strangers may order. They may then do nothing else.
    fn is_restricted(&self) -> bool {
        self.is_guarded() || self.only_presets || self.imgproxy.is_some()
    }

    /// For uploads and metrics, which no signature opens.
    pub(super) fn require_token(&self, headers: &HeaderMap) -> Result<()> {
        match (&self.token, bearer(headers)) {
            (Some(token), Some(given)) if is_same(given, token) => Ok(()),
            (Some(_), Some(_)) => Err(Kind::UNAUTHORIZED.because("the token is wrong")),
            (Some(_), None) => {
                Err(Kind::UNAUTHORIZED.because("this route wants the header `Authorization: Bearer TOKEN`"))
            }
            (None, _) if self.is_restricted() => Err(Kind::FORBIDDEN
                .because("this route is closed, since the service restricts its jobs and has no FRAMESEAM_TOKEN")),
            (None, _) => Ok(()),
        }
    }

    /// Whether one of the keys gives this signature, when it is cut to `length` bytes.
    pub(super) fn has_signed(&self, text: &str, signature: &str, length: usize) -> bool {
        let Some(signature) = BASE64.decode(signature).ok().filter(|it| it.len() == length) else {
            return false;
        };
        let signs =
            |key: &SigningKey| key.0.clone().chain_update(text).verify_truncated_left(&signature);
        self.keys.iter().any(|key| signs(key).is_ok())
    }

    /// For a GET of an original. `is_signed` is asked only if there are keys.
    pub(super) fn admit(
        &self,
        headers: &HeaderMap,
        is_signed: impl FnOnce() -> bool,
    ) -> Result<Grant> {
        let by_token = self.token.is_some().then(|| self.require_token(headers));
        if let Some(Ok(())) = by_token {
            return Ok(Grant::Trusted);
        }
        if let Some(secret) = &self.secret
            && !bearer(headers).is_some_and(|given| is_same(given, secret))
        {
            return Err(Kind::FORBIDDEN
                .because("the secret in the header `Authorization` is missing or wrong"));
        }
        if !self.keys.is_empty() {
            let wrong = || Kind::FORBIDDEN.because("the URL's signature is missing or wrong");
            return is_signed().then_some(Grant::Trusted).ok_or_else(wrong);
        }
        match by_token {
            _ if self.secret.is_some() => Ok(Grant::Trusted),
            Some(Err(refusal)) => Err(refusal),
            _ => Ok(Grant::Anyone),
        }
    }

    /// As [`Self::admit`], for the service's own routes. Their signature is the last parameter, and
    /// covers all before it.
    pub(super) fn admit_to_own_route(&self, uri: &Uri, headers: &HeaderMap) -> Result<Grant> {
        let query = uri.query().unwrap_or_default();
        let (text, last) = match query.rsplit_once('&') {
            Some((before, last)) => (format!("{}?{before}", uri.path()), last),
            None => (uri.path().into(), query),
        };
        let signature = last.strip_prefix("signature=");
        let is_signed = || signature.is_some_and(|it| self.has_signed(&text, it, SIGNATURE_BYTES));
        let grant = self.admit(headers, is_signed)?;
        // imgproxy's variables bound its own URLs only, so these routes would be a way round them.
        if self.imgproxy.is_some() && (grant == Grant::Anyone || self.keys.is_empty()) {
            self.require_token(headers)?;
        }
        Ok(grant)
    }
}
