//! What must and must not wait for other work on the GPU. Each test holds a stream up, which would
//! hold up any other in its process.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Instant;

use common::*;
use cust::context::Context;
use cust::device::Device;
use cust::memory::DeviceBuffer;
use cust::stream::{Stream, StreamFlags};
use cust::sys::{self, CUresult::CUDA_SUCCESS};

use crate::builder;

const POOLED: [(&str, &str); 1] = [("FRAMESEAM_POOLING", "on")];

/// A stream whose work does not begin until it is opened, as if behind a long kernel.
struct Gate {
    stream: Stream,
    open: Arc<AtomicBool>,
    _context: Context,
}

impl Gate {
    fn new() -> Self {
        unsafe extern "C" fn wait(open: *mut c_void) {
            // SAFETY: `new` made the pointer for this call alone.
            let open = unsafe { Arc::from_raw(open as *const AtomicBool) };
            // It gives way in the end, so that a test that waits for it fails and does not hang.
            let start = Instant::now();
            while !open.load(SeqCst) && start.elapsed() < Duration::from_secs(30) {
                std::thread::sleep(Duration::from_millis(1));
            }
            open.store(true, SeqCst);
        }
        let context = Context::new(Device::get_device(0).unwrap()).unwrap();
        let stream = Stream::new(StreamFlags::NON_BLOCKING, None).unwrap();
        let open = Arc::new(AtomicBool::new(false));
        let argument = Arc::into_raw(open.clone()) as *mut c_void;
        // SAFETY: the stream is live, and `wait` takes that argument.
        let status = unsafe { sys::cuLaunchHostFunc(stream.as_inner(), Some(wait), argument) };
        assert_eq!(status, CUDA_SUCCESS);
        Self { stream, open, _context: context }
    }

    /// Queues a copy of `frames` behind the gate. It tells them of its stream, or of all.
    fn read(&self, frames: &DeviceFrames, names_its_stream: bool) -> DeviceBuffer<u8> {
        let bytes = frames.pitch() * frames.height() as usize;
        let stream = self.stream.as_inner();
        // SAFETY: both sides have that many bytes, and each test keeps the gate longest.
        unsafe {
            let copy = DeviceBuffer::uninitialized(bytes).unwrap();
            match names_its_stream {
                true => frames.record_stream(stream as usize),
                false => frames.record_all_streams(),
            }
            let to = copy.as_device_ptr().as_raw();
            let actual = sys::cuMemcpyDtoDAsync_v2(to, frames.pointer(), bytes, stream);
            assert_eq!(actual, CUDA_SUCCESS);
            copy
        }
    }

    fn open(&self) {
        assert!(!self.open.swap(true, SeqCst), "something waited for the gate");
        self.stream.synchronize().unwrap();
    }
}

fn plain(side: u32, pixel: Pixel) -> Image {
    Image::new(side, side, |_, _| pixel)
}

fn on_device(engine: &Engine, image: &Image) -> DeviceFrames {
    engine.job(image.input()).device_frames().unwrap().value
}

#[test]
#[ignore = "needs a GPU"]
fn dropped_frames_are_not_reused_while_a_stream_reads_them() {
    alone(&POOLED, || {
        for names_its_stream in [true, false] {
            let engine = builder().build().unwrap();
            let red = on_device(&engine, &plain(64, RED));
            let gate = Gate::new();
            let (copy, address) = (gate.read(&red, names_its_stream), red.pointer());
            drop(red);
            assert_eq!(engine.memory().device.in_use, 64 * 64 * 4);
            let blue = [(); 3].map(|()| on_device(&engine, &plain(64, BLUE)));
            assert!(blue.iter().all(|frames| frames.pointer() != address));
            gate.open();
            assert!(copy.as_host_vec().unwrap() == plain(64, RED).pixels.concat());
            drop(blue);
            // The mark after all streams' work may pass a moment later than this one's work.
            let start = Instant::now();
            while engine.memory().device.in_use > 0 {
                assert!(start.elapsed() < Duration::from_secs(30), "the memory never came back");
            }
        }
    });
}

#[test]
#[ignore = "needs a GPU"]
fn frames_are_not_overwritten_while_a_stream_reads_them() {
    alone(&POOLED, || {
        for names_its_stream in [true, false] {
            let engine = builder().build().unwrap();
            let mut frames = on_device(&engine, &plain(64, RED));
            let gate = Gate::new();
            let copy = gate.read(&frames, names_its_stream);
            std::thread::scope(|scope| {
                scope.spawn(|| {
                    engine.job(plain(64, BLUE).input()).write_device(&mut frames).unwrap()
                });
                // A job that did not wait would be over by then.
                std::thread::sleep(Duration::from_millis(300));
                gate.open();
            });
            assert!(copy.as_host_vec().unwrap() == plain(64, RED).pixels.concat());
            assert_eq!(Image::of(&engine.job(&frames).frames().unwrap().value), plain(64, BLUE));
            drop(frames);
        }
    });
}

/// Runs `job`, which will have to wait for the gate, and cancels it while it does.
fn assert_stops_behind_a_gate(job: Job<'_>) {
    let (gate, cancel) = (Gate::new(), Cancel::new());
    let result = std::thread::scope(|scope| {
        let running = scope.spawn(|| job.cancel_on(&cancel).frames());
        std::thread::sleep(Duration::from_millis(300));
        cancel.cancel();
        running.join().unwrap()
    });
    gate.open();
    assert_eq!(result.unwrap_err().kind(), ErrorKind::Cancelled);
}

#[test]
#[ignore = "needs a GPU"]
fn a_job_stops_while_freeing_waits_for_other_work() {
    alone(&POOLED, || {
        let engine = builder().device_memory(1 << 20).build().unwrap();
        engine.job(plain(256, RED).input()).frames().unwrap();
        // It needs the whole cap, so the block that is idle must go.
        let large = plain(512, BLUE);
        assert_stops_behind_a_gate(engine.job(large.input()));
        assert_eq!(Image::of(&engine.job(large.input()).frames().unwrap().value), large);
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_job_stops_while_loading_kernels_waits_for_other_work() {
    alone(&POOLED, || {
        let (engine, image) = (builder().build().unwrap(), plain(64, RED));
        let half = Composite::new().width(32);
        assert_stops_behind_a_gate(engine.composite(image.input(), &half));
        assert_eq!(image.resize(&engine, &half), plain(32, RED));
    });
}
