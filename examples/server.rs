//! A server of your own, with frameseam's routes in it: `cargo run --release --example server`.
//! `docs/server.md` has the routes.

use std::net::SocketAddr;
use std::time::Duration;

use axum::Router;
use axum::routing::get;
use clap::Parser;
use frameseam::serve::{Service, Settings, termination};
use frameseam::{Backend, Engine, EngineBuilder, Limits};

/// Serves frameseam's routes, and GET /about of its own. It has no authentication.
#[derive(Parser)]
pub struct Flags {
    /// The address to listen on
    #[arg(long, default_value = "127.0.0.1:8080")]
    bind: SocketAddr,
    /// auto, cuda or cpu
    #[arg(long, default_value_t)]
    backend: Backend,
    /// Jobs that run at once
    #[arg(long, default_value_t = 16, value_parser = clap::value_parser!(u16).range(1..))]
    workers: u16,
    /// Requests that may wait for a worker; more get 503
    #[arg(long, default_value_t = 64)]
    queue: u16,
    /// The largest body in bytes
    #[arg(long, default_value_t = 32 << 20)]
    max_body: u64,
    /// Seconds that an upload may take, and then its job
    #[arg(long, default_value_t = 30)]
    timeout: u64,
    /// Bytes of memory for all jobs [default: 3/4 of what the process may use]
    #[arg(long)]
    max_memory: Option<u64>,
    /// Pixels in one frame, of an input or an output
    #[arg(long, default_value_t = 25_000_000)]
    max_frame_pixels: u64,
}

/// Binds the address, and gives it with the future that serves it until `stop`.
pub async fn start(
    flags: Flags,
    stop: impl Future,
) -> anyhow::Result<(SocketAddr, impl Future<Output = std::io::Result<()>>)> {
    let mut limits = Limits::default();
    limits.frame_pixels = flags.max_frame_pixels;
    limits.output_pixels = flags.max_frame_pixels;
    limits.output_bytes = 256 << 20;
    limits.carve_work = 100_000_000_000;
    let builder = Engine::builder().backend(flags.backend).limits(limits);
    let engine = flags.max_memory.into_iter().fold(builder, EngineBuilder::host_memory).build()?;

    let mut settings = Settings::default();
    settings.workers = Some(flags.workers);
    settings.queue = flags.queue;
    settings.max_body = flags.max_body;
    settings.timeout = Duration::from_secs(flags.timeout);
    let service = Service::new(engine, settings)?;

    let own = Router::new().route("/about", get("a server with frameseam in it\n"));
    let app = own.merge(service.router());
    let listener = tokio::net::TcpListener::bind(flags.bind).await?;
    Ok((listener.local_addr()?, async move { service.run_app(app, listener, stop).await }))
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let (address, serving) = start(Flags::parse(), termination()?).await?;
    println!("listening on http://{address}");
    Ok(serving.await?)
}
