//! What a user gives besides a picture: options as JSON, a seam map, and an output's name.

#![no_main]

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path};

use frameseam::{Decoding, Encoding, ErrorKind, Input, Operation, SeamMap, Seamcarve, Sheet};
use frameseam_fuzz::{assert_honest, limits, measured};

#[path = "../../src/cli/pattern.rs"]
#[allow(dead_code)]
mod pattern;

type Options = (Vec<Operation>, Decoding, Encoding, Option<Sheet>);

/// Runs them on two frames of 12x8.
fn run((operations, decoding, encoding, sheet): Options) {
    let pixels: Vec<u8> = (0..12 * 8 * 2 * 4).map(|at| (at * 37) as u8).collect();
    measured(limits(), |engine| {
        let job = engine.job(Input::rgba(12, 8, &pixels)).then_all(operations).decoding(decoding);
        let result = match sheet {
            Some(sheet) => job.sheet(sheet, encoding, std::io::sink()).map(drop),
            None => job.write(encoding, std::io::sink()).map(drop),
        };
        if let Err(error) = result {
            assert_ne!(error.kind(), ErrorKind::Internal, "{error}");
        }
    });
}

fn reuse(file: &[u8]) {
    match SeamMap::from_png(file, &limits()) {
        Ok(map) => {
            let carve = Seamcarve::new().width(8 + file.len() as u32 % 8).reuse(&map);
            run((vec![carve.into()], Decoding::default(), frameseam::Format::Rgba.into(), None));
        }
        Err(error) => assert_honest(&error),
    }
}

/// No input's name changes which folders a pattern goes through.
fn name(pattern: &[u8], input: &[u8]) {
    let [pattern, input] = [pattern, input].map(|bytes| Path::new(OsStr::from_bytes(bytes)));
    let made = pattern::Pattern::new(pattern, input).sized(3, 4).frame(5);
    let steps = |path: &Path| -> Vec<bool> {
        let parts = path.components().filter(|&part| part != Component::CurDir);
        parts.map(|part| matches!(part, Component::Normal(_))).collect()
    };
    assert_eq!(steps(&made), steps(pattern), "{made:?}");
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if bytes.starts_with(b"\x89PNG") {
        reuse(bytes);
    } else if let Ok(options) = serde_json::from_slice(bytes) {
        run(options);
    } else if let Some(at) = bytes.iter().position(|&byte| byte == 0) {
        name(&bytes[..at], &bytes[at + 1..]);
    }
});
