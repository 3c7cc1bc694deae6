//! The `serve` command.

use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::builder::{BoolishValueParser, TypedValueParser};
use clap::{Arg, ArgAction, Args, value_parser};
use frameseam::serve::{STOP_DELAY, Service, Settings, termination_with_delay};
use frameseam::{Engine, EngineBuilder};
use tokio::net::{TcpListener, TcpSocket};
use tracing::level_filters::LevelFilter;

use crate::args::seconds;
use crate::engine::{BackendArgs, LimitArgs, bytes};
use crate::log::Log;
use crate::{Usage, importance, process, signals};

/// It is no flag, since other users can read a command line.
const TOKEN: &str = "FRAMESEAM_TOKEN";
/// Connections that the kernel holds until they are accepted.
const BACKLOG: u32 = 1024;

#[derive(Args)]
#[command(mut_args = for_a_service)]
pub struct ServeArgs {
    /// The address to listen on. Any but loopback needs FRAMESEAM_TOKEN, or --no-token
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080")]
    bind: SocketAddr,
    /// Serve anyone who can reach the address, with no token
    #[arg(long)]
    no_token: bool,
    /// Also answer to this name in Host and Origin, or with * to any. Repeatable. Without a token, a service on loopback refuses other names
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    allow_host: Vec<String>,
    /// Let GET /composite/PATH and /seamcarve/PATH resize the files under this folder
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// Let any client have those files' metadata by keep_metadata, location included
    #[arg(long)]
    allow_metadata: bool,
    /// The Cache-Control of those answers [default: max-age=3600, and public with no token]
    #[arg(long, value_name = "TEXT")]
    cache_control: Option<String>,
    /// The least that is logged; info has a line for each request
    #[arg(long, value_name = "LEVEL", default_value = "info", value_parser = level())]
    log: LevelFilter,

    #[command(flatten, next_help_heading = "Running")]
    backend: BackendArgs,
    /// Quick jobs that run at once, and likewise slow ones [default: 16 for each GPU]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..))]
    workers: Option<u16>,
    /// Requests of either kind that may wait for a worker; more get 503
    #[arg(long, value_name = "N", default_value_t = Settings::default().queue)]
    queue: u16,
    /// Threads for the jobs' work on the host [default: one for each core]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..))]
    threads: Option<u16>,
    /// Download the model of subjects=dinov2 at the start, unless it is there
    #[arg(long, conflicts_with = "model_dir")]
    dinov2: bool,
    /// A folder with DINOv2's model.safetensors [default: Hugging Face's cache]
    #[arg(long, value_name = "DIR")]
    model_dir: Option<PathBuf>,

    #[command(flatten)]
    deadlines: DeadlineArgs,
    #[command(flatten)]
    limits: LimitArgs,
    /// Bytes of a body, or of a file under the root
    #[arg(long, value_name = "N", default_value = "32M", value_parser = bytes)]
    max_body: u64,
    /// Bytes of an answer
    #[arg(long, value_name = "N", default_value = "256M", value_parser = bytes)]
    max_output_bytes: u64,
    /// Bytes of all jobs' temporary files
    #[arg(long, value_name = "N", default_value = "512M", value_parser = bytes)]
    max_temporary_bytes: u64,
    /// Bytes of each GPU's memory [default: half of the card's]
    #[arg(long, value_name = "N", value_parser = bytes)]
    max_device_memory: Option<u64>,
    /// Bytes of page-locked memory for each GPU [default: 4G]
    #[arg(long, value_name = "N", value_parser = bytes)]
    max_pinned_memory: Option<u64>,
    /// Open connections; one more ends the one that has waited longest for its client
    #[arg(long, value_name = "N", default_value_t = Settings::default().max_connections)]
    max_connections: usize,
}

#[derive(Args)]
#[command(next_help_heading = "Deadlines")]
struct DeadlineArgs {
    /// For a job, and for each of the next four that is not given
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = seconds)]
    timeout: Duration,
    /// For a request's headers, and so for an idle connection
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    header_timeout: Option<Duration>,
    /// For its body
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    body_timeout: Option<Duration>,
    /// For its wait for memory, and again for a worker
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    queue_timeout: Option<Duration>,
    /// For its client to read the answer
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    write_timeout: Option<Duration>,
    /// How long it goes on serving after SIGTERM, while a load balancer still sends requests
    #[arg(long, value_name = "SECONDS", default_value = STOP_DELAY.as_secs().to_string(), value_parser = seconds)]
    stop_delay: Duration,
    /// For the requests that are then in hand [default: until their own deadlines]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    drain_timeout: Option<Duration>,
}

fn level() -> impl TypedValueParser<Value = LevelFilter> {
    let names = ["off", "error", "warn", "info", "debug"];
    crate::choice::Choice::new(names, |name: &str| name.parse().ok())
}

/// Gives a flag its environment variable. A limit also gets a default that is fit for strangers'
/// files. A 200-megapixel photo can still be made smaller, and a 50-megapixel one converted whole.
fn for_a_service(flag: Arg) -> Arg {
    let variable = format!("FRAMESEAM_{}", flag.get_id().as_str().to_uppercase());
    let flag = match flag.get_id().as_str() {
        "max_output_pixels" => flag.default_value("64000000"),
        "max_frames" => flag.default_value("100000").help("Frames in an input"),
        "max_total_pixels" => {
            flag.default_value("4000000000").help("Pixels in all frames of an input or an output")
        }
        "max_carve_work" => flag.default_value("100000000000"),
        _ if matches!(flag.get_action(), ArgAction::SetTrue) => {
            flag.value_parser(BoolishValueParser::new())
        }
        _ => flag,
    };
    flag.env(variable)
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
        let mut settings = Settings::default();
        settings.token = token;
        settings.allowed_hosts = self.allow_host.clone();
        settings.allow_metadata = self.allow_metadata;
        settings.root = self.root.clone();
        settings.cache_control = self.cache_control.clone();
        settings.workers = self.workers;
        settings.queue = self.queue;
        settings.max_body = self.max_body;
        settings.max_connections = self.max_connections;
        settings.timeout = self.deadlines.timeout;
        settings.header_timeout = self.deadlines.header_timeout;
        settings.body_timeout = self.deadlines.body_timeout;
        settings.queue_timeout = self.deadlines.queue_timeout;
        settings.write_timeout = self.deadlines.write_timeout;
        settings.drain_timeout = self.deadlines.drain_timeout;
        Ok(settings)
    }

    fn engine(&self) -> Result<Engine> {
        let mut limits = self.limits.limits();
        limits.output_bytes = self.max_output_bytes;
        let builder = self.limits.engine().limits(limits).temporary_space(self.max_temporary_bytes);
        let builder =
            self.threads.map(usize::from).into_iter().fold(builder, EngineBuilder::threads);
        let builder = self.model_dir.iter().fold(builder, EngineBuilder::model_dir);
        let builder =
            self.max_device_memory.into_iter().fold(builder, EngineBuilder::device_memory);
        let builder =
            self.max_pinned_memory.into_iter().fold(builder, EngineBuilder::pinned_memory);
        Ok(self.backend.build(builder)?)
    }
}

fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

pub fn run(args: &ServeArgs) -> Result<()> {
    let settings = args.settings()?;
    process::limit_heaps(args.limits.engine().build()?.host_memory().cap);
    process::allow_many_descriptors();
    signals::survive_file_size_limit()?;
    if args.dinov2 {
        importance::download_model()?;
    }
    let _log = Log::start(args.log)?;
    let runtime = tokio::runtime::Runtime::new()?;
    let served = runtime.block_on(async {
        let listener = listen(args.bind).with_context(|| format!("cannot bind {}", args.bind))?;
        let engine = args.engine()?;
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
