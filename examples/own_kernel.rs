//! Hands a GIF's frames to a kernel of our own as textures, without their leaving the GPU.
//!
//! `cargo run --release --example own_kernel -- samples/orbit.gif`

#![allow(unsafe_code)]

use cust::prelude::*;
use frameseam::{Backend, Composite, Engine, TextureOptions};

/// Adds up a frame's alpha, with a block for each row and a thread for every 128th pixel:
///
/// ```cuda
/// __global__ void coverage(cudaTextureObject_t frame, unsigned width, float* sum) {
///   for (unsigned x = threadIdx.x; x < width; x += 128)
///     atomicAdd(sum, tex2D<float4>(frame, x + 0.5f, blockIdx.x + 0.5f).w);
/// }
/// ```
const PTX: &str = "
.version 7.0
.target sm_75
.address_size 64
.visible .entry coverage(.param .u64 frame, .param .u32 width, .param .u64 sum) {
    .reg .pred done;
    .reg .u32 x, y, w;
    .reg .u64 texture, total;
    .reg .f32 u, v, r, g, b, a;
    ld.param.u64 texture, [frame];
    ld.param.u32 w, [width];
    ld.param.u64 total, [sum];
    mov.u32 x, %tid.x;
    mov.u32 y, %ctaid.x;
    cvt.rn.f32.u32 v, y;
    add.f32 v, v, 0.5;
next:
    setp.ge.u32 done, x, w;
    @done ret;
    cvt.rn.f32.u32 u, x;
    add.f32 u, u, 0.5;
    tex.2d.v4.f32.f32 {r, g, b, a}, [texture, {u, v}];
    red.add.f32 [total], a;
    add.u32 x, x, 128;
    bra next;
}";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let gif = std::fs::read(std::env::args().nth(1).ok_or("usage: own_kernel FILE.gif")?)?;
    let engine = Engine::builder().backend(Backend::Cuda).build()?;
    let frames = engine.composite(&gif, &Composite::new()).device_frames()?.value;

    // cust binds the device's primary context, which is the one that the engine uses.
    let _context = Context::new(Device::get_device(0)?)?;
    let (module, stream) =
        (Module::from_ptx(PTX, &[])?, Stream::new(StreamFlags::NON_BLOCKING, None)?);
    let (width, height) = (frames.width(), frames.height());
    for frame in 0..frames.count() {
        let texture = frames.texture(frame, TextureOptions::new())?;
        let sum = DeviceBuffer::from_slice(&[0.0f32])?;
        // SAFETY: the arguments are the kernel's, and all outlive the wait below.
        unsafe {
            launch!(module.coverage<<<height, 128, 0, stream>>>(texture.object(), width, sum.as_device_ptr()))?
        };
        stream.synchronize()?;
        println!(
            "frame {frame}: {} of {} pixels are opaque",
            sum.as_host_vec()?[0],
            width * height
        );
    }
    Ok(())
}
