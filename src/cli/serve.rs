//! The `serve` command.

use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::builder::{BoolishValueParser, PossibleValuesParser, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, Args, Command, value_parser};
use tokio::net::{TcpListener, TcpSocket};
use tracing::level_filters::LevelFilter;

use super::args::seconds;
use super::engine::{self, DeviceArgs};
use super::log::Log;
use super::message::Usage;
use super::{files, flags, process, signals};
use crate::Format;
use crate::runtime::ByteSize;
use crate::serve::{STOP_DELAY, Service, Settings, termination_with_delay};

/// It is no flag, since other users can read a command line.
const TOKEN: &str = "FRAMESEAM_TOKEN";
/// Connections that the kernel holds until they are accepted.
const BACKLOG: u32 = 1024;

#[derive(Args)]
pub struct ServeArgs {
    /// The address to listen on. Unless it is a loopback address, set FRAMESEAM_TOKEN or give --no-token
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080")]
    bind: SocketAddr,
    /// Serve anyone who can reach the address, with no token
    #[arg(long)]
    no_token: bool,
    /// Accept this name in the Host and Origin headers, or with *, any name. It may be repeated. With no token, a service on loopback refuses other names
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    allow_host: Vec<String>,
    /// Let GET /composite/PATH and /seamcarve/PATH resize the files under this folder
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// Let any client ask for the metadata of files under the root, which may include a location
    #[arg(long)]
    allow_metadata: bool,
    /// Read and write MP4, MOV and WebM, for which a request starts ffmpeg
    #[arg(long)]
    allow_video: bool,
    /// A TrueType or OpenType font for every text. It may be repeated, and each supplies what those before it lack
    #[arg(long, value_name = "FILE")]
    font: Vec<PathBuf>,
    /// Let a request bring its own fonts. This is only for clients that you trust, since no limit bounds a font's work
    #[arg(long)]
    allow_font_uploads: bool,
    /// The Cache-Control header for files under the root [default: max-age=3600, and public if there is no token]
    #[arg(long, value_name = "TEXT")]
    cache_control: Option<String>,
    /// The formats that format=auto may answer with, the preferred ones first [default: avif if there is a GPU, then webp,jpeg,png,gif]
    #[arg(long, value_name = "FORMATS", value_delimiter = ',')]
    auto_formats: Option<Vec<Format>>,
    /// How much to log. With info there is a line for each request
    #[arg(long, value_name = "LEVEL", default_value = "info", ignore_case = true, value_parser = level())]
    log: LevelFilter,

    #[command(flatten, next_help_heading = "Running")]
    devices: DeviceArgs,
    /// How many quick jobs run at once. As many slow ones may run beside them [default: 16 for each GPU]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..))]
    workers: Option<u16>,
    /// How many quick requests, and how many slow ones, may wait for a worker. Any more get 503
    #[arg(long, value_name = "N", default_value_t = Settings::default().queue)]
    queue: u16,
    /// At the start, download the model for subjects=dinov2 if it is not in the cache
    #[arg(long, conflicts_with = "model_dir")]
    dinov2: bool,

    #[command(flatten)]
    deadlines: DeadlineArgs,
    /// The largest body, or file under the root
    #[arg(long, value_name = "SIZE", default_value = "32M", help_heading = "Limits")]
    max_body: ByteSize,
    /// The most open connections. A new one beyond that closes the one that has waited longest for its client
    #[arg(long, value_name = "N", default_value_t = Settings::default().max_connections, help_heading = "Limits")]
    max_connections: usize,
}

#[derive(Args)]
#[command(next_help_heading = "Deadlines")]
struct DeadlineArgs {
    /// How long a job may run. It is also the default of the next four flags
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = seconds)]
    timeout: Duration,
    /// How long a request's headers may take, which also limits an idle connection
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    header_timeout: Option<Duration>,
    /// How long a request's body may take
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    body_timeout: Option<Duration>,
    /// How long a request may wait for memory, and then again for a worker
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    queue_timeout: Option<Duration>,
    /// How long a client may take to read its answer
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    write_timeout: Option<Duration>,
    /// How long to go on serving after SIGTERM, since a load balancer may still send requests
    #[arg(long, value_name = "SECONDS", default_value = STOP_DELAY.as_secs().to_string(), value_parser = seconds)]
    stop_delay: Duration,
    /// How long unfinished requests may take after that [default: until their own deadlines]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    drain_timeout: Option<Duration>,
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
        flag.env(format!("FRAMESEAM_{}", name.to_uppercase()))
    })
}

impl ServeArgs {
    fn settings(&self) -> Result<Settings, Usage> {
        let token = std::env::var_os(TOKEN).map(|token| token.to_string_lossy().into_owned());
        if token.is_some() && self.no_token {
            return Err(Usage(format!("--no-token is given, but {TOKEN} is set")));
        }
        if token.is_none() && !self.no_token && !self.bind.ip().to_canonical().is_loopback() {
            let bind = self.bind;
            return Err(Usage(format!(
                "others can reach {bind}; set {TOKEN} to a bearer token, or give --no-token"
            )));
        }
        Ok(Settings {
            token,
            allowed_hosts: self.allow_host.clone(),
            allow_metadata: self.allow_metadata,
            allow_video: self.allow_video,
            fonts: self.font.clone(),
            allow_font_uploads: self.allow_font_uploads,
            auto_formats: self.auto_formats.clone(),
            root: self.root.clone(),
            cache_control: self.cache_control.clone(),
            workers: self.workers,
            queue: self.queue,
            max_body: self.max_body.0,
            max_connections: self.max_connections,
            timeout: self.deadlines.timeout,
            header_timeout: self.deadlines.header_timeout,
            body_timeout: self.deadlines.body_timeout,
            queue_timeout: self.deadlines.queue_timeout,
            write_timeout: self.deadlines.write_timeout,
            drain_timeout: self.deadlines.drain_timeout,
        })
    }
}

fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

pub fn run(args: &ServeArgs, matches: &ArgMatches) -> Result<()> {
    let settings = args.settings()?;
    let options = engine::options(matches, engine::for_the_service())?;
    process::limit_heaps(options.limited().build()?.host_memory().cap);
    process::allow_many_descriptors();
    signals::survive_file_size_limit()?;
    if args.dinov2 {
        files::download_model()?;
    }
    let _log = Log::start(args.log)?;
    let runtime = tokio::runtime::Runtime::new()?;
    let served = runtime.block_on(async {
        let listener = listen(args.bind).with_context(|| format!("cannot bind {}", args.bind))?;
        let engine = args.devices.build(options.builder())?;
        let service = Service::new(engine.clone(), settings)?;
        let working = engine.gpus().into_iter().filter(|gpu| gpu.failure.is_none());
        let gpus: Vec<u32> = working.map(|gpu| gpu.device).collect();
        tracing::info!(?gpus, memory_budget = engine.host_memory().cap, "ready");
        tokio::spawn(process::trim_under_strain(engine));

        let stop = termination_with_delay(args.deadlines.stop_delay)?;
        tokio::spawn(end_at_the_signal_after(termination_with_delay(Duration::ZERO)?));
        // Whoever started it may have closed its output.
        _ = writeln!(io::stdout(), "listening on http://{}", listener.local_addr()?);
        Ok(service.run(listener, stop).await?)
    });
    // A job that was cut off may be in a call that cannot be interrupted.
    runtime.shutdown_background();
    served
}

async fn end_at_the_signal_after(first: impl Future<Output = ()>) -> io::Result<()> {
    first.await;
    termination_with_delay(Duration::ZERO)?.await;
    std::process::exit(signals::INTERRUPTED)
}
