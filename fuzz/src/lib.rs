//! What the fuzzers share: a small engine, and the check that a job keeps to what it reserved.

use frameseam::{Backend, ColorMode, Encoding, Engine, ErrorKind, Format, Limits};
use peak_alloc::PeakAlloc;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

const BUDGET: u64 = 256 << 20;
/// What no job reserves: a header's tables, and what the first job sets up for all.
const OVERHEAD: u64 = 8 << 20;

/// Limits that keep a run short.
pub fn limits() -> Limits {
    let mut limits = Limits::default();
    limits.frame_pixels = 20_000;
    limits.total_pixels = 200_000;
    limits.carve_work = 2_000_000;
    limits
}

/// Runs `jobs`, and fails if they allocate more than they have reserved.
pub fn measured(limits: Limits, jobs: impl FnOnce(&Engine)) {
    let builder = Engine::builder().backend(Backend::Cpu).limits(limits).host_memory(BUDGET);
    let engine = builder.build().unwrap();
    HEAP.reset_peak_usage();
    let before = HEAP.current_usage();
    jobs(&engine);
    let used = HEAP.peak_usage().saturating_sub(before) as u64;
    let reserved = engine.host_memory().peak;
    assert!(used <= reserved + OVERHEAD, "{used} bytes were used, and {reserved} reserved");
}

/// Fails unless the error blames the input.
pub fn assert_honest(error: &frameseam::Error) {
    use ErrorKind::{BadInput, Limit, OutOfMemory};
    assert!(matches!(error.kind(), BadInput | Limit | OutOfMemory), "{error}");
}

/// Reads a file's pages, profile and metadata, and writes them as a TIFF or a PNG. Its length
/// chooses among the ways.
pub fn read_with_labels(file: &[u8]) {
    let chooses = |bit: usize| file.len() >> bit & 1 == 1;
    measured(limits(), |engine| {
        let job =
            engine.job(file).color(if chooses(0) { ColorMode::Srgb } else { ColorMode::Keep });
        let job = if chooses(1) { job.range(0..) } else { job };
        let format = if chooses(2) { Format::Tiff } else { Format::Png };
        if let Err(error) = job.for_each(Encoding::new(format).keep_metadata(true), |_, _| Ok(())) {
            assert_honest(&error);
        }
    });
}
