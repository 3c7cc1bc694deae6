//! Driver calls that fail.

#![allow(unsafe_code)]

use common::*;

use crate::builder;
use crate::stand_in::{UNKNOWN, count, counts, fail_from, fail_nothing, fail_once, held};

/// If one of these fails, what it was to give back is lost.
const RELEASES: [&str; 9] = [
    "cuMemFree_v2",
    "cuMemFreeHost",
    "cuStreamDestroy_v2",
    "cuEventDestroy_v2",
    "cuArrayDestroy",
    "cuTexObjectDestroy",
    "cuLibraryUnload",
    "cuDevicePrimaryCtxRelease_v2",
    "cuCtxPopCurrent_v2",
];
/// It comes before every call, releases included.
const PUSH: &str = "cuCtxPushCurrent_v2";

fn engine() -> Result<Engine> {
    builder().lzw(Lzw::Device).build()
}

fn gif() -> Vec<u8> {
    Image::random(&mut Rng::with_seed(1), 20, 18, 2).encode(Format::Gif)
}

/// Makes every kind of call.
fn jobs(engine: &Engine, gif: &[u8]) -> Result<Vec<u8>> {
    let frames = engine.composite(gif, &Composite::new().width(24)).device_frames()?.value;
    frames.texture(0, TextureOptions::new())?;
    let carve = Seamcarve::new().width(23).protect(Area::new(0, 0, 3, 3));
    let file = engine.seamcarve(&frames, &carve).encode(Format::Gif)?.value;
    Ok(engine.job(&file).encode(Format::Rgba)?.value)
}

/// The same from an engine's start to its end.
fn everything(gif: &[u8]) -> Result<Vec<u8>> {
    jobs(&engine()?, gif)
}

/// The calls of `everything` that `chosen` picks, by name and number.
fn calls(gif: &[u8], chosen: impl Fn(&str) -> bool) -> Vec<(String, u64)> {
    fail_nothing();
    everything(gif).unwrap();
    let functions = counts().into_iter().filter(|(name, _)| name.starts_with("cu") && chosen(name));
    let each = |(name, count): (String, u64)| {
        // A wait asks any number of times.
        let count = if name.ends_with("Query") { 1 } else { count.min(100) };
        (0..count).map(move |call| (name.clone(), call))
    };
    functions.flat_map(each).collect()
}

#[test]
#[ignore = "needs the stand-in driver"]
fn every_call_can_fail_without_a_leak_or_a_second_try() {
    alone(&[], || {
        let gif = gif();
        let expected = everything(&gif).unwrap();
        let calls = calls(&gif, |name| name != PUSH && !RELEASES.contains(&name));
        assert!(calls.len() > 100, "{calls:?}");
        for (name, call) in calls {
            fail_once(&name, UNKNOWN, call);
            let engine = engine();
            match engine.clone().and_then(|engine| jobs(&engine, &gif)) {
                // Only the wait in a finished job's clean-up may shrug a failure off.
                Ok(result) => {
                    assert!(result == expected && name == "cuStreamSynchronize", "{name}")
                }
                Err(error) => {
                    assert!(error.to_string().contains("the stand-in's error 999 (code 999)"));
                    assert!(matches!(error.kind(), ErrorKind::Device | ErrorKind::NoDevice));
                    assert_eq!(count(&name), call + 1, "{name} was called after it failed");
                }
            }
            if let Ok(engine) = engine {
                let memory = engine.memory();
                assert_eq!((memory.device.in_use, memory.pinned.in_use), (0, 0), "{name} {call}");
                assert!(jobs(&engine, &gif).unwrap() == expected, "after {name} {call}");
            }
            assert_eq!(held(), 0, "after {name} {call}");
        }
    });
}

#[test]
#[ignore = "needs the stand-in driver"]
fn a_failure_in_clean_up_spoils_no_result() {
    alone(&[], || {
        let gif = gif();
        let expected = everything(&gif).unwrap();
        for (name, call) in calls(&gif, |name| name == PUSH || RELEASES.contains(&name)) {
            fail_once(&name, UNKNOWN, call);
            match everything(&gif) {
                Ok(result) => assert!(result == expected, "{name} {call}"),
                Err(error) => assert!(name == PUSH && error.kind() == ErrorKind::Device, "{error}"),
            }
        }
    });
}

#[test]
#[ignore = "needs the stand-in driver"]
fn memory_is_not_reused_if_its_streams_could_not_be_drained() {
    alone(&[], || {
        let engine = engine().unwrap();
        fail_once("cuStreamSynchronize", UNKNOWN, 0);
        engine.job(ORBIT).frames().unwrap();
        assert_eq!(count("cuStreamSynchronize"), 2, "once for each stream");
        assert!(count("cuMemFree_v2") > 0 && count("cuStreamDestroy_v2") == 2);
        assert_eq!(Image::of(&engine.job(ORBIT).frames().unwrap().value), Image::decode(ORBIT));
    });
}

#[test]
#[ignore = "needs the stand-in driver"]
fn each_code_has_its_kind_and_the_drivers_own_words() {
    alone(&[], || {
        let kinds = [
            // cuda.h says of these that the process must be relaunched.
            (
                ErrorKind::DeviceLost,
                &[226, 700, 702, 714, 715, 716, 717, 718, 719, 721, 810, 911][..],
            ),
            (ErrorKind::NoDevice, &[221, 222, 223]),
            (ErrorKind::Device, &[46, 720, 807, 950]),
        ];
        let gif = gif();
        for (kind, codes) in kinds {
            for &code in codes {
                let engine = engine().unwrap();
                fail_once("cuLibraryLoadData", code, 0);
                let error = engine.job(&gif).frames().unwrap_err();
                assert_eq!(error.kind(), kind, "{error}");
                assert!(
                    error.to_string().contains(&format!("error {code} (code {code})")),
                    "{error}"
                );
                fail_nothing();
                let lost = kind == ErrorKind::DeviceLost;
                assert_eq!(engine.health().is_err(), lost, "{code}");
                assert_eq!(engine.job(&gif).frames().is_err(), lost, "{code}");
                assert_eq!(counts().is_empty(), lost, "a lost engine does not call the driver");
            }
        }
    });
}

#[test]
#[ignore = "needs the stand-in driver"]
fn the_stand_in_catches_a_kernel_one_pixel_past_its_buffer() {
    alone(&[("FRAMESEAM_POOLING", "off")], || {
        let (engine, gif) = (engine().unwrap(), gif());
        let frames = engine.job(&gif).device_frames().unwrap().value;
        // SAFETY: it is not, by four bytes, but the stand-in stops the kernel before it writes them.
        let mut target =
            unsafe { DeviceFrames::from_raw_mut(frames.pointer() + 4, 80, 20, 18, 2, 0) };
        let error = engine.job(&gif).write_device(&mut target).unwrap_err();
        assert!(error.to_string().contains("(code 700)"), "{error}");
        assert_eq!(engine.health().unwrap_err().kind(), ErrorKind::DeviceLost);
    });
}

#[test]
#[ignore = "needs the stand-in driver"]
fn jobs_run_while_another_thread_captures_a_graph() {
    alone(&[("STAND_IN_CAPTURE", "1")], || {
        everything(&gif()).unwrap();
        let engine = engine().unwrap();
        drop(engine.device_clips([engine.job(ORBIT)], &Clips::new(2, 8, 8)).unwrap());
        drop(engine);
        // No mode exempts these two, and the thread has its own mode back.
        assert_eq!([count("cuCtxSynchronize"), count("cuCtxRecordEvent"), held() as u64], [0; 3]);
    });
}

#[test]
#[ignore = "needs the stand-in driver"]
fn a_gpu_that_fails_or_is_full_gives_no_clip_of_zeros() {
    alone(&[], || {
        let form = Clips::new(2, 8, 8);
        let cases = [
            ("cuLaunchKernel", UNKNOWN, ErrorKind::Device),
            ("cuMemHostAlloc", 2, ErrorKind::OutOfMemory),
        ];
        for (name, code, kind) in cases {
            let engine = engine().unwrap();
            let jobs = || [engine.job(b"no picture"), engine.job(ORBIT)];
            fail_from(name, code, 0);
            let on_host = engine.clips(jobs(), &form, &mut vec![0; 2 * form.bytes()]);
            assert_eq!(on_host.unwrap_err().kind(), kind);
            assert_eq!(engine.device_clips(jobs(), &form).unwrap_err().kind(), kind);
            fail_nothing();
            let (_, results) = engine.device_clips(jobs(), &form).unwrap();
            assert!(results[0].is_err() && results[1].is_ok());
        }
    });
}
