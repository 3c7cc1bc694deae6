//! Accepts connections, bounds their number and their waits, and drains them at the end.

mod activity;
mod socket;

use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use activity::Activity;
use axum::Router;
use axum::extract::ConnectInfo;
use axum::http::header::CONNECTION;
use axum::http::{HeaderValue, Request};
use axum::response::IntoResponse;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use socket::Socket;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::{AbortHandle, Id, JoinSet};
use tokio::time::sleep;

use super::Settings;
use super::hosts::OnLoopback;
use super::refusal::Kind;

/// A connection's buffer, which no budget counts. It also bounds a request's headers.
const BUFFER_BYTES: usize = 128 << 10;
/// Once the service is stopped, a request that is on its way has this long to arrive.
const GRACE: Duration = Duration::from_millis(250);
/// The wait after a failure to accept, which is most often a lack of file descriptors.
const PAUSE: Duration = Duration::from_millis(10);

struct Open {
    activity: Arc<Activity>,
    task: AbortHandle,
    /// Whether it came before the service was stopped, and so is waited for.
    is_owed: bool,
}

struct Connections<'s> {
    app: Router,
    settings: &'s Settings,
    is_on_loopback: bool,
    is_stopping: watch::Sender<bool>,
    tasks: JoinSet<()>,
    open: HashMap<Id, Open>,
}

impl Connections<'_> {
    fn admit(&mut self, stream: TcpStream, peer: SocketAddr) {
        if self.open.len() >= self.settings.max_connections && !self.end_the_most_idle() {
            return tracing::warn!(%peer, "a connection was refused, since all have jobs");
        }
        let is_owed = !*self.is_stopping.borrow();
        let app = match is_owed {
            true => self.app.clone(),
            false => Router::new()
                .fallback(async || Kind::STOPPING.because("the service is stopping; try another")),
        };
        let activity = Arc::new(Activity::new());
        let connection = Connection {
            socket: Socket::new(stream, activity.clone(), self.settings),
            peer,
            is_on_loopback: self.is_on_loopback,
            activity: activity.clone(),
            header_timeout: self.settings.or_timeout(self.settings.header_timeout),
            is_stopping: self.is_stopping.subscribe(),
        };
        let task = self.tasks.spawn(connection.serve(app));
        self.open.insert(task.id(), Open { activity, task, is_owed });
    }

    /// Ends the connection that has waited longest for its client, and says whether there was one.
    /// So clients that stall cannot keep out those that do not.
    fn end_the_most_idle(&mut self) -> bool {
        let waiting =
            self.open.iter().filter_map(|(&id, open)| Some((open.activity.waiting_since()?, id)));
        let most_idle = waiting.min_by_key(|&(since, _)| since);
        let ended = most_idle.and_then(|(_, id)| self.open.remove(&id));
        ended.map(|open| open.task.abort()).is_some()
    }

    fn owed(&self) -> usize {
        self.open.values().filter(|open| open.is_owed).count()
    }

    /// Waits for a connection to come or to end.
    async fn tend(&mut self, listener: &TcpListener) {
        tokio::select! {
            biased;
            Some(ended) = self.tasks.join_next_with_id() => {
                self.open.remove(&ended.map_or_else(|error| error.id(), |(id, ())| id));
            }
            accepted = listener.accept() => match accepted {
                Ok((stream, peer)) => self.admit(stream, peer),
                Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
                Err(error) => {
                    tracing::warn!("cannot accept a connection: {error}");
                    self.end_the_most_idle();
                    sleep(PAUSE).await;
                }
            },
        }
    }
}

pub(super) async fn serve(
    listener: TcpListener,
    app: Router,
    settings: &Settings,
    stop: impl Future,
) -> io::Result<()> {
    let mut connections = Connections {
        // This readies the routes once, and not for each request.
        app: app.with_state(()),
        settings,
        is_on_loopback: listener.local_addr()?.ip().to_canonical().is_loopback(),
        is_stopping: watch::Sender::new(false),
        tasks: JoinSet::new(),
        open: HashMap::new(),
    };
    let mut stop = pin!(stop);
    loop {
        tokio::select! { _ = &mut stop => break, () = connections.tend(&listener) => {} }
    }

    tracing::info!("stopping, with {} connections open", connections.owed());
    connections.is_stopping.send_replace(true);
    // It goes on listening, so that a health check and a late client are told why they get no more.
    let drain = async {
        while connections.owed() > 0 {
            connections.tend(&listener).await;
        }
    };
    let drained = tokio::time::timeout(settings.drain_timeout.unwrap_or(Duration::MAX), drain);
    drained.await.map_err(|_| {
        let message = format!("the time to drain ran out; {} still open", connections.owed());
        io::Error::new(io::ErrorKind::TimedOut, message)
    })
}

struct Connection {
    socket: Socket,
    peer: SocketAddr,
    is_on_loopback: bool,
    activity: Arc<Activity>,
    header_timeout: Duration,
    is_stopping: watch::Receiver<bool>,
}

impl Connection {
    async fn serve(self, app: Router) {
        let Self { socket, peer, is_on_loopback, activity, header_timeout, mut is_stopping } = self;
        let app = TowerToHyperService::new(app);
        let is_last = is_stopping.clone();
        let service = service_fn(|request: Request<Incoming>| {
            let (handling, reading) = activity.begin_request();
            let keep_reading = move |error| {
                let _until_the_body_is_dropped = &reading;
                error
            };
            let mut request = request.map(|body| body.map_err(keep_reading));
            request.extensions_mut().insert(ConnectInfo(peer));
            if is_on_loopback {
                request.extensions_mut().insert(OnLoopback);
            }
            let (response, is_last) = (app.call(request), is_last.clone());
            async move {
                let _handling = handling;
                let mut response = response.await.into_response();
                if *is_last.borrow() {
                    response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
                }
                Ok::<_, std::convert::Infallible>(response)
            }
        });

        let mut builder = http1::Builder::new();
        builder.timer(TokioTimer::new()).header_read_timeout(header_timeout);
        builder.max_buf_size(BUFFER_BYTES);
        let connection = builder.serve_connection(TokioIo::new(socket), service);
        let mut connection = pin!(connection.with_upgrades());
        let stopped = async {
            _ = is_stopping.wait_for(|&is_stopping| is_stopping).await;
            sleep(GRACE).await;
        };
        let result = tokio::select! {
            result = &mut connection => result,
            () = stopped => {
                connection.as_mut().graceful_shutdown();
                connection.await
            }
        };
        if let Err(error) = result {
            tracing::debug!(%peer, "a connection ended: {error}");
        }
    }
}
