//! Reading a file leaves nothing on the heap. The count is the whole process's, so this test runs alone.

#![cfg(all(feature = "avif", feature = "heic"))]

#[path = "memory/inputs.rs"]
#[allow(dead_code)]
mod inputs;

use common::*;
use peak_alloc::PeakAlloc;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

const RUNS: usize = 500;

#[test]
fn no_format_leaks_whether_its_file_is_whole_or_cut_off() {
    let mut rng = Rng::with_seed(1);
    let made = inputs::KINDS.iter().map(|kind| (format!("{kind:?}"), kind.make(&mut rng, 24).file));
    let movie = ("an animated AVIF".into(), heif::MOVIES[1].to_vec());
    let engine = Engine::builder().backend(Backend::Cpu).threads(1).build().unwrap();
    for (name, file) in made.chain([movie]) {
        let heap_after = |runs: usize| {
            for _ in 0..runs {
                engine.job(&file).frames().unwrap();
                engine.job(&file[..file.len() - 9]).frames().ok();
            }
            HEAP.current_usage()
        };
        let warm = heap_after(10);
        let grown = heap_after(RUNS).saturating_sub(warm);
        // The pool's queues come and go, by a few kilobytes in all.
        assert!(grown < 16 * RUNS, "{name} left {grown} bytes");
    }
}
