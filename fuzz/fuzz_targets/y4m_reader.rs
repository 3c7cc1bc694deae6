//! Any bytes after a Y4M's signature give whole frames or an honest error, on one pass or two.

#![no_main]

use std::io::Read;

use frameseam::Seamcarve;
use frameseam_fuzz::{assert_honest, limits, measured};

libfuzzer_sys::fuzz_target!(|rest: &[u8]| {
    measured(limits(), |engine| {
        let job = || engine.read(b"YUV4MPEG2".chain(rest));
        match job().frames() {
            Ok(outcome) => {
                assert_eq!(outcome.frames, job().info().unwrap().delays.len());
                assert_eq!(outcome.value, job().then(Seamcarve::new()).frames().unwrap().value);
            }
            Err(error) => assert_honest(&error),
        }
    });
});
