//! The `serve` command.

mod args;
mod setup;

use std::io::{self, Write};
use std::net::SocketAddr;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
pub use args::{ServeArgs, add_flags};
use clap::ArgMatches;
use setup::Setup;
use tokio::net::{TcpListener, TcpSocket};

use super::log::Log;
use super::{engine, files, process, signals};
use crate::runtime::Kernels;
use crate::serve::{Service, termination_with_delay};

/// Connections that the kernel holds until they are accepted.
const BACKLOG: u32 = 1024;

fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

pub fn run(args: &ServeArgs, matches: &ArgMatches) -> Result<()> {
    let Setup { settings, bind, metrics_bind, log } = Setup::new(args, matches)?;
    let options = engine::options(matches, engine::for_the_service())?;
    process::limit_heaps(options.limited().build()?.host_memory().cap);
    process::allow_many_descriptors();
    signals::survive_file_size_limit()?;
    if args.dinov2 {
        files::download_model()?;
    }
    let _log = Log::start(log)?;
    let runtime = tokio::runtime::Runtime::new()?;
    let mut loading = None;
    let served = runtime.block_on(async {
        let bound = |address| listen(address).with_context(|| format!("cannot bind {address}"));
        let listener = bound(bind)?;
        let metrics_listener = metrics_bind.map(bound).transpose()?;
        let engine = args.devices.build(options.builder())?;
        let service = Service::with_kernels(engine.clone(), settings, Kernels::ButCarving)?;
        let working = engine.gpus().into_iter().filter(|gpu| gpu.failure.is_none());
        let gpus: Vec<u32> = working.map(|gpu| gpu.device).collect();
        tracing::info!(?gpus, memory_budget = engine.host_memory().cap, "ready");
        let own = engine.clone();
        loading = Some(thread::Builder::new().spawn(move || own.load_remaining_kernels())?);
        tokio::spawn(process::trim_under_strain(engine));

        if let Some(listener) = metrics_listener {
            tracing::info!("metrics are on http://{}/metrics", listener.local_addr()?);
            let own = service.clone();
            let never = std::future::pending::<()>();
            tokio::spawn(async move { own.run_app(own.metrics_router(), listener, never).await });
        }

        let stop = termination_with_delay(args.deadlines.stop_delay)?;
        tokio::spawn(end_at_the_signal_after(termination_with_delay(Duration::ZERO)?));
        // Whoever started it may have closed its output.
        _ = writeln!(io::stdout(), "listening on http://{}", listener.local_addr()?);
        Ok(service.run(listener, stop).await?)
    });
    // A job that was cut off may be in a call that cannot be interrupted.
    runtime.shutdown_background();
    // The driver must not be compiling when the process ends.
    _ = loading.map(thread::JoinHandle::join);
    served
}

async fn end_at_the_signal_after(first: impl Future<Output = ()>) -> io::Result<()> {
    first.await;
    termination_with_delay(Duration::ZERO)?.await;
    std::process::exit(signals::INTERRUPTED)
}
