//! The library's names in the manual that need a GPU.

#![cfg(feature = "cuda")]
#![allow(unsafe_code)]

use frameseam::{
    Backend, Clips, Composite, DeviceFrames, Edge, Engine, PixelFormat, TextureOptions,
};

use crate::ORBIT;

#[test]
#[ignore = "needs a GPU"]
fn frames_go_out_to_the_device_and_come_back() -> frameseam::Result<()> {
    let engine = Engine::builder().backend(Backend::Cuda).build()?;
    let made = engine.composite(ORBIT, &Composite::new()).device_frames()?.value;
    let texture = made.texture(0, TextureOptions::new().linear(true).edge(Edge::Border))?;
    assert!(texture.object() != 0 && texture.array() != 0 && made.delays().len() == 24);
    let (width, height) = (made.width(), made.height());
    // SAFETY: `made` outlives it.
    let raw = unsafe {
        DeviceFrames::from_raw(made.pointer(), made.pitch(), width, height, made.count(), 0)
    };
    let last = |job: frameseam::Job<'_>| job.frames().map(|done| done.value[23].pixels.clone());
    let expected = last(engine.composite(ORBIT, &Composite::new()))?;
    assert_eq!(last(engine.composite(&raw, &Composite::new()))?, expected);

    let (pointer, pitch) = (made.pointer(), made.pitch());
    let strides = [pitch as i64 * i64::from(height), pitch as i64, 4, 1];
    // SAFETY: `made` outlives both, and the default stream is always live.
    let (mut target, strided) = unsafe {
        made.record_stream(0);
        (
            DeviceFrames::from_raw_mut(pointer, pitch, width, height, 24, 0),
            DeviceFrames::from_raw_strided(
                pointer,
                strides,
                PixelFormat::Rgba,
                width,
                height,
                24,
                0,
            ),
        )
    };
    engine.job(ORBIT).write_device(&mut target)?;
    assert_eq!((last(engine.job(&strided))?, made.device()?), (expected, 0));
    made.record_all_streams();
    let (_tensor, results) = engine.device_clips([engine.job(ORBIT)], &Clips::new(2, 8, 8))?;
    assert!(results[0].is_ok());
    Ok(())
}
