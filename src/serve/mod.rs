//! Both jobs over HTTP, as an [`axum`] router. `frameseam serve` runs it, and `docs/server.md` has
//! its routes. It needs the `serve` feature.
//!
//! ```no_run
//! use frameseam::serve::{Service, Settings, axum, termination};
//!
//! # async fn run() -> std::io::Result<()> {
//! let service = Service::new(frameseam::Engine::new(), Settings::default())?;
//! let app = axum::Router::new().nest("/images", service.router());
//! let listener = tokio::net::TcpListener::bind("127.0.0.1:8080").await?;
//! service.run_app(app, listener, termination()?).await
//! # }
//! ```

mod access;
mod conditions;
mod connections;
mod flight;
mod hosts;
mod imgproxy;
mod job;
mod metrics;
mod openapi;
mod page;
mod pictures;
mod queue;
mod ranges;
mod refusal;
mod reply;
mod settings;
mod signals;
mod sources;
mod stored;
mod upload;
mod warnings;

use std::sync::Arc;
use std::{fmt, io};

pub use access::SigningKey;
/// The version of `axum` whose router [`Service`] gives.
pub use axum;
use axum::Router;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::middleware::from_fn_with_state;
use axum::routing::{get, post};
use flight::Flights;
use metrics::Metrics;
use queue::Queue;
use refusal::Refusal;
pub use settings::Settings;
pub(crate) use signals::STOP_DELAY;
pub use signals::{termination, termination_with_delay};
use sources::Sources;
pub use sources::{AddressKind, Source};
use tokio::net::TcpListener;
use upload::Uploads;

use crate::request::Command;
use crate::runtime::Kernels;
use crate::{Engine, Format};

/// The routes, with their queue and their metrics. Clones share those.
#[derive(Clone)]
pub struct Service(Arc<Shared>);

struct Shared {
    engine: Engine,
    settings: Settings,
    auto_formats: Vec<Format>,
    policy: Arc<job::Policy>,
    presets: job::Presets,
    sources: Sources,
    flights: Flights<Result<stored::Answer, Refusal>>,
    queue: Queue,
    uploads: Uploads,
    metrics: Metrics,
}

impl Shared {
    /// Runs `work` once a worker is free.
    async fn run(
        &self,
        work: impl FnOnce(job::Worker) -> Result<reply::Reply, Refusal> + Send + 'static,
    ) -> Result<reply::Reply, Refusal> {
        let engine = self.engine.clone();
        let timeout = self.settings.job_timeout();
        let policy = self.policy.clone();
        self.queue.run(move |turn| work(job::Worker::new(engine, turn, timeout, policy))).await
    }
}

impl Service {
    /// Checks the settings and [warms the engine up](Engine::warm_up), which blocks. The engine's
    /// limits bound each job, and uploads and answers count against its budget of memory.
    ///
    /// # Errors
    /// Fails if a setting is invalid, the root or a font cannot be opened, or the engine cannot warm up.
    pub fn new(engine: Engine, settings: Settings) -> io::Result<Self> {
        Self::with_kernels(engine, settings, Kernels::All)
    }

    pub(crate) fn with_kernels(
        engine: Engine,
        settings: Settings,
        which: Kernels,
    ) -> io::Result<Self> {
        let settings = settings.checked()?;
        let policy = job::Policy::new(&settings)?.into();
        let presets = job::Presets::new(&settings.presets)?;
        let sources = Sources::new(&settings)?;
        if let Some(config) = &settings.imgproxy {
            imgproxy::check_pictures(config, &engine)?;
        }
        engine.warm_up_with(which).map_err(io::Error::other)?;
        Ok(Self(Arc::new(Shared {
            policy,
            presets,
            sources,
            flights: Flights::new(),
            queue: Queue::new(&settings, &engine),
            uploads: Uploads::new(&settings, &engine),
            metrics: Metrics::new(),
            auto_formats: settings.auto_formats(&engine),
            engine,
            settings,
        })))
    }

    /// The routes, to merge or nest into your own.
    ///
    /// A router cannot see connections. Unless [`Self::run_app`] serves it, your server must itself
    /// end those whose headers do not come, or whose answers are not read. It then also checks `Host`
    /// and `Origin` only if there are [`Settings::allowed_hosts`].
    pub fn router<S>(&self) -> Router<S> {
        self.finish(self.routes())
    }

    /// `/metrics` alone, with no need of the token. It is for a listener that strangers cannot reach.
    pub fn metrics_router<S>(&self) -> Router<S> {
        Router::new().route("/metrics", get(metrics::report)).with_state(self.0.clone())
    }

    /// Serves the routes until `stop` is ready, and then finishes the requests that have begun.
    ///
    /// # Errors
    /// Fails if the unfinished requests outlast [`Settings::drain_timeout`].
    pub async fn run(&self, listener: TcpListener, stop: impl Future) -> io::Result<()> {
        let app = self.finish(self.routes().fallback(Refusal::no_route));
        self.run_app(app, listener, stop).await
    }

    /// As [`Self::run`], for an app of yours. All of its connections get the deadlines of these
    /// settings. They speak HTTP/1.1.
    ///
    /// # Errors
    /// As for [`Self::run`].
    pub async fn run_app(
        &self,
        app: Router,
        listener: TcpListener,
        stop: impl Future,
    ) -> io::Result<()> {
        connections::serve(listener, app, &self.0.settings, stop).await
    }

    fn routes(&self) -> Router<Arc<Shared>> {
        let settings = &self.0.settings;
        let mut routes = Router::new();
        for &command in Command::ALL {
            let of_upload = move |state, request| pictures::of_upload(command, state, request);
            let of_original =
                move |state, path, head| pictures::of_original(command, state, path, head);
            routes = routes.route(&format!("/{command}"), post(of_upload));
            if !settings.allowed_sources.is_empty() {
                routes = routes.route(&format!("/{command}"), get(of_original));
            }
            if settings.has_paths() {
                routes = routes.route(&format!("/{command}/{{*path}}"), get(of_original));
            }
        }
        let metrics = async |state: State<Arc<Shared>>, headers: HeaderMap| {
            state.settings.require_token(&headers)?;
            metrics::report(state).await
        };
        routes = routes
            .route("/metrics", get(metrics))
            .route("/health", get(health))
            .route("/openapi.json", get(openapi::describe))
            .route("/", get(page::show));
        match &settings.imgproxy {
            Some(config) => with_imgproxy(routes, config),
            None => routes,
        }
        .method_not_allowed_fallback(Refusal::no_method)
    }

    fn finish<S>(&self, routes: Router<Arc<Shared>>) -> Router<S> {
        routes
            .layer(from_fn_with_state(self.0.clone(), hosts::refuse_foreign))
            .layer(from_fn_with_state(self.0.clone(), metrics::observe))
            .with_state(self.0.clone())
    }
}

/// Adds imgproxy's URLs, and puts every route under its prefix.
fn with_imgproxy(own: Router<Arc<Shared>>, config: &imgproxy::Config) -> Router<Arc<Shared>> {
    let mut routes = own.route("/{*url}", get(imgproxy::route).options(imgproxy::route));
    if let Some(path) = &config.health_path {
        routes = routes.route(path, get(health));
    }
    match config.path_prefix.as_str() {
        "" => routes,
        // A probe need not know the prefix.
        prefix => Router::new().nest(prefix, routes).route("/health", get(health)),
    }
}

impl fmt::Debug for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Service").finish_non_exhaustive()
    }
}

/// It takes no place in the queue and no memory of the budget, so it answers under any load.
async fn health(State(shared): State<Arc<Shared>>) -> Result<&'static str, Refusal> {
    shared.engine.health()?;
    Ok("ok\n")
}
