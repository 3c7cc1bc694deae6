//! Any bytes after a GIF's signature give whole frames or an honest error.

#![no_main]

use frameseam_fuzz::{assert_honest, limits, measured};

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    if !file.starts_with(b"GIF8") {
        return;
    }
    measured(limits(), |engine| match engine.job(file).frames() {
        Ok(outcome) => assert_eq!(outcome.value.len(), engine.info(file).unwrap().delays.len()),
        Err(error) => assert_honest(&error),
    });
});
