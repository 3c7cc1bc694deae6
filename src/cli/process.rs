//! Fits the process to a long life with many clients.

/// The usual soft limit is 1,024, which would leave none beside the connections.
pub fn allow_many_descriptors() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let maximum = getrlimit(Resource::Nofile).maximum;
        // Without them, the most idle connections are ended sooner.
        _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
    }
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub use glibc::{limit_heaps, trim_under_strain};

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn limit_heaps(_: u64) {}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub async fn trim_under_strain(_: crate::Engine) {}

/// The budget counts what is in use, but glibc keeps much of what has been freed. Left alone, it
/// brings a busy process to twice a small budget.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code)]
mod glibc {
    use std::time::Duration;

    use crate::Engine;

    /// A heap keeps up to 64 MiB at its end, which trimming leaves alone.
    const BUDGET_FOR_A_HEAP: u64 = 1 << 30;
    const PERIOD: Duration = Duration::from_millis(10);

    /// Threads get heaps of their own, and what is freed in one serves no other. This must come
    /// before the first thread starts.
    pub fn limit_heaps(budget: u64) {
        if std::env::var_os("MALLOC_ARENA_MAX").is_none() {
            let heaps = (budget / BUDGET_FOR_A_HEAP).clamp(1, 1024);
            // SAFETY: it takes two numbers, and no other thread is allocating yet.
            unsafe { libc::mallopt(libc::M_ARENA_MAX, heaps as libc::c_int) };
        }
    }

    /// Gives the heaps' gaps back to the system, whenever half of the budget is in use.
    pub async fn trim_under_strain(engine: Engine) {
        loop {
            tokio::time::sleep(PERIOD).await;
            let memory = engine.host_memory();
            if memory.in_use > memory.cap / 2 {
                // SAFETY: it touches only memory that is free, under the heaps' own locks.
                _ = tokio::task::spawn_blocking(|| unsafe { libc::malloc_trim(0) }).await;
            }
        }
    }
}
