//! Any bytes after a Y4M's signature give whole frames or an honest error, on one pass or two.

#![no_main]

use std::io::Read;

use frameseam::{Engine, ErrorKind, Limits, Seamcarve};

libfuzzer_sys::fuzz_target!(|rest: &[u8]| {
    let mut limits = Limits::default();
    (limits.frame_pixels, limits.total_pixels) = (20_000, 200_000);
    let engine = Engine::builder().limits(limits).build().unwrap();
    let job = || engine.read(b"YUV4MPEG2".chain(rest));
    match job().frames() {
        Ok(outcome) => {
            assert_eq!(outcome.frames, job().info().unwrap().delays.len());
            assert_eq!(outcome.value, job().then(Seamcarve::new()).frames().unwrap().value);
        }
        Err(error) => assert!(matches!(error.kind(), ErrorKind::BadInput | ErrorKind::Limit)),
    }
});
