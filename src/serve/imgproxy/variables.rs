//! Settings from imgproxy's variables, with imgproxy's defaults. `docs/imgproxy.md` lists them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use axum::http::{HeaderMap, HeaderValue, StatusCode};
use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT as BASE64;

use super::arguments::number;
use super::config::{Config, Fallback, Headers, Picture, Processing};
use super::environment::{Variables, wrong};
use super::formats::{FileKind, Modern};
use super::geometry::Geometry;
use super::options::{Limits, Options};
use super::url::Reader;
use crate::Format;
use crate::serve::access::SIGNATURE_BYTES;
use crate::serve::conditions::Validation;
use crate::serve::settings::invalid;
use crate::serve::sources::s3::S3Settings;
use crate::serve::sources::{AddressKind, prefix};
use crate::serve::{Settings, SigningKey};

/// imgproxy sets no limit on an original's bytes. Here the budget of memory is one, and this another.
const MAX_ORIGINAL_BYTES: u64 = 1 << 30;
const YEAR: u64 = 365 * 24 * 3600;

impl Settings {
    /// Settings that answer imgproxy's URLs too, from its `IMGPROXY_*` variables and with its defaults.
    /// Other names are passed over, so `std::env::vars()` will do. Also gives the names of those that are
    /// set and have no effect here, which you should report.
    ///
    /// # Errors
    /// Fails if a value is invalid, a file that one names cannot be read, or it would be unsafe to go
    /// on without a variable.
    pub fn of_imgproxy(
        variables: impl IntoIterator<Item = (String, String)>,
    ) -> io::Result<(Self, Vec<String>)> {
        let mut given = Variables::new(variables);
        let mut settings = Self::default();
        read_access(&mut given, &mut settings)?;
        read_server(&mut given, &mut settings)?;
        read_sources(&mut given, &mut settings)?;
        let config = config(&mut given)?;
        for name in config.presets.keys() {
            let read =
                Reader::new(&config, &HeaderMap::new()).and_then(|mut reader| reader.preset(name));
            read.map_err(|refusal| invalid(format!("the preset `{name}`: {}", refusal.message)))?;
        }
        // A base that ends inside a name is no folder, to which the service's own paths could be added.
        settings.origin =
            Some(config.base_url.clone()).filter(|base| base.ends_with('/') && !base.contains('?'));
        settings.imgproxy = Some(Arc::new(config));
        let unread = given.unread();
        if let Some(name) = unread.iter().find(|name| name.starts_with("IMGPROXY_ENV_")) {
            return Err(invalid(format!(
                "{name} would load more variables, perhaps the keys, and that is not done here; set them directly"
            )));
        }
        Ok((settings, unread))
    }
}

fn read_access(given: &mut Variables, settings: &mut Settings) -> io::Result<()> {
    let [keys, salts] = ["KEY", "SALT"].map(|name| given.text(name).unwrap_or_default());
    settings.keys = SigningKey::list(&keys, &salts, ["IMGPROXY_KEY", "IMGPROXY_SALT"])?;
    settings.secret = given.text("SECRET");
    Ok(())
}

fn read_server(given: &mut Variables, settings: &mut Settings) -> io::Result<()> {
    settings.timeout = given.deadline("TIMEOUT", 10)?;
    settings.drain_timeout =
        Some(given.seconds("GRACEFUL_STOP_TIMEOUT", settings.timeout.as_secs().saturating_mul(2))?);
    let reading = given.deadline("READ_REQUEST_TIMEOUT", 10)?;
    settings.body_timeout = Some(reading);
    settings.header_timeout = Some(reading.max(given.seconds("KEEP_ALIVE_TIMEOUT", 10)?));
    settings.write_timeout = Some(given.deadline("WRITE_RESPONSE_TIMEOUT", 10)?);
    settings.workers = given.number("WORKERS", 1..)?;
    let or_unlimited = |number: usize| if number == 0 { usize::MAX } else { number };
    let queue = or_unlimited(given.number("REQUESTS_QUEUE_SIZE", ..)?.unwrap_or(0));
    settings.queue = queue.try_into().unwrap_or(u16::MAX);
    settings.max_connections = or_unlimited(given.number("MAX_CLIENTS", ..)?.unwrap_or(2048));
    settings.max_body = MAX_ORIGINAL_BYTES;
    given.parsed("NETWORK", |network| {
        network.starts_with("tcp").then_some(()).ok_or("only TCP is served")
    })?;
    Ok(())
}

fn read_sources(given: &mut Variables, settings: &mut Settings) -> io::Result<()> {
    settings.root = given.text("LOCAL_FILESYSTEM_ROOT").map(Into::into);
    settings.allowed_sources = given.list("ALLOWED_SOURCES", ",");
    if settings.allowed_sources.is_empty() {
        settings.allowed_sources.push("*".into());
    }
    for (name, kind) in [
        ("ALLOW_LOOPBACK_SOURCE_ADDRESSES", AddressKind::Loopback),
        ("ALLOW_LINK_LOCAL_SOURCE_ADDRESSES", AddressKind::LinkLocal),
        ("ALLOW_PRIVATE_SOURCE_ADDRESSES", AddressKind::Private),
    ] {
        settings.allowed_addresses.extend(given.switch(name, false)?.then_some(kind));
    }
    settings.fetch_timeout = Some(given.deadline("DOWNLOAD_TIMEOUT", 5)?);
    settings.max_redirects = given.number("MAX_REDIRECTS", ..)?.unwrap_or(settings.max_redirects);
    if let Some(agent) = given.text("USER_AGENT") {
        settings.user_agent = agent.replace("%current_version", env!("CARGO_PKG_VERSION"));
    }
    if let Some(separator) = given.exact("SOURCE_URL_QUERY_SEPARATOR") {
        settings.query_separator = separator;
    }
    settings.s3 = S3Settings {
        is_on: given.switch("USE_S3", false)?,
        region: given.text("S3_REGION"),
        endpoint: given.text("S3_ENDPOINT"),
        is_virtual_hosted: !given.switch("S3_ENDPOINT_USE_PATH_STYLE", true)?,
        role: given.text("S3_ASSUME_ROLE_ARN"),
        external_id: given.text("S3_ASSUME_ROLE_EXTERNAL_ID"),
        allowed_buckets: given.list("S3_ALLOWED_BUCKETS", ","),
        denied_buckets: given.list("S3_DENIED_BUCKETS", ","),
    };
    Ok(())
}

fn config(given: &mut Variables) -> io::Result<Config> {
    let headers = headers(given)?;
    Ok(Config {
        path_prefix: given.parsed("PATH_PREFIX", path)?.unwrap_or_default(),
        health_path: given
            .parsed("HEALTH_CHECK_PATH", path)?
            .filter(|it| !["", "/health"].contains(&it.as_str())),
        signature_bytes: given
            .number("SIGNATURE_SIZE", 1..=SIGNATURE_BYTES)?
            .unwrap_or(SIGNATURE_BYTES),
        trusted_signatures: given.list("TRUSTED_SIGNATURES", ","),
        separator: given.text("ARGUMENTS_SEPARATOR").unwrap_or(":".into()),
        defaults: defaults(given)?,
        presets: presets(given)?,
        takes_only_presets: given.switch("ONLY_PRESETS", false)?,
        allowed_options: given.list("ALLOWED_PROCESSING_OPTIONS", ","),
        allows_security_options: given.switch("ALLOW_SECURITY_OPTIONS", false)?,
        takes_client_hints: given.switch("ENABLE_CLIENT_HINTS", false)?,
        base_url: given.text("BASE_URL").as_deref().map(prefix::closed).unwrap_or_default(),
        replacements: replacements(given)?,
        ends_in_filename: given.switch("BASE64_URL_INCLUDES_FILENAME", false)?,
        processing: processing(given)?,
        watermark: picture(given, "WATERMARK")?,
        fallback: fallback(given, headers.ttl)?,
        headers,
    })
}

/// With a slash before each name, and none at its end.
fn path(text: &str) -> Result<String, &'static str> {
    let names = || text.split('/').filter(|name| !name.is_empty());
    let is_plain =
        |name: &str| name.bytes().all(|it| it.is_ascii_alphanumeric() || b"-._~".contains(&it));
    let path: String = names().flat_map(|name| ["/", name]).collect();
    match path.as_str() {
        _ if !names().all(is_plain) => Err("expected a path of letters, digits and -._~"),
        "/composite" | "/seamcarve" | "/metrics" | "/openapi.json" => Err("that route is taken"),
        _ => Ok(path),
    }
}

fn defaults(given: &mut Variables) -> io::Result<Options> {
    let quality = |pair: &str| {
        let (kind, quality) = pair.split_once('=').ok_or("expected FORMAT=QUALITY")?;
        Ok::<_, String>((kind.trim().parse::<FileKind>()?, number(quality.trim(), 1..=100)?))
    };
    let usual = ["webp=79", "avif=63"].into_iter().flat_map(quality);
    let max_side = given.number("MAX_RESULT_DIMENSION", ..)?.unwrap_or(0);
    Ok(Options {
        geometry: Geometry { max_side, ..Geometry::default() },
        auto_rotate: given.switch("AUTO_ROTATE", true)?,
        strip_metadata: given.switch("STRIP_METADATA", true)?,
        keep_copyright: given.switch("KEEP_COPYRIGHT", true)?,
        strip_color_profile: given.switch("STRIP_COLOR_PROFILE", true)?,
        preserve_hdr: given.switch("PRESERVE_HDR", false)?,
        enforce_thumbnail: given.switch("ENFORCE_THUMBNAIL", false)?,
        format_quality: usual.chain(given.parsed_list("FORMAT_QUALITY", quality)?).collect(),
        skipped: given.parsed_list("SKIP_PROCESSING_FORMATS", str::parse)?.into_iter().collect(),
        is_attachment: given.switch("RETURN_ATTACHMENT", false)?,
        limits: Limits {
            megapixels: given.number("MAX_SRC_RESOLUTION", 0.0..)?.unwrap_or(50.0),
            file_bytes: given.number("MAX_SRC_FILE_SIZE", ..)?.unwrap_or(0),
            frames: given.number("MAX_ANIMATION_FRAMES", 1..)?.unwrap_or(1),
            frame_megapixels: given.number("MAX_ANIMATION_FRAME_RESOLUTION", 0.0..)?.unwrap_or(0.0),
        },
        ..Options::default()
    })
}

fn presets(given: &mut Variables) -> io::Result<BTreeMap<String, String>> {
    let separator = given.text("PRESETS_SEPARATOR").unwrap_or(",".into());
    let listed = given.list("PRESETS", &separator);
    let file = given.parsed("PRESETS_PATH", |path| fs::read_to_string(path))?.unwrap_or_default();
    let lines = listed.iter().map(String::as_str).chain(file.lines()).map(str::trim);
    let define = |line: &str| match line.split_once('=') {
        Some((name, options)) if !name.is_empty() => {
            Ok((name.trim().into(), options.trim().into()))
        }
        _ => Err(wrong("PRESETS", format_args!("expected NAME=OPTIONS, not {line:?}"))),
    };
    lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(define).collect()
}

fn replacements(given: &mut Variables) -> io::Result<Vec<(regex_lite::Regex, String)>> {
    const NAME: &str = "URL_REPLACEMENTS";
    let parse = |pair: &String| {
        let (from, to) =
            pair.split_once('=').ok_or_else(|| wrong(NAME, "expected PATTERN=REPLACEMENT"))?;
        Ok((prefix::pattern(from)?, to.into()))
    };
    given.list(NAME, ";").iter().map(parse).collect()
}

fn processing(given: &mut Variables) -> io::Result<Processing> {
    let mut modern = Modern::default();
    for (name, format) in [("AVIF", Format::Avif), ("WEBP", Format::WebP)] {
        let is_enforced = given.switch(&format!("ENFORCE_{name}"), false)?;
        let by_older_name = given.switch(&format!("ENABLE_{name}_DETECTION"), false)?;
        let is_automatic = given.switch(&format!("AUTO_{name}"), by_older_name)?;
        modern.automatic.extend((is_automatic || is_enforced).then_some(format));
        modern.enforced.extend(is_enforced.then_some(format));
    }
    let written =
        |name: &str| name.parse::<FileKind>()?.format().map_err(|refusal| refusal.message);
    let mut preferred = given.parsed_list("PREFERRED_FORMATS", written)?;
    if preferred.is_empty() {
        preferred = vec![Format::Jpeg, Format::Png, Format::Gif];
    }
    let colors = given.number("PNG_QUANTIZATION_COLORS", 2..=256)?.unwrap_or(256);
    Ok(Processing {
        quality: given.number("QUALITY", 1..=100)?.unwrap_or(80),
        modern,
        preferred,
        is_progressive: given.switch("JPEG_PROGRESSIVE", false)?,
        png_colors: given.switch("PNG_QUANTIZE", false)?.then_some(colors),
        linear_light: given.switch("USE_LINEAR_COLORSPACE", false)?,
        watermark_opacity: given.number("WATERMARK_OPACITY", 0.0..=1.0)?.unwrap_or(1.0),
    })
}

/// From the variables that end in `_DATA`, `_PATH` and `_URL`. The first that is set counts.
fn picture(given: &mut Variables, name: &str) -> io::Result<Option<Picture>> {
    let decode = |text: &str| BASE64.decode(text.split_whitespace().collect::<String>());
    let data = given.parsed(&format!("{name}_DATA"), decode)?;
    let file = given.parsed(&format!("{name}_PATH"), |path| fs::read(path))?;
    let url = given.text(&format!("{name}_URL"));
    Ok(data.or(file).map(Picture::of_file).or(url.map(Picture::at)))
}

fn fallback(given: &mut Variables, usual_ttl: Duration) -> io::Result<Option<Fallback>> {
    let status = |text: &str| match text {
        "0" => Ok(None),
        _ => StatusCode::from_u16(number(text, 200..600)?).map(Some).map_err(|it| it.to_string()),
    };
    let status = given.parsed("FALLBACK_IMAGE_HTTP_CODE", status)?.unwrap_or(Some(StatusCode::OK));
    let ttl = Some(given.seconds("FALLBACK_IMAGE_TTL", 0)?)
        .filter(|ttl| !ttl.is_zero())
        .unwrap_or(usual_ttl);
    Ok(picture(given, "FALLBACK_IMAGE")?.map(|picture| Fallback { picture, status, ttl }))
}

fn headers(given: &mut Variables) -> io::Result<Headers> {
    Ok(Headers {
        ttl: given.seconds("TTL", YEAR)?,
        passes_caching_on: given.switch("CACHE_CONTROL_PASSTHROUGH", false)?,
        validation: Validation {
            by_tag: given.switch("USE_ETAG", true)?,
            by_date: given.switch("USE_LAST_MODIFIED", true)?,
        },
        etag_buster: given.text("ETAG_BUSTER").unwrap_or_default(),
        names_canonical: given.switch("SET_CANONICAL_HEADER", false)?,
        allowed_origin: given.parsed("ALLOW_ORIGIN", HeaderValue::from_str)?,
    })
}
