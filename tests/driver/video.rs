//! Video decoders that fail, are missing, or are too few.

use common::heif::{self, Item, PHOTOS, TELLTALE};
use common::*;

use crate::builder;
use crate::stand_in::{
    OUT_OF_MEMORY, UNKNOWN, count, counts, fail_from, fail_nothing, fail_once, held,
};

/// The stand-in's.
const ENGINES: u64 = 2;

fn heic() -> Vec<u8> {
    heif::file(
        &[vec![Item::grid_of(5, 2, [900, 290])], vec![Item::of_size(PHOTOS[0], 200, 150); 10]]
            .concat(),
    )
}

fn webp() -> Vec<u8> {
    jpeg::photo(250, 190).encode(vp8::lossy(80))
}

/// Checks the result, and says whether the host decoded it.
#[track_caller]
fn is_by_host(engine: &Engine, file: &[u8]) -> bool {
    let outcome = engine.job(file).timed(true).frames().unwrap();
    assert!(Image::of(&outcome.value) == Image::decode(file));
    assert_eq!((outcome.backend, outcome.warnings), (Backend::Cuda, vec![]));
    outcome.timings.iter().any(|(stage, _)| *stage == "host decode")
}

#[test]
#[ignore = "needs the stand-in driver"]
fn any_call_that_fails_leaves_the_picture_to_the_host_and_leaks_nothing() {
    alone(&[], || {
        for file in [heic(), webp()] {
            fail_nothing();
            assert!(!is_by_host(&builder().build().unwrap(), &file));
            let calls = counts().into_iter().filter(|(name, _)| name.starts_with("cuvid"));
            for (name, times) in calls.filter(|(name, _)| name != "cuvidDestroyDecoder") {
                for (skip, code) in [(0, UNKNOWN), (times - 1, OUT_OF_MEMORY)] {
                    fail_once(&name, code, skip);
                    let engine = builder().build().unwrap();
                    assert!(is_by_host(&engine, &file), "{name}");
                    // What the card takes is asked only once.
                    assert_eq!(is_by_host(&engine, &file), name == "cuvidGetDecoderCaps", "{name}");
                    drop(engine);
                    assert_eq!(held(), 0, "{name}");
                }
            }
        }
    });
}

#[test]
#[ignore = "needs the stand-in driver"]
fn a_lost_context_is_not_taken_for_a_decoders_failure() {
    alone(&[], || {
        fail_from("cuvidMapVideoFrame64", 719, 0);
        let error = builder().build().unwrap().job(&webp()).frames().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::DeviceLost);
    });
}

#[test]
#[ignore = "needs the stand-in driver"]
fn a_picture_that_the_hardware_gives_up_on_does_not_show_the_one_before() {
    alone(&[], || {
        let magenta = Image::new(250, 190, |_, _| [255, 0, 255, 255]).encode(vp8::lossy(80));
        let engine = builder().build().unwrap();
        // A WebP is its decoder's second picture, after the black one.
        for (before, file, skip) in [(TELLTALE, PHOTOS[0], 0), (&magenta[..], &webp()[..], 1)] {
            assert!(!is_by_host(&engine, before));
            fail_once("video_engine", UNKNOWN, skip);
            assert!(is_by_host(&engine, file));
            assert!(!is_by_host(&engine, file));
        }
    });
}

#[test]
#[ignore = "needs the stand-in driver"]
fn what_the_card_does_not_take_goes_to_the_host() {
    alone(&[], || {
        let engine = builder().build().unwrap();
        let too_wide = Image::new(2064, 20, |x, _| [x as u8, 90, 90, 255]).encode(vp8::lossy(80));
        for file in [&too_wide, heif::SAMPLES[0].0, heif::SAMPLES[1].0] {
            assert!(is_by_host(&engine, file));
        }
        assert_eq!(count("cuvidCreateDecoder"), 0);
    });
}

#[test]
#[ignore = "needs the stand-in driver"]
fn decoders_are_warmed_reused_and_few() {
    alone(&[], || {
        let engine = builder().build().unwrap();
        engine.warm_up().unwrap();
        engine.warm_up().unwrap();
        assert_eq!(count("cuvidCreateDecoder"), 2 * ENGINES);
        let files = [heic(), webp()];
        files.iter().for_each(|file| assert!(!is_by_host(&engine, file)));
        assert_eq!(count("cuvidCreateDecoder"), 2 * ENGINES);
        std::thread::scope(|scope| {
            for file in files.iter().cycle().take(24) {
                scope.spawn(|| assert!(!is_by_host(&engine, file)));
            }
        });
        assert!(count("cuvidCreateDecoder") <= 4 * ENGINES && count("cuvidDestroyDecoder") == 0);
    });
}

#[test]
#[ignore = "needs the stand-in driver"]
fn decoders_count_against_device_memory_and_give_way_to_buffers() {
    alone(&[], || {
        let small = builder().device_memory(16 << 20).build().unwrap();
        assert!(is_by_host(&small, &webp()));

        let engine = builder().device_memory(64 << 20).build().unwrap();
        assert!(!is_by_host(&engine, &webp()));
        let device = engine.gpus()[0].memory.device;
        assert!(device.in_use == 0 && device.idle > 20 << 20, "{device:?}");
        let large = Image::new(3500, 3500, |_, _| RED);
        engine.job(large.input()).frames().unwrap();
        assert_eq!(count("cuvidDestroyDecoder"), 1);
        assert!(!is_by_host(&engine, &webp()));
        engine.trim();
        assert_eq!(count("cuvidDestroyDecoder"), 2);
    });
}

#[cfg(feature = "cli")]
#[test]
#[ignore = "needs the stand-in driver"]
fn devices_says_what_is_decoded_or_what_is_missing() {
    let folder = tempfile::tempdir().unwrap();
    let run = |words: &[&str]| {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_frameseam"));
        let libraries = std::env::join_paths([folder.path(), &crate::stand_in::folder()]).unwrap();
        let output = command
            .args(words)
            .current_dir(&folder)
            .env("LD_LIBRARY_PATH", libraries)
            .output()
            .unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
        output.stdout
    };
    let said = String::from_utf8(run(&["devices"])).unwrap();
    assert!(
        said.contains("decodes HEIC tiles in 4:2:0 of up to 10 bits, from 144x144 to 2048x2048"),
        "{said}"
    );
    assert!(said.contains("decodes lossy WebP from 48x16 to 2048x2048, 2 at once"), "{said}");

    // The loader stops at the first file of that name.
    std::fs::write(folder.path().join("libnvcuvid.so.1"), "").unwrap();
    let said = String::from_utf8(run(&["devices"])).unwrap();
    assert!(
        said.contains("add `video` to NVIDIA_DRIVER_CAPABILITIES") && !said.contains("decodes"),
        "{said}"
    );
    std::fs::write(folder.path().join("in.heic"), PHOTOS[0]).unwrap();
    let pixels = run(&["composite", "in.heic", "-o", "-", "--format", "rgba", "--backend", "cuda"]);
    assert!(pixels == Image::decode(PHOTOS[0]).pixels.concat());
}
