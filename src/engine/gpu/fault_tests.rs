//! Makes each driver call of a job fail in turn, and counts what is left behind.

use crate::cuda::faults::{FAILED_CALL, FAULT, assert_nothing_held};
use crate::{
    Area, Backend, Composite, Engine, ErrorKind, Format, Lzw, Result, Seamcarve, Temporal,
    TextureOptions,
};

const GIF: &[u8] = include_bytes!("../../../samples/orbit.gif");

/// Between them, these jobs make every kind of call.
fn job(engine: &Engine, number: usize) -> Result<Vec<u8>> {
    let carve = Seamcarve::new()
        .width(157)
        .height(121)
        .protect(Area::new(0, 0, 9, 9))
        .temporal(Temporal::Shared);
    Ok(match number {
        0 => {
            engine.composite(GIF, &Composite::new().width(80)).range(..2).encode(Format::Gif)?.value
        }
        1 => engine.seamcarve(GIF, &carve).range(..2).encode(Format::Rgba)?.value,
        _ => {
            let frames = engine
                .composite(GIF, &Composite::new().width(170))
                .range(..1)
                .device_frames()?
                .value;
            frames.texture(0, TextureOptions::new())?;
            engine.composite(&frames, &Composite::new()).encode(Format::Rgba)?.value
        }
    })
}

fn engine() -> Result<Engine> {
    Engine::builder().backend(Backend::Cuda).lzw(Lzw::Device).build()
}

#[test]
#[ignore = "needs a GPU"]
fn every_call_can_fail_without_a_leak() {
    const UNKNOWN: u32 = 999;
    let engine = engine().unwrap();
    for number in 0..3 {
        let expected = job(&engine, number).unwrap();
        for call in 0.. {
            engine.trim();
            FAULT.set(Some((call, UNKNOWN)));
            let result = job(&engine, number);
            if FAULT.take().is_some() {
                println!("job {number}: {call} calls failed in turn");
                break;
            }
            match result {
                Err(error) => assert_eq!(error.kind(), ErrorKind::Device, "{error}"),
                // Only clean-up, after the result is complete, may shrug a failure off.
                Ok(result) => {
                    assert!(
                        ["cuStreamSynchronize", "cuCtxPushCurrent_v2"].contains(&FAILED_CALL.get()),
                        "{}",
                        FAILED_CALL.get()
                    );
                    assert!(result == expected);
                }
            }
            assert_eq!(
                (engine.memory().device.in_use, engine.memory().pinned.in_use),
                (0, 0),
                "{}",
                FAILED_CALL.get()
            );
            assert!(job(&engine, number).unwrap() == expected, "after {}", FAILED_CALL.get());
        }
    }
    drop(engine);
    assert_nothing_held();
}

#[test]
#[ignore = "needs a GPU"]
fn starting_can_fail_without_a_leak() {
    // Keeps the context alive, which is slow to make.
    let first = engine().unwrap();
    for call in 0.. {
        FAULT.set(Some((call, 999)));
        let result = engine().and_then(|engine| job(&engine, 0));
        assert!(FAULT.take().is_none() && result.is_err(), "{}", FAILED_CALL.get());
        if FAILED_CALL.get() == "cuLaunchKernel" {
            break;
        }
    }
    drop(first);
    assert_nothing_held();
}

#[test]
#[ignore = "needs a GPU"]
fn a_sticky_error_makes_the_engine_fail_fast() {
    const ILLEGAL_ADDRESS: u32 = 700;
    let engine = engine().unwrap();
    FAULT.set(Some((20, ILLEGAL_ADDRESS)));
    assert_eq!(job(&engine, 0).unwrap_err().kind(), ErrorKind::DeviceLost);
    assert_eq!(engine.health().unwrap_err().kind(), ErrorKind::DeviceLost);
    FAULT.set(Some((0, 999)));
    assert_eq!(job(&engine, 0).unwrap_err().kind(), ErrorKind::DeviceLost);
    assert!(FAULT.take().is_some(), "the driver was called");
    drop(engine);
    assert_nothing_held();
}
