//! The signals that stop a service.

use std::io;
use std::time::Duration;

/// How long a service goes on serving after SIGTERM, by default. Kubernetes sends that signal while it
/// is still taking the pod out of its routes, so requests keep coming for a few seconds.
pub const STOP_DELAY: Duration = Duration::from_secs(5);

/// Takes over SIGTERM and SIGINT, and gives a future that is ready five seconds after SIGTERM, or
/// at once after SIGINT. It must be called in a tokio runtime.
///
/// # Errors
/// Fails if the signal handlers cannot be installed.
pub fn termination() -> io::Result<impl Future<Output = ()>> {
    termination_with_delay(STOP_DELAY)
}

/// As [`termination`], with another delay after SIGTERM.
///
/// # Errors
/// As for [`termination`].
#[cfg(unix)]
pub fn termination_with_delay(delay: Duration) -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let terminated = async move {
        terminate.recv().await;
        if !delay.is_zero() {
            tracing::info!("told to stop; serving for {delay:?} more");
            tokio::time::sleep(delay).await;
        }
    };
    Ok(async move {
        tokio::select! { () = terminated => {}, _ = interrupt.recv() => {} }
    })
}

/// As [`termination`]. This system has only Ctrl-C, which stops it at once.
#[cfg(not(unix))]
pub fn termination_with_delay(_: Duration) -> io::Result<impl Future<Output = ()>> {
    Ok(async { _ = tokio::signal::ctrl_c().await })
}
