//! Any bytes after the start of a HEIC or an AVIF give pictures or an honest error.

#![no_main]

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    if file.get(4..8) == Some(b"ftyp") {
        frameseam_fuzz::read_with_labels(file);
    }
});
