//! Makes each driver call of a job fail in turn, and counts what is left behind.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use crate::{
    Area, Backend, Composite, Engine, ErrorKind, Format, Lzw, Result, Seamcarve, Temporal,
    TextureOptions,
};

/// The calls that take and give back each kind of resource.
const PAIRS: [(&str, &str); 9] = [
    ("cuMemAlloc_v2", "cuMemFree_v2"),
    ("cuMemHostAlloc", "cuMemFreeHost"),
    ("cuStreamCreateWithPriority", "cuStreamDestroy_v2"),
    ("cuEventCreate", "cuEventDestroy_v2"),
    ("cuArrayCreate_v2", "cuArrayDestroy"),
    ("cuTexObjectCreate", "cuTexObjectDestroy"),
    ("cuModuleLoadDataEx", "cuModuleUnload"),
    ("cuCtxPushCurrent_v2", "cuCtxPopCurrent_v2"),
    ("cuDevicePrimaryCtxRetain", "cuDevicePrimaryCtxRelease_v2"),
];

thread_local! {
    /// How many calls are to succeed before one fails, and with what code.
    static FAULT: Cell<Option<(usize, u32)>> = const { Cell::new(None) };
    static FAILED_CALL: Cell<&'static str> = const { Cell::new("") };
    static LAST_CALL: Cell<&'static str> = const { Cell::new("") };
    static HELD: RefCell<BTreeMap<&'static str, i64>> = const { RefCell::new(BTreeMap::new()) };
}

pub(super) fn intercept(name: &'static str, call: impl FnOnce() -> u32) -> u32 {
    let released = PAIRS.iter().find(|pair| pair.1 == name);
    // A wait asks any number of times, so only its first counts.
    let repeated = LAST_CALL.replace(name) == name && name.ends_with("Query");
    let code =
        match FAULT.get().filter(|_| released.is_none() && !repeated && name != "cuGetErrorString")
        {
            Some((0, code)) => {
                FAULT.set(None);
                FAILED_CALL.set(name);
                code
            }
            Some((later, code)) => {
                FAULT.set(Some((later - 1, code)));
                call()
            }
            None => call(),
        };
    if let Some(pair) = released.or(PAIRS.iter().find(|pair| pair.0 == name)).filter(|_| code == 0)
    {
        HELD.with_borrow_mut(|held| {
            *held.entry(pair.0).or_default() += if released.is_some() { -1 } else { 1 }
        });
    }
    code
}

fn assert_nothing_held() {
    HELD.with_borrow(|held| {
        assert!(held.values().all(|&count| count == 0), "after {}: {held:?}", FAILED_CALL.get())
    });
}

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
