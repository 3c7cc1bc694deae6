//! The formats that have no fuzzer of their own give pictures or an honest error: PNG, APNG, WebP,
//! ICO, BMP and the rest, with their metadata, and alone or one after another.

#![no_main]

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let others: [&[u8]; 5] = [b"GIF8", b"\xff\xd8", b"II", b"MM", b"YUV4"];
    if !others.iter().any(|start| file.starts_with(start)) && file.get(4..8) != Some(b"ftyp") {
        frameseam_fuzz::read_with_labels(file);
    }
});
