//! The flags of `serve`.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{BoolishValueParser, PossibleValuesParser, TypedValueParser};
use clap::{Arg, ArgAction, Args, Command, value_parser};
use tracing::level_filters::LevelFilter;

use crate::Format;
use crate::cli::args::seconds;
use crate::cli::engine::{self, DeviceArgs};
use crate::cli::flags;
use crate::runtime::ByteSize;
use crate::serve::{AddressKind, STOP_DELAY, Settings};

#[derive(Args)]
pub struct ServeArgs {
    /// The address to listen on. Unless it is a loopback address, set FRAMESEAM_TOKEN or FRAMESEAM_KEY, or give --no-token
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080")]
    pub(super) bind: SocketAddr,
    /// Also answer imgproxy's URLs, and read its IMGPROXY_* variables. Their defaults then replace those shown here
    #[arg(long)]
    pub(super) imgproxy: bool,
    /// Also serve /metrics on this address, with no token
    #[arg(long, value_name = "ADDR")]
    pub(super) metrics_bind: Option<SocketAddr>,
    /// Serve anyone who can reach the address, with no token
    #[arg(long)]
    pub(super) no_token: bool,
    /// Accept this name in the Host and Origin headers, or with *, any name. It may be repeated. With no token, a service on loopback refuses other names
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub(super) allow_host: Vec<String>,
    /// Give a name to a query, such as thumb=width=200&format=auto, for the parameter preset. It may be repeated
    #[arg(long, value_name = "NAME=QUERY", value_delimiter = ' ', value_parser = preset)]
    pub(super) preset: Vec<(String, String)>,
    /// Let a request with no token and no signature ask for a preset and nothing else
    #[arg(long)]
    pub(super) only_presets: bool,
    /// Read and write MP4, MOV and WebM, for which a request starts ffmpeg
    #[arg(long)]
    pub(super) allow_video: bool,
    /// A TrueType or OpenType font for every text. It may be repeated, and each supplies what those before it lack
    #[arg(long, value_name = "FILE")]
    pub(super) font: Vec<PathBuf>,
    /// Let a request bring its own fonts. This is only for clients that you trust, since no limit bounds a font's work
    #[arg(long)]
    pub(super) allow_font_uploads: bool,
    /// The Cache-Control header of an answer to a GET [default: max-age=3600, and public if there is no token]
    #[arg(long, value_name = "TEXT")]
    pub(super) cache_control: Option<String>,
    /// The formats that format=auto may answer with, the preferred ones first [default: avif if there is a GPU, then webp,jpeg,png,gif]
    #[arg(long, value_name = "FORMATS", value_delimiter = ',')]
    pub(super) auto_formats: Option<Vec<Format>>,
    /// How much to log. With info there is a line for each request
    #[arg(long, value_name = "LEVEL", default_value = "info", ignore_case = true, value_parser = level())]
    pub(super) log: LevelFilter,

    #[command(flatten)]
    pub(super) sources: SourceArgs,

    #[command(flatten, next_help_heading = "Running")]
    pub(super) devices: DeviceArgs,
    /// How many quick jobs run at once. As many slow ones may run beside them [default: 16 for each GPU]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..))]
    pub(super) workers: Option<u16>,
    /// How many quick requests, and how many slow ones, may wait for a worker. Any more get 503
    #[arg(long, value_name = "N", default_value_t = Settings::default().queue)]
    pub(super) queue: u16,
    /// At the start, download the model for subjects=dinov2 if it is not in the cache
    #[arg(long, conflicts_with = "model_dir")]
    pub(super) dinov2: bool,

    #[command(flatten)]
    pub(super) deadlines: DeadlineArgs,
    /// The largest upload or original
    #[arg(long, value_name = "SIZE", default_value = "32M", help_heading = "Limits")]
    pub(super) max_body: ByteSize,
    /// The most open connections. A new one beyond that closes the one that has waited longest for its client
    #[arg(long, value_name = "N", default_value_t = Settings::default().max_connections, help_heading = "Limits")]
    pub(super) max_connections: usize,
}

#[derive(Args)]
#[command(next_help_heading = "Originals")]
pub(super) struct SourceArgs {
    /// Let GET /composite/PATH and /seamcarve/PATH resize the files under this folder
    #[arg(long, value_name = "DIR")]
    pub(super) root: Option<PathBuf>,
    /// Fetch PATH from under this URL instead, which is on the web or in S3
    #[arg(long, value_name = "URL")]
    pub(super) origin: Option<String>,
    /// Let the parameter url name an original whose URL begins like this. * stands for anything but a slash. It may be repeated
    #[arg(long, value_name = "PREFIX", value_delimiter = ',')]
    pub(super) allow_source: Vec<String>,
    /// Fetch from these kinds of address too: loopback, link-local or private
    #[arg(long, value_name = "KINDS", value_delimiter = ',')]
    pub(super) allow_address: Vec<AddressKind>,
    /// Let any client ask for an original's metadata, which may include a location
    #[arg(long)]
    pub(super) allow_metadata: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Deadlines")]
pub(super) struct DeadlineArgs {
    /// How long a job may run. It is also the default of the next five flags
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = seconds)]
    pub(super) timeout: Duration,
    /// How long a request's headers may take, which also limits an idle connection
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub(super) header_timeout: Option<Duration>,
    /// How long a request's body may take
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub(super) body_timeout: Option<Duration>,
    /// How long a request may wait for memory, and then again for a worker
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub(super) queue_timeout: Option<Duration>,
    /// How long a client may take to read its answer
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub(super) write_timeout: Option<Duration>,
    /// How long an original may take to fetch
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub(super) fetch_timeout: Option<Duration>,
    /// How long to go on serving after SIGTERM, since a load balancer may still send requests
    #[arg(long, value_name = "SECONDS", default_value = STOP_DELAY.as_secs().to_string(), value_parser = seconds)]
    pub(super) stop_delay: Duration,
    /// How long unfinished requests may take after that [default: until their own deadlines]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub(super) drain_timeout: Option<Duration>,
}

fn preset(text: &str) -> Result<(String, String), &'static str> {
    let (name, query) = text.split_once('=').ok_or("expected NAME=QUERY, with no spaces")?;
    Ok((name.into(), query.into()))
}

fn level() -> impl TypedValueParser<Value = LevelFilter> {
    let names = ["off", "error", "warn", "info", "debug"];
    PossibleValuesParser::new(names).try_map(|name| name.parse())
}

/// Limits that are fit for strangers' files. A 200-megapixel photo can still be made smaller, and a
/// 50-megapixel one converted whole.
const LIMITS: [(&str, &str); 6] = [
    ("max_output_pixels", "64000000"),
    ("max_frames", "100000"),
    ("max_total_pixels", "4000000000"),
    ("max_carve_work", "100000000000"),
    ("max_output_bytes", "256M"),
    ("max_temporary_bytes", "512M"),
];

pub fn add_flags(to: Command) -> Command {
    let syntax = engine::for_the_service();
    flags::add(to, &syntax).mut_args(|mut flag: Arg| {
        let name = flag.get_id().to_string();
        if let Some((_, default)) = LIMITS.iter().find(|(limit, _)| *limit == name)
            && let Ok(parameter) = syntax.find(&name)
        {
            flag = flag.default_value(*default).help(parameter.help());
        }
        if matches!(flag.get_action(), ArgAction::SetTrue) {
            flag = flag.value_parser(BoolishValueParser::new());
        }
        // An origin's URL may hold a password.
        flag.env(format!("FRAMESEAM_{}", name.to_uppercase())).hide_env_values(name == "origin")
    })
}
