//! Living beside a host program's own CUDA code.

#![allow(unsafe_code)]

use cust::context::Context;
use cust::device::Device;
use cust::memory::{CopyDestination, DeviceBuffer};
use cust::stream::{Stream, StreamFlags};
use frameseam::{Composite, DeviceFrames, ErrorKind, Job, Seamcarve, TextureOptions};

use crate::common::{Image, ORBIT, cpu};
use crate::gpu;

pub fn current_context() -> usize {
    let mut context = std::ptr::null_mut();
    // SAFETY: the pointer is writable.
    let status = unsafe { cust::sys::cuCtxGetCurrent(&mut context) };
    assert_eq!(status, cust::sys::CUresult::CUDA_SUCCESS);
    context as usize
}

#[test]
#[ignore = "needs a GPU"]
fn the_threads_context_is_left_alone() {
    let use_and_drop = || {
        let frames =
            gpu().composite(ORBIT, &Composite::new().width(40)).device_frames().unwrap().value;
        drop(frames.texture(1, TextureOptions::new()).unwrap());
    };
    use_and_drop();
    assert_eq!(current_context(), 0);
    let context = Context::new(Device::get_device(0).unwrap()).unwrap();
    use_and_drop();
    assert_eq!(current_context(), context.as_raw() as usize);
}

#[test]
#[ignore = "needs a GPU"]
fn the_hosts_own_code_reads_device_frames() {
    let frames = gpu().composite(ORBIT, &Composite::new()).device_frames().unwrap().value;
    assert_eq!(
        (frames.width(), frames.height(), frames.count(), frames.pitch(), frames.delays().len()),
        (160, 120, 24, 640, 24)
    );
    let _context = Context::new(Device::get_device(0).unwrap()).unwrap();
    let mut pixels = vec![[0u8; 4]; 160 * 120 * 24];
    // SAFETY: both sides have that many bytes.
    unsafe {
        cust::sys::cuMemcpyDtoH_v2(pixels.as_mut_ptr().cast(), frames.pointer(), 4 * pixels.len())
    };
    assert!(pixels == Image::decode(ORBIT).pixels);
    assert_eq!(
        frames.texture(24, TextureOptions::new()).unwrap_err().kind(),
        ErrorKind::BadOptions
    );
}

#[test]
#[ignore = "needs a GPU"]
fn device_frames_are_an_input() {
    let (engine, options) = (gpu(), Seamcarve::new().width(150));
    let frames = engine.composite(ORBIT, &Composite::new()).device_frames().unwrap().value;
    let carved = engine.seamcarve(&frames, &options).step(5).device_frames().unwrap().value;
    let got = engine.composite(&carved, &Composite::new()).frames().unwrap().value;
    assert_eq!(got, cpu().seamcarve(ORBIT, &options).step(5).frames().unwrap().value);
    assert_eq!(
        cpu().composite(&frames, &Composite::new()).frames().unwrap_err().kind(),
        ErrorKind::BadOptions
    );
}

#[test]
#[ignore = "needs a GPU"]
fn the_hosts_own_pitched_memory_is_an_input() {
    let engine = gpu();
    let _context = Context::new(Device::get_device(0).unwrap()).unwrap();
    let padded = Image::film(32, 9, 3, |x, y, frame| [x as u8, y as u8, frame as u8, 255]);
    let mut buffer = DeviceBuffer::from_slice(&vec![0u8; 4 * padded.pixels.len()]).unwrap();
    buffer.copy_from(padded.pixels.as_flattened()).unwrap();
    let stream = Stream::new(StreamFlags::NON_BLOCKING, None).unwrap();
    for stream in [0, stream.as_inner() as usize] {
        // SAFETY: the buffer and the stream outlive the frames.
        let frames = unsafe {
            DeviceFrames::from_raw(buffer.as_device_ptr().as_raw(), 128, 21, 9, 3, stream)
        };
        let got = Image::of(&engine.composite(&frames, &Composite::new()).frames().unwrap().value);
        assert_eq!(got, Image::film(21, 9, 3, |x, y, frame| padded.at(x, 9 * frame + y)));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_batch_of_gifs_decodes_to_device_memory() {
    let (engine, options) = (gpu(), Composite::new().width(16).filter(frameseam::Filter::Area));
    let mut files: Vec<_> = (0..40)
        .map(|seed| {
            crate::common::gif::Gif::random(&mut fastrand::Rng::with_seed(seed), 80).bytes()
        })
        .collect();
    files[7] = b"GIF89a".to_vec();
    let results = engine.batch(
        files.iter().map(|file| engine.composite(file, &options).step(2)),
        Job::device_frames,
    );
    for (file, result) in files.iter().zip(results) {
        let got =
            result.and_then(|frames| engine.composite(&frames.value, &Composite::new()).frames());
        assert_eq!(
            got.ok().map(|o| o.value),
            cpu().composite(file, &options).step(2).frames().ok().map(|o| o.value)
        );
    }
}
