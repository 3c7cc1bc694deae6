//! Living beside a host program's own CUDA code.

#![allow(unsafe_code)]

use std::collections::BTreeSet;
use std::io::{self, Read, Write};
use std::sync::Mutex;

use common::*;
use cust::context::Context;
use cust::device::Device;
use cust::memory::{CopyDestination, DeviceBuffer};
use cust::stream::{Stream, StreamFlags};

use crate::{builder, gpu};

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
    assert_eq!((frames.width(), frames.height(), frames.pitch()), (160, 120, 640));
    assert_eq!((frames.count(), frames.delays().len()), (24, 24));
    let _context = Context::new(Device::get_device(0).unwrap()).unwrap();
    let mut pixels = vec![[0u8; 4]; 160 * 120 * 24];
    // SAFETY: both sides have that many bytes.
    unsafe {
        cust::sys::cuMemcpyDtoH_v2(pixels.as_mut_ptr().cast(), frames.pointer(), 4 * pixels.len())
    };
    assert!(pixels == Image::decode(ORBIT).pixels);
    let error = frames.texture(24, TextureOptions::new()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::BadOptions);
}

#[test]
#[ignore = "needs a GPU"]
fn device_frames_are_an_input() {
    let (engine, options) = (gpu(), Seamcarve::new().width(150));
    let frames = engine.composite(ORBIT, &Composite::new()).device_frames().unwrap().value;
    let carved = engine.seamcarve(&frames, &options).step(5).device_frames().unwrap().value;
    let got = engine.composite(&carved, &Composite::new()).frames().unwrap().value;
    assert_eq!(got, cpu().seamcarve(ORBIT, &options).step(5).frames().unwrap().value);
    assert_eq!(cpu().job(&frames).frames().unwrap_err().kind(), ErrorKind::BadOptions);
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
    let (engine, options) = (gpu(), Composite::new().width(16).filter(Filter::Area));
    let mut files: Vec<_> =
        (0..40).map(|seed| Gif::random(&mut Rng::with_seed(seed), 80).bytes()).collect();
    files[7] = b"GIF89a".to_vec();
    let results = engine.batch(
        files.iter().map(|file| engine.composite(file, &options).step(2)),
        Job::device_frames,
    );
    for (number, (file, result)) in files.iter().zip(results).enumerate() {
        if number == 7 {
            assert_eq!(result.unwrap_err().kind(), ErrorKind::BadInput);
            continue;
        }
        let got = engine.job(&result.unwrap().value).frames().unwrap().value;
        assert_eq!(got, cpu().composite(file, &options).step(2).frames().unwrap().value);
    }
}

/// A reader and a writer that note the thread's context.
struct Spy<'a, T>(T, &'a (dyn Fn(&'static str) + Sync));

impl Read for Spy<'_, &[u8]> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1("reader");
        self.0.read(buffer)
    }
}

impl Write for Spy<'_, ()> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.1("writer");
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
#[ignore = "needs a GPU"]
fn callbacks_find_the_context_that_their_thread_had() {
    let (engine, video, seen) = (gpu(), Video::small(20).bytes(), Mutex::new(BTreeSet::new()));
    let note = |callback| _ = seen.lock().unwrap().insert((callback, current_context()));
    let job = || {
        let carve = Seamcarve::new().width(10);
        engine.read(Spy(&video[..], &note)).then(carve).on_progress(|_| note("progress"))
    };
    job().write(Format::Y4m, Spy((), &note)).unwrap();
    let each = |_, _: &[u8]| {
        note("each");
        Ok(())
    };
    job().for_each(Format::Png, each).unwrap();
    let expected = ["each", "progress", "reader", "writer"].map(|callback| (callback, 0));
    assert_eq!(*seen.lock().unwrap(), expected.into());
}

#[test]
#[ignore = "needs a GPU"]
fn frames_say_which_device_they_are_on() {
    for device in 0..devices().unwrap().len() as u32 {
        let engine = builder().device(device).build().unwrap();
        let frames = engine.job(ORBIT).range(..2).device_frames().unwrap().value;
        // SAFETY: `frames` outlives it.
        let second =
            unsafe { DeviceFrames::from_raw(frames.pointer() + 76_800, 640, 160, 120, 1, 0) };
        assert_eq!((frames.device().unwrap(), second.device().unwrap()), (device, device));
        if device > 0 {
            assert_eq!(gpu().job(&frames).frames().unwrap_err().kind(), ErrorKind::BadOptions);
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_frame_too_large_for_an_array_is_refused_by_its_size() {
    for (width, height, fits) in
        [(131_072, 1, true), (131_073, 1, false), (1, 65_536, true), (1, 65_537, false)]
    {
        let image = Image::new(width, height, |_, _| [7; 4]);
        let frames = gpu().job(image.input()).device_frames().unwrap().value;
        let refusal = frames.texture(0, TextureOptions::new()).err().map(|error| error.kind());
        assert_eq!(refusal, (!fits).then_some(ErrorKind::Limit), "{width}x{height}");
    }
}
