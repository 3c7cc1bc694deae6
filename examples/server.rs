//! A server of your own, with frameseam's routes in it: `cargo run --release --example server`.
//! `docs/server.md` has the routes.

use std::error::Error;

use frameseam::serve::axum::{Router, routing::get};
use frameseam::serve::{Service, Settings, termination};
use frameseam::{Engine, Limits};
use tokio::net::TcpListener;

/// Serves frameseam's routes and one of its own, until `stop` is ready. It has no authentication.
///
/// # Errors
/// Fails if the engine or the service cannot start.
pub async fn serve(
    listener: TcpListener,
    stop: impl Future,
) -> Result<(), Box<dyn Error + Send + Sync>> {
    // The library's own limits are too wide for strangers' files.
    let mut limits = Limits::default();
    limits.frame_pixels = 25_000_000;
    limits.output_pixels = 25_000_000;
    limits.output_bytes = 256 << 20;
    limits.carve_work = 100_000_000_000;
    let engine = Engine::builder().limits(limits).temporary_space(512 << 20).build()?;
    let service = Service::new(engine, Settings::default())?;

    let own = Router::new().route("/about", get("a server with frameseam in it\n"));
    Ok(service.run_app(own.merge(service.router()), listener, stop).await?)
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error + Send + Sync>> {
    let listener = TcpListener::bind("127.0.0.1:8080").await?;
    println!("listening on http://{}", listener.local_addr()?);
    serve(listener, termination()?).await
}
