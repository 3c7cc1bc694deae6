//! An image server: `cargo run --release --example server`. See `docs/server.md`.

use std::fmt::Write;
use std::net::SocketAddr;
use std::str::FromStr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, FromRequest, Query, Request, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Router, middleware};
use clap::Parser;
use frameseam::{
    Backend, Cancel, Composite, Encoding, Engine, EngineBuilder, ErrorKind, Format, Job, Length,
    Limits, Seamcarve,
};
use parking_lot::Mutex;
use tokio::sync::Semaphore;

/// Serves POST /composite, POST /seamcarve, GET /health and GET /metrics.
#[derive(Parser)]
pub struct Settings {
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
    max_body: usize,
    /// Seconds that an upload may take, and then its job
    #[arg(long, default_value_t = 30)]
    timeout: u64,
    /// Bytes of memory for all jobs [default: 3/4 of what the process may use]
    #[arg(long)]
    max_memory: Option<u64>,
}

struct Server {
    engine: Engine,
    timeout: Duration,
    /// A permit for each request in the server, and one for each job that runs.
    places: Arc<Semaphore>,
    workers: Arc<Semaphore>,
    capacity: usize,
    metrics: Mutex<Metrics>,
}

/// A status and one line of text.
type Refusal = (StatusCode, String);

fn refusal(error: frameseam::Error) -> Refusal {
    let status = match error.kind() {
        ErrorKind::BadOptions => StatusCode::BAD_REQUEST,
        ErrorKind::BadInput => StatusCode::UNPROCESSABLE_ENTITY,
        ErrorKind::Limit => StatusCode::PAYLOAD_TOO_LARGE,
        ErrorKind::TimedOut => StatusCode::GATEWAY_TIMEOUT,
        ErrorKind::OutOfMemory | ErrorKind::DeviceLost => StatusCode::SERVICE_UNAVAILABLE,
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    };
    (status, format!("{error}\n"))
}

/// The query's parameters that have not been used yet.
struct Parameters(Vec<(String, String)>);

impl Parameters {
    /// Applies `set` to `options` if the parameter `name` was given.
    fn apply<O, T: FromStr<Err: std::fmt::Display>>(
        &mut self,
        options: O,
        name: &str,
        set: impl FnOnce(O, T) -> O,
    ) -> Result<O, Refusal> {
        let Some(at) = self.0.iter().position(|(key, _)| key == name) else { return Ok(options) };
        let value = self
            .0
            .remove(at)
            .1
            .parse()
            .map_err(|error| (StatusCode::BAD_REQUEST, format!("{name}: {error}\n")))?;
        Ok(set(options, value))
    }
}

async fn composite(
    State(server): State<Arc<Server>>,
    Query(query): Query<Vec<(String, String)>>,
    request: Request,
) -> Result<Response, Refusal> {
    let mut query = Parameters(query);
    let mut options =
        query.apply(Composite::new(), "width", |options, width: Length| options.width(width))?;
    options = query.apply(options, "height", |options, height: Length| options.height(height))?;
    options = query.apply(options, "fit", Composite::fit)?;
    options = query.apply(options, "filter", Composite::filter)?;
    serve(server, query, request, move |engine, body| engine.composite(body, &options)).await
}

async fn seamcarve(
    State(server): State<Arc<Server>>,
    Query(query): Query<Vec<(String, String)>>,
    request: Request,
) -> Result<Response, Refusal> {
    let mut query = Parameters(query);
    let mut options =
        query.apply(Seamcarve::new(), "width", |options, width: Length| options.width(width))?;
    options = query.apply(options, "height", |options, height: Length| options.height(height))?;
    options = query.apply(options, "method", Seamcarve::method)?;
    options = query.apply(options, "temporal", Seamcarve::temporal)?;
    options = query.apply(options, "protect_auto", Seamcarve::protect_auto)?;
    serve(server, query, request, move |engine, body| engine.seamcarve(body, &options)).await
}

/// Axum drops a handler when its client leaves, and this then stops the job.
struct CancelOnDrop(Cancel);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

async fn serve(
    server: Arc<Server>,
    mut query: Parameters,
    request: Request,
    job: impl for<'a> FnOnce(&Engine, &'a [u8]) -> Job<'a> + Send + 'static,
) -> Result<Response, Refusal> {
    let format = query.apply(None, "format", |_, format: Format| Some(format))?;
    let lossy = query.apply(0, "lossy", |_, lossy: u8| lossy)?;
    if let Some((name, _)) = query.0.first() {
        return Err((StatusCode::BAD_REQUEST, format!("{name}: unknown or repeated parameter\n")));
    }
    // A place comes before the body, so that a flood of uploads cannot fill memory.
    let busy = || (StatusCode::SERVICE_UNAVAILABLE, "the queue is full; try again\n".to_owned());
    let place = server.places.clone().try_acquire_owned().map_err(|_| busy())?;
    let body = tokio::time::timeout(server.timeout, Bytes::from_request(request, &())).await;
    let body =
        body.map_err(|_| (StatusCode::REQUEST_TIMEOUT, "the upload took too long\n".to_owned()))?;
    let body = body.map_err(|rejection| (rejection.status(), rejection.body_text()))?;
    let worker = server.workers.clone().acquire_owned().await.map_err(|_| busy())?;

    let cancel = Cancel::new();
    let _guard = CancelOnDrop(cancel.clone());
    let work = move || {
        let _permits = (place, worker);
        // By default the answer is in the upload's own format.
        let format = format.map_or_else(
            || server.engine.info(&body).map(|info| info.format.parse().unwrap_or(Format::Png)),
            Ok,
        )?;
        let result = job(&server.engine, &body)
            .cancel_on(&cancel)
            .timeout(server.timeout)
            .encode(Encoding::new(format).lossy(lossy));
        if result.as_ref().is_err_and(|error| error.kind() == ErrorKind::Cancelled) {
            server.metrics.lock().cancelled += 1;
        }
        Ok(([(header::CONTENT_TYPE, format.mime_type())], result?.value).into_response())
    };
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|error| (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))?
        .map_err(refusal)
}

async fn health(State(server): State<Arc<Server>>) -> Result<&'static str, Refusal> {
    server.engine.health().map(|()| "ok\n").map_err(refusal)
}

/// The upper bounds of the latency histogram, in seconds.
const BUCKETS: [f64; 8] = [0.005, 0.02, 0.05, 0.1, 0.5, 2.0, 10.0, f64::INFINITY];

#[derive(Default)]
struct Metrics {
    by_status: std::collections::BTreeMap<u16, u64>,
    buckets: [u64; BUCKETS.len()],
    seconds: f64,
    cancelled: u64,
}

async fn measure(
    State(server): State<Arc<Server>>,
    request: Request,
    next: middleware::Next,
) -> Response {
    let start = Instant::now();
    let response = next.run(request).await;
    let (mut metrics, seconds) = (server.metrics.lock(), start.elapsed().as_secs_f64());
    *metrics.by_status.entry(response.status().as_u16()).or_default() += 1;
    metrics.seconds += seconds;
    metrics
        .buckets
        .iter_mut()
        .zip(BUCKETS)
        .for_each(|(count, bound)| *count += u64::from(seconds <= bound));
    response
}

async fn metrics(State(server): State<Arc<Server>>) -> String {
    let (metrics, memory, mut text) =
        (server.metrics.lock(), server.engine.memory(), String::new());
    let mut family = |name: &str, kind: &str, samples: Vec<String>| {
        let _ = writeln!(text, "# TYPE frameseam_{name} {kind}");
        samples.iter().for_each(|sample| _ = writeln!(text, "frameseam_{name}{sample}"));
    };
    family(
        "requests_total",
        "counter",
        metrics
            .by_status
            .iter()
            .map(|(status, count)| format!("{{status=\"{status}\"}} {count}"))
            .collect(),
    );
    let buckets = BUCKETS
        .iter()
        .zip(metrics.buckets)
        .map(|(bound, count)| format!("_bucket{{le=\"{bound}\"}} {count}").replace("inf", "+Inf"));
    let totals = [
        format!("_sum {}", metrics.seconds),
        format!("_count {}", metrics.buckets[BUCKETS.len() - 1]),
    ];
    family("request_seconds", "histogram", buckets.chain(totals).collect());
    family("cancelled_total", "counter", vec![format!(" {}", metrics.cancelled)]);
    family(
        "requests_in_flight",
        "gauge",
        vec![format!(" {}", server.capacity - server.places.available_permits())],
    );
    let pools = [
        ("device", memory.device),
        ("pinned", memory.pinned),
        ("host", server.engine.host_memory()),
    ];
    let states = pools.iter().flat_map(|(pool, stats)| {
        [("in_use", stats.in_use), ("idle", stats.idle)]
            .map(|(state, bytes)| format!("{{pool=\"{pool}\",state=\"{state}\"}} {bytes}"))
    });
    family("memory_bytes", "gauge", states.collect());
    text
}

/// Binds the address, and gives it with the future that serves it.
pub async fn start(
    settings: Settings,
) -> anyhow::Result<(SocketAddr, impl Future<Output = std::io::Result<()>>)> {
    let mut limits = Limits::default();
    (limits.frame_pixels, limits.output_pixels) = (25_000_000, 25_000_000);
    (limits.output_bytes, limits.carve_work) = (256 << 20, 100_000_000_000);
    let capacity = usize::from(settings.workers) + usize::from(settings.queue);
    let builder = Engine::builder().backend(settings.backend).limits(limits);
    let server = Arc::new(Server {
        engine: settings
            .max_memory
            .into_iter()
            .fold(builder, EngineBuilder::host_memory)
            .build()?,
        timeout: Duration::from_secs(settings.timeout),
        places: Arc::new(Semaphore::new(capacity)),
        workers: Arc::new(Semaphore::new(settings.workers.into())),
        capacity,
        metrics: Mutex::default(),
    });
    let routes = Router::new()
        .route("/composite", post(composite))
        .route("/seamcarve", post(seamcarve))
        .route_layer(middleware::from_fn_with_state(server.clone(), measure))
        .route("/health", get(health))
        .route("/metrics", get(metrics))
        .layer(DefaultBodyLimit::max(settings.max_body))
        .with_state(server);
    let listener = tokio::net::TcpListener::bind(settings.bind).await?;
    Ok((listener.local_addr()?, axum::serve(listener, routes).into_future()))
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let (address, serving) = start(Settings::parse()).await?;
    println!("listening on http://{address}");
    Ok(serving.await?)
}
