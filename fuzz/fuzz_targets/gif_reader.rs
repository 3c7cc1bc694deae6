//! Any bytes after a GIF's signature give whole frames or an honest error.

#![no_main]

use frameseam::{Composite, Engine, ErrorKind, Limits};

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    if !file.starts_with(b"GIF8") {
        return;
    }
    let mut limits = Limits::default();
    (limits.frame_pixels, limits.total_pixels) = (20_000, 200_000);
    let engine = Engine::builder().limits(limits).build().unwrap();
    match engine.composite(file, &Composite::new()).frames() {
        Ok(outcome) => assert_eq!(outcome.value.len(), engine.info(file).unwrap().delays.len()),
        Err(error) => assert!(matches!(error.kind(), ErrorKind::BadInput | ErrorKind::Limit)),
    }
});
