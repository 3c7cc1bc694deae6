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

mod conditions;
mod connections;
mod folder;
mod hosts;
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
mod token;
mod upload;
mod warnings;

use std::sync::Arc;
use std::{fmt, io};

/// The version of `axum` whose router [`Service`] gives.
pub use axum;
use axum::Router;
use axum::extract::State;
use axum::middleware::from_fn_with_state;
use axum::routing::{get, post};
use metrics::Metrics;
use queue::Queue;
use refusal::Refusal;
pub use settings::Settings;
pub(crate) use signals::STOP_DELAY;
pub use signals::{termination, termination_with_delay};
use tokio::net::TcpListener;
use upload::Uploads;

use crate::request::Command;
use crate::{Engine, Format};

/// The routes, with their queue and their metrics. Clones share those.
#[derive(Clone)]
pub struct Service(Arc<Shared>);

struct Shared {
    engine: Engine,
    settings: Settings,
    auto_formats: Vec<Format>,
    policy: Arc<job::Policy>,
    queue: Queue,
    uploads: Uploads,
    metrics: Metrics,
}

impl Service {
    /// Checks the settings and [warms the engine up](Engine::warm_up), which blocks. The engine's
    /// limits bound each job, and uploads and answers count against its budget of memory.
    ///
    /// # Errors
    /// Fails if a setting is invalid, the root or a font cannot be opened, or the engine cannot warm up.
    pub fn new(engine: Engine, settings: Settings) -> io::Result<Self> {
        let settings = settings.checked()?;
        let policy = job::Policy::new(&settings)?.into();
        engine.warm_up().map_err(io::Error::other)?;
        Ok(Self(Arc::new(Shared {
            policy,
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
        let mut jobs = Router::new();
        for &command in Command::ALL {
            let of_upload = move |state, request| pictures::of_upload(command, state, request);
            let of_file = move |state, path, head| pictures::of_file(command, state, path, head);
            jobs = jobs.route(&format!("/{command}"), post(of_upload));
            if self.0.settings.root.is_some() {
                jobs = jobs.route(&format!("/{command}/{{*path}}"), get(of_file));
            }
        }
        jobs.route("/metrics", get(metrics::report))
            .route_layer(from_fn_with_state(self.0.clone(), token::require))
            .route("/health", get(health))
            .route("/openapi.json", get(openapi::describe))
            .route("/", get(page::show))
            .method_not_allowed_fallback(Refusal::no_method)
    }

    fn finish<S>(&self, routes: Router<Arc<Shared>>) -> Router<S> {
        routes
            .layer(from_fn_with_state(self.0.clone(), hosts::refuse_foreign))
            .layer(from_fn_with_state(self.0.clone(), metrics::observe))
            .with_state(self.0.clone())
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
