//! What signals do to the program.

use crate::{save, video};

/// The status of a program that Ctrl-C has ended.
pub const INTERRUPTED: i32 = 130;

pub fn handle() -> anyhow::Result<()> {
    ctrlc::set_handler(|| {
        video::stop_programs();
        save::exit_between_commits(INTERRUPTED)
    })?;
    survive_file_size_limit()
}

/// A limit on a file's size then fails the write, and does not kill the process.
pub fn survive_file_size_limit() -> anyhow::Result<()> {
    #[cfg(unix)]
    signal_hook::flag::register(
        signal_hook::consts::SIGXFSZ,
        std::sync::Arc::<std::sync::atomic::AtomicBool>::default(),
    )?;
    Ok(())
}
