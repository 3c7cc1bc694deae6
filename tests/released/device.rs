//! Every public item that needs a GPU.

#![cfg(feature = "cuda")]
#![allow(unsafe_code)]

use frameseam::{Backend, Composite, DeviceFrames, DeviceTexture, Edge, Engine, TextureOptions};

use crate::ORBIT;

const _: () = {
    const fn shared<T: std::fmt::Debug + Send + Sync + 'static>() {}
    shared::<(DeviceFrames, DeviceTexture, TextureOptions)>();
};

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
    Ok(())
}
