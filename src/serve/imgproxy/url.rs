//! imgproxy's URLs: `/SIGNATURE/OPTION:ARGUMENT/…/SOURCE`.

use axum::http::HeaderMap;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD_INDIFFERENT as BASE64;
use percent_encoding::percent_decode_str;

use super::Config;
use super::arguments::{self, Arguments};
use super::options::{OF_SECURITY, Options};
use crate::serve::refusal::{Kind, Refusal, Result};

/// The greatest `DPR` that a client's header may ask for.
const MAX_HINTED_DPR: f64 = 8.0;

fn invalid(why: impl std::fmt::Display) -> Refusal {
    Kind::NOT_FOUND.because(format_args!("the URL is not one of imgproxy's: {why}"))
}

/// The path as it was written, before a proxy escaped its colons or merged its slashes.
pub(super) fn as_written(path: &str) -> String {
    let Some((options, source)) = path.split_once("/plain/") else {
        return path.replace("%3A", ":");
    };
    let source = match source.split_once(":/") {
        Some((scheme, rest)) if !scheme.contains(['/', '%']) && !rest.starts_with('/') => {
            format!("{scheme}:{}{rest}", if scheme == "local" { "///" } else { "//" })
        }
        _ => source.into(),
    };
    format!("{}/plain/{source}", options.replace("%3A", ":"))
}

/// The options of one request, as they are gathered.
pub(super) struct Reader<'c> {
    config: &'c Config,
    pub options: Options,
    /// The presets that are being read, one inside another.
    open: Vec<&'c str>,
}

impl<'c> Reader<'c> {
    /// It starts with the variables, then the client's hints, and then the preset `default`.
    pub fn new(config: &'c Config, request: &HeaderMap) -> Result<Self> {
        let mut reader = Self { config, options: config.defaults.clone(), open: Vec::new() };
        if config.takes_client_hints {
            reader.take_hints(request);
        }
        if config.presets.contains_key("default") {
            reader.preset("default")?;
        }
        Ok(reader)
    }

    fn take_hints(&mut self, request: &HeaderMap) {
        let hint = |name: &str, max: f64| {
            let value = request.get(format!("sec-ch-{name}")).or(request.get(name))?;
            arguments::number(value.to_str().ok()?, 0.01..=max).ok()
        };
        let geometry = &mut self.options.geometry;
        geometry.dpr = hint("dpr", MAX_HINTED_DPR).unwrap_or(geometry.dpr);
        // That width is in the screen's own pixels.
        if let Some(width) = hint("width", u32::MAX.into()) {
            geometry.size[0] = (width / geometry.dpr).round() as u32;
        }
    }

    /// One that names itself is not read again.
    pub fn preset(&mut self, name: &str) -> Result<()> {
        let found = self.config.presets.get_key_value(name);
        let (name, options) =
            found.ok_or_else(|| invalid(format_args!("there is no preset {name:?}")))?;
        if !self.open.contains(&name.as_str()) {
            self.open.push(name);
            options
                .split('/')
                .filter(|it| !it.is_empty())
                .try_for_each(|option| self.option(option))?;
            self.open.pop();
        }
        Ok(())
    }

    pub fn option(&mut self, text: &str) -> Result<()> {
        let mut words = text.split(&self.config.separator);
        match words.next().unwrap_or_default() {
            "preset" | "pr" => words.try_for_each(|name| self.preset(name)),
            name => {
                let set = self.options.set(name, Arguments::new(words.collect()));
                set.map_err(|why| invalid(format_args!("`{name}`: {why}")))
            }
        }
    }

    /// As [`Self::option`], with the operator's rules for what a URL itself may say.
    fn option_of_url(&mut self, text: &str, may_reveal: bool) -> Result<()> {
        let config = self.config;
        let name = text.split(&config.separator).next().unwrap_or_default();
        if !config.allowed_options.is_empty() && !config.allowed_options.iter().any(|it| it == name)
        {
            return Err(invalid(format_args!(
                "`{name}` is not among IMGPROXY_ALLOWED_PROCESSING_OPTIONS"
            )));
        }
        if OF_SECURITY.contains(&name) && !config.allows_security_options {
            return Err(Kind::FORBIDDEN
                .because(format_args!("`{name}` needs IMGPROXY_ALLOW_SECURITY_OPTIONS")));
        }
        let before = self.options.disclosures();
        self.option(text)?;
        if self.options.disclosures() > before && !may_reveal && !matches!(name, "preset" | "pr") {
            return Err(Kind::FORBIDDEN.because(format_args!(
                "`{name}` would show the original's metadata, so it needs a signed URL, a preset or --allow-metadata"
            )));
        }
        Ok(())
    }

    /// Reads all that follows the signature, and gives the source's URL. `may_reveal` says whether it
    /// may ask for an original's metadata.
    pub fn path(&mut self, path: &str, may_reveal: bool) -> Result<String> {
        let separator = &self.config.separator;
        let mut rest = path.trim_start_matches('/');
        if self.config.takes_only_presets {
            let names;
            (names, rest) = rest.split_once('/').ok_or_else(|| invalid("it has no source"))?;
            names.split(separator).try_for_each(|name| self.preset(name))?;
        } else {
            while let Some((option, after)) =
                rest.split_once('/').filter(|it| it.0.contains(separator))
            {
                self.option_of_url(option, may_reveal)?;
                rest = after.trim_start_matches('/');
            }
        }
        let (source, extension) = match rest.strip_prefix("plain/") {
            Some(plain) => plain_source(plain)?,
            None if rest.starts_with("enc/") => {
                return Err(invalid("encrypted sources are imgproxy Pro's"));
            }
            None => encoded_source(rest, self.config.ends_in_filename)?,
        };
        if !extension.is_empty() && !self.options.is_raw {
            self.options.format = Some(extension.parse().map_err(invalid)?);
        }
        if source.is_empty() {
            Err(invalid("it has no source"))
        } else {
            Ok(self.config.rewritten(&source))
        }
    }
}

fn plain_source(text: &str) -> Result<(String, &str)> {
    let (escaped, extension) = text.split_once('@').unwrap_or((text, ""));
    Ok((percent_decode_str(escaped).decode_utf8().map_err(invalid)?.into(), extension))
}

fn encoded_source(text: &str, ends_in_filename: bool) -> Result<(String, &str)> {
    let text =
        text.rsplit_once('/').filter(|_| ends_in_filename).map_or(text, |(before, _)| before);
    let (encoded, extension) = text.split_once('.').unwrap_or((text, ""));
    let bytes = BASE64.decode(encoded.replace('/', "").trim_end_matches('='));
    let source = bytes.ok().and_then(|bytes| String::from_utf8(bytes).ok());
    Ok((
        source.ok_or_else(|| invalid("its source is neither plain nor in URL-safe base64"))?,
        extension,
    ))
}
