//! Any bytes after a TIFF's signature give pictures or an honest error.

#![no_main]

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    if file.starts_with(b"II") || file.starts_with(b"MM") {
        frameseam_fuzz::read_with_labels(file);
    }
});
