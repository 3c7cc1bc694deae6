//! The model's file in Hugging Face's cache, and its download.
//!
//! The `hf-hub` crate would do this, but it depends on code that has no permissive licence.

use std::env::var_os;
use std::ffi::OsString;
use std::fs;
use std::io::{self, Read};
use std::path::PathBuf;
use std::time::Duration;

use sha2::{Digest, Sha256};
use ureq::tls::{RootCerts, TlsConfig};

use crate::runtime::{Error, ErrorKind, Result};
use crate::save;

/// One revision, so that results do not change with the day of the download.
const REVISION: &str = "ed25f3a31f01632728cabb09d1542f84ab7b0056";
const SHA256: &str = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1";
const BYTES: u64 = 88_249_960;
const FILE: &str = "model.safetensors";

/// To connect, for the answer to begin, and for all of it.
const PATIENCE: [Duration; 3] =
    [Duration::from_secs(20), Duration::from_secs(300), Duration::from_secs(1800)];

/// A variable's value with its `~` and its `$NAME`s filled in, as Hugging Face's clients do.
fn expanded(value: OsString) -> PathBuf {
    let Some(text) = value.to_str() else { return value.into() };
    let home = || std::env::home_dir()?.into_os_string().into_string().ok();
    let variable = |name: &str| std::env::var(name).ok();
    shellexpand::full_with_context_no_errors(text, home, variable).into_owned().into()
}

/// The folder that Hugging Face's own clients keep the model in.
fn cached_model() -> Result<PathBuf> {
    let under = |variable: &str, path: &str| {
        var_os(variable).filter(|value| !value.is_empty()).map(|value| expanded(value).join(path))
    };
    let cache = under("HF_HUB_CACHE", "")
        .or_else(|| under("HUGGINGFACE_HUB_CACHE", ""))
        .or_else(|| under("HF_HOME", "hub"))
        .or_else(|| under("XDG_CACHE_HOME", "huggingface/hub"))
        .or_else(|| std::env::home_dir().map(|home| home.join(".cache/huggingface/hub")))
        .ok_or_else(|| Error::options("there is no home folder to keep models in; set HF_HOME"))?;
    Ok(cache.join("models--facebook--dinov2-small"))
}

fn snapshot() -> Result<PathBuf> {
    Ok(cached_model()?.join("snapshots").join(REVISION))
}

/// The model's file, in `folder` or else in the cache.
pub(super) fn locate(folder: Option<PathBuf>) -> Result<PathBuf> {
    if let Some(folder) = folder {
        return Ok(folder.join(FILE));
    }
    Some(snapshot()?.join(FILE)).filter(|file| file.is_file()).ok_or_else(|| {
        Error::new(
            ErrorKind::NoModel,
            "the model facebook/dinov2-small is not in Hugging Face's cache; call download_dinov2 once, \
             or give `model_dir` a folder with its model.safetensors",
        )
    })
}

/// Gives the folder that has the file.
pub(super) fn download(progress: &mut dyn FnMut(u64, u64)) -> Result<PathBuf> {
    let folder = snapshot()?;
    if folder.join(FILE).is_file() {
        return Ok(folder);
    }
    let endpoint = std::env::var("HF_ENDPOINT").unwrap_or("https://huggingface.co".into());
    let endpoint = endpoint.trim_end_matches('/');
    let url = format!("{endpoint}/facebook/dinov2-small/resolve/{REVISION}/{FILE}");
    let failed = |error: io::Error| Error::io(&format!("cannot download {url}"), error);
    let is_on = |value: String| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase());
    if std::env::var("HF_HUB_OFFLINE").is_ok_and(is_on) {
        return Err(failed(io::Error::other("HF_HUB_OFFLINE is set")));
    }
    let body = request(&url).map_err(|error| failed(error.into_io()))?;
    let model = receive(body, progress).map_err(failed)?;
    let unmade = |error: io::Error| Error::io(&format!("cannot make {}", folder.display()), error);
    fs::create_dir_all(&folder).map_err(unmade)?;
    save::file(&folder.join(FILE), |out| Ok(out.write_all(&model)?))?;
    Ok(folder)
}

fn request(url: &str) -> Result<impl Read + use<>, ureq::Error> {
    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build();
    let [connect, begin, finish] = PATIENCE.map(Some);
    let config = ureq::config::Config::builder()
        .tls_config(tls)
        .timeout_resolve(connect)
        .timeout_connect(connect)
        .timeout_recv_response(begin)
        .timeout_recv_body(finish)
        .build();
    Ok(config.new_agent().get(url).call()?.into_body().into_reader())
}

/// The whole file, once it has been checked.
fn receive(body: impl Read, progress: &mut dyn FnMut(u64, u64)) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(BYTES as usize);
    let mut body = body.take(BYTES + 1);
    while body.by_ref().take(1 << 18).read_to_end(&mut bytes)? > 0 {
        progress(bytes.len() as u64, BYTES);
    }
    if hex::encode(Sha256::digest(&bytes)) != SHA256 {
        return Err(io::Error::new(io::ErrorKind::InvalidData, "what came is not the model"));
    }
    Ok(bytes)
}
