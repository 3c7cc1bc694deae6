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

/// glibc gives threads heaps of their own, and what is freed in one serves no other. Under load
/// they then hold twice a small `budget`, so a smaller budget gets fewer. It must come before the
/// first thread starts.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code)]
pub fn limit_heaps(budget: u64) {
    /// A heap keeps up to 64 MiB at its end, and about as much again in gaps.
    const BUDGET_FOR_A_HEAP: u64 = 1 << 30;
    if std::env::var_os("MALLOC_ARENA_MAX").is_none() {
        let heaps = (budget / BUDGET_FOR_A_HEAP).clamp(1, 1024);
        // SAFETY: it takes two numbers, and no other thread is allocating yet.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, heaps as libc::c_int) };
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn limit_heaps(_: u64) {}
