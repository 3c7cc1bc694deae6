//! What is told of each request: a line of the log, and Prometheus metrics.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Instant;

use axum::body::HttpBody;
use axum::extract::{ConnectInfo, MatchedPath, OriginalUri, Request, State};
use axum::http::header::CONTENT_TYPE;
use axum::http::{Method, Uri};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use prometheus_client::encoding::EncodeLabelSet;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

use super::Shared;
use super::refusal::{Kind, Refusal, Result};
use super::reply::Ran;
use crate::PoolStats;

const MEDIA_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
/// The upper bounds of the latency histograms, in seconds.
const BUCKETS: [f64; 13] =
    [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 10.0, 30.0];
/// Stands for the status of a request whose client left before its answer, as in nginx.
const LEFT: u16 = 499;
/// The label of a request that has no route, backend or device.
const NONE: &str = "none";

type Labels<const N: usize> = [(&'static str, String); N];

#[derive(Clone, Debug, Hash, PartialEq, Eq, EncodeLabelSet)]
struct Place {
    route: String,
    backend: String,
    device: String,
}

#[derive(Clone, Debug, Hash, PartialEq, Eq, EncodeLabelSet)]
struct Answered {
    #[prometheus(flatten)]
    place: Place,
    status: u16,
}

pub(super) struct Metrics {
    responses: Family<Answered, Counter>,
    response_seconds: Family<Place, Histogram>,
}

impl Metrics {
    pub fn new() -> Self {
        Self {
            responses: Family::default(),
            response_seconds: Family::new_with_constructor(|| Histogram::new(BUCKETS)),
        }
    }
}

/// A request that is under way. Dropping it reports it, so one that is abandoned is reported too.
struct Visit<'m> {
    metrics: &'m Metrics,
    start: Instant,
    peer: Option<SocketAddr>,
    method: Method,
    uri: Uri,
    route: Option<MatchedPath>,
    status: u16,
    bytes: Option<u64>,
    ran: Option<Ran>,
    refusal: Option<Refusal>,
}

impl Drop for Visit<'_> {
    fn drop(&mut self) {
        let seconds = self.start.elapsed().as_secs_f64();
        let backend = self.ran.map(|ran| ran.backend);
        let device = self.ran.and_then(|ran| ran.device);
        // What a client wrote is quoted, so that it cannot pass for a line or a field.
        tracing::info!(
            target: "frameseam::request",
            peer = self.peer.map(tracing::field::display),
            method = %self.method,
            uri = self.uri.to_string(),
            status = self.status,
            ms = %format_args!("{:.1}", seconds * 1e3),
            bytes = self.bytes,
            backend = backend.map(tracing::field::display),
            device,
            error = self.refusal.as_ref().map(|refusal| refusal.message.as_str()),
        );
        let place = Place {
            route: self.route.as_ref().map_or(NONE, MatchedPath::as_str).to_owned(),
            backend: backend.map_or(NONE.into(), |backend| backend.to_string()),
            device: device.map_or(NONE.into(), |device| device.to_string()),
        };
        self.metrics.response_seconds.get_or_create(&place).observe(seconds);
        self.metrics.responses.get_or_create(&Answered { place, status: self.status }).inc();
    }
}

pub(super) async fn observe(
    State(shared): State<Arc<Shared>>,
    OriginalUri(uri): OriginalUri,
    request: Request,
    next: Next,
) -> Response {
    let mut visit = Visit {
        metrics: &shared.metrics,
        start: Instant::now(),
        peer: request.extensions().get().map(|&ConnectInfo(peer)| peer),
        method: request.method().clone(),
        uri,
        route: request.extensions().get().cloned(),
        status: LEFT,
        bytes: None,
        ran: None,
        refusal: None,
    };
    let response = next.run(request).await;
    visit.status = response.status().as_u16();
    visit.bytes = response.body().size_hint().exact();
    visit.ran = response.extensions().get().copied();
    visit.refusal = response.extensions().get().cloned();
    response
}

fn gauge(value: u64) -> Gauge {
    let gauge = Gauge::default();
    gauge.set(i64::try_from(value).unwrap_or(i64::MAX));
    gauge
}

fn gauges<const N: usize>(
    values: impl IntoIterator<Item = (Labels<N>, u64)>,
) -> Family<Labels<N>, Gauge> {
    let family = Family::<Labels<N>, Gauge>::default();
    for (labels, value) in values {
        family.get_or_create(&labels).set(gauge(value).get());
    }
    family
}

/// The samples of some pools, each with a label for its pool and one for its state.
fn samples<const N: usize>(
    pools: [(&'static str, PoolStats); N],
) -> impl Iterator<Item = (Labels<2>, u64)> {
    pools.into_iter().flat_map(|(pool, stats)| {
        [("in_use", stats.in_use), ("idle", stats.idle)]
            .map(|(state, bytes)| ([("pool", pool.into()), ("state", state.into())], bytes))
    })
}

fn registry(Shared { engine, queue, flights, metrics, .. }: &Shared) -> Registry {
    let mut all = Registry::with_prefix("frameseam");
    all.register("responses", "Requests to each route", metrics.responses.clone());
    all.register("response_seconds", "Their latency", metrics.response_seconds.clone());
    all.register("cancelled", "Jobs whose clients left", queue.cancelled.clone());
    all.register("shared", "Requests that shared an identical one's job", flights.joined.clone());
    all.register("requests_in_flight", "Jobs that run or wait", gauge(queue.in_flight() as u64));

    let (pools, host) = (engine.memory(), engine.host_memory());
    let pools = [("device", pools.device), ("pinned", pools.pinned), ("host", host)];
    all.register("memory_bytes", "What the pools and the budget hold", gauges(samples(pools)));
    all.register("memory_budget_bytes", "The budget of host memory", gauge(host.cap));
    all.register("memory_peak_bytes", "The most of it that has been in use", gauge(host.peak));

    let gpus = engine.gpus();
    let each = || gpus.iter().map(|gpu| (("device", gpu.device.to_string()), gpu));
    let up = each().map(|(device, gpu)| ([device], gpu.failure.is_none().into()));
    all.register("gpu_up", "Whether a GPU is in order", gauges(up));
    let jobs = each().map(|(device, gpu)| ([device], gpu.jobs as u64));
    all.register("gpu_jobs", "The jobs that a GPU has in hand", gauges(jobs));
    let memory = each().flat_map(|(device, gpu)| {
        samples([("device", gpu.memory.device), ("pinned", gpu.memory.pinned)])
            .map(move |([pool, state], bytes)| ([device.clone(), pool, state], bytes))
    });
    all.register("gpu_memory_bytes", "What a GPU's pools hold", gauges(memory));
    all
}

pub(super) async fn report(State(shared): State<Arc<Shared>>) -> Result<impl IntoResponse> {
    let mut text = String::new();
    encode(&mut text, &registry(&shared)).map_err(|error| Kind::INTERNAL.because(error))?;
    Ok(([(CONTENT_TYPE, MEDIA_TYPE)], text))
}
