//! A service's settings, from its flags and its environment. A flag that is given overrules
//! imgproxy's variable for the same thing.

use std::collections::BTreeMap;
use std::net::{SocketAddr, ToSocketAddrs};

use clap::ArgMatches;
use clap::parser::ValueSource;
use tracing::level_filters::LevelFilter;

use super::ServeArgs;
use crate::cli::message::{Usage, say};
use crate::serve::{Settings, SigningKey};

// These are no flags, since other users can read a command line.
const TOKEN: &str = "FRAMESEAM_TOKEN";
const KEY: &str = "FRAMESEAM_KEY";
const SALT: &str = "FRAMESEAM_SALT";

type Variables = BTreeMap<String, String>;

pub(super) struct Setup {
    pub settings: Settings,
    pub bind: SocketAddr,
    pub metrics_bind: Option<SocketAddr>,
    pub log: LevelFilter,
}

fn usage(error: impl ToString) -> Usage {
    Usage(error.to_string())
}

/// Takes out an address such as `localhost:8080`, or `:8080` for every interface.
fn take_address(variables: &mut Variables, name: &str) -> Result<Option<SocketAddr>, Usage> {
    let Some(text) = variables.remove(name).filter(|text| !text.is_empty()) else {
        return Ok(None);
    };
    let text = if text.starts_with(':') { format!("0.0.0.0{text}") } else { text };
    Ok(text.to_socket_addrs().map_err(|error| usage(format_args!("{name}: {error}")))?.next())
}

impl Setup {
    pub fn new(args: &ServeArgs, matches: &ArgMatches) -> Result<Self, Usage> {
        let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
        let variables: Variables =
            std::env::vars_os().map(|(name, value)| (text(name), text(value))).collect();
        let mut setup = match args.imgproxy {
            true => Self::of_imgproxy(variables.clone())?,
            false => Self {
                settings: Settings::default(),
                bind: args.bind,
                metrics_bind: None,
                log: args.log,
            },
        };
        setup.take_flags(args, matches);

        let settings = &mut setup.settings;
        settings.token = variables.get(TOKEN).cloned();
        let [keys, salts] = [KEY, SALT].map(|name| variables.get(name).map_or("", String::as_str));
        if keys.is_empty() && variables.contains_key(KEY) {
            return Err(usage(format_args!("{KEY} is set, but empty")));
        }
        settings.keys.extend(SigningKey::list(keys, salts, [KEY, SALT]).map_err(usage)?);
        if settings.token.is_some() && args.no_token {
            return Err(usage(format_args!("--no-token is given, but {TOKEN} is set")));
        }
        if !settings.is_guarded() && !args.no_token && !setup.bind.ip().to_canonical().is_loopback()
        {
            let key = if args.imgproxy { "IMGPROXY_KEY" } else { KEY };
            return Err(usage(format_args!(
                "others can reach {}; set {TOKEN} to a bearer token or {key} to a key for signed URLs, or give --no-token",
                setup.bind
            )));
        }
        Ok(setup)
    }

    fn of_imgproxy(mut variables: Variables) -> Result<Self, Usage> {
        let port = variables.get("PORT").and_then(|port| port.parse().ok()).unwrap_or(8080);
        let bind =
            take_address(&mut variables, "IMGPROXY_BIND")?.unwrap_or(([0, 0, 0, 0], port).into());
        let metrics_bind = take_address(&mut variables, "IMGPROXY_PROMETHEUS_BIND")?;
        let level = variables.remove("IMGPROXY_LOG_LEVEL").filter(|level| !level.is_empty());
        let log = level.map_or(Ok(LevelFilter::INFO), |level| level.parse());
        let log =
            log.map_err(|_| usage("IMGPROXY_LOG_LEVEL: expected error, warn, info or debug"))?;
        let (settings, unread) = Settings::of_imgproxy(variables).map_err(usage)?;
        // Whatever the level of the log.
        for name in unread {
            say(format_args!("warning: {name} has no effect in frameseam"));
        }
        Ok(Self { settings, bind, metrics_bind, log })
    }

    fn take_flags(&mut self, args: &ServeArgs, matches: &ArgMatches) {
        /// Sets each of these from its flag, if that was given. Without imgproxy the defaults are the same.
        macro_rules! take {
            ($($flag:literal: $setting:expr => $value:expr;)+) => {$(
                if matches.value_source($flag).is_some_and(|source| source != ValueSource::DefaultValue) {
                    $setting = $value;
                }
            )+};
        }
        let ServeArgs { sources, deadlines, .. } = args;
        let settings = &mut self.settings;
        take! {
            "bind": self.bind => args.bind;
            "metrics_bind": self.metrics_bind => args.metrics_bind;
            "log": self.log => args.log;
            "root": settings.root => sources.root.clone();
            "origin": settings.origin => sources.origin.clone();
            "allow_source": settings.allowed_sources => sources.allow_source.clone();
            "allow_address": settings.allowed_addresses => sources.allow_address.clone();
            "workers": settings.workers => args.workers;
            "queue": settings.queue => args.queue;
            "max_body": settings.max_body => args.max_body.0;
            "max_connections": settings.max_connections => args.max_connections;
            "timeout": settings.timeout => deadlines.timeout;
            "header_timeout": settings.header_timeout => deadlines.header_timeout;
            "body_timeout": settings.body_timeout => deadlines.body_timeout;
            "queue_timeout": settings.queue_timeout => deadlines.queue_timeout;
            "write_timeout": settings.write_timeout => deadlines.write_timeout;
            "fetch_timeout": settings.fetch_timeout => deadlines.fetch_timeout;
            "drain_timeout": settings.drain_timeout => deadlines.drain_timeout;
        }
        settings.allowed_hosts = args.allow_host.clone();
        settings.allow_metadata = sources.allow_metadata;
        settings.allow_video = args.allow_video;
        settings.fonts = args.font.clone();
        settings.allow_font_uploads = args.allow_font_uploads;
        settings.auto_formats = args.auto_formats.clone();
        settings.cache_control = args.cache_control.clone();
        settings.presets = args.preset.iter().cloned().collect();
        settings.only_presets = args.only_presets;
    }
}
