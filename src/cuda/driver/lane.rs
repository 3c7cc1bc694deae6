//! One job's place on a device: a stream for its kernels, one for its downloads, and the memory
//! and textures that its queued work may still use.

use std::cell::{Cell, RefCell};
use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};

use bytemuck::Pod;
use cust::stream::{Stream, StreamFlags};
use cust::sys::{self, CUresult};
use parking_lot::Mutex;

use super::context::{Bound, Context, Kernel};
use super::copy::Rows2d;
use super::memory::{Buffer, Lease, Pinned, Retired};
use super::pool::{Kind, Pool, block_size};
use super::texture::{Sampling, Texels, Texture};
use crate::model::{MemoryStats, Result, Watch};
use crate::params::Mailbox;

/// A wait spins this long, since most are short, and then naps.
const SPIN: Duration = Duration::from_millis(2);
const NAP: Duration = Duration::from_micros(50);
/// Uploads may run this far ahead of the device before the job waits for them.
const STAGED_BYTES: u64 = 64 << 20;

struct Streams {
    work: Stream,
    downloads: Stream,
}

/// A context with its pools of memory and streams.
pub(crate) struct Device {
    pub context: Arc<Context>,
    pools: [Arc<Pool>; 2],
    streams: Mutex<Vec<Streams>>,
}

impl Device {
    pub fn new(context: Context, device_cap: u64, pinned_cap: u64) -> Self {
        let context = Arc::new(context);
        let pool = |kind: Kind, cap: u64| Arc::new(Pool::new(context.clone(), kind, cap));
        Self {
            pools: [pool(Kind::Device, device_cap), pool(Kind::Pinned, pinned_cap)],
            streams: Mutex::default(),
            context,
        }
    }

    pub fn stats(&self) -> MemoryStats {
        MemoryStats { device: self.pools[0].stats(), pinned: self.pools[1].stats() }
    }

    pub fn trim(&self) {
        self.pools.iter().for_each(|pool| _ = pool.trim());
        let _bound = self.context.bind_to_release();
        self.streams.lock().clear();
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        self.trim();
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Launch {
    pub grid: [u32; 3],
    pub threads: u32,
    /// The blocks wait for one another, so all must be resident at once.
    pub cooperative: bool,
}

pub(super) struct Event(pub sys::CUevent);

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the event is ours; the driver defers the release of one that is pending.
        super::context::report(unsafe { sys::cuEventDestroy_v2(self.0) }, "destroy an event");
    }
}

pub(crate) struct Lane<'a> {
    device: &'a Device,
    pub watch: &'a Watch<'a>,
    streams: Option<Streams>,
    retired: [Arc<Retired>; 2],
    textures: RefCell<Vec<Texture>>,
    /// Sources of unfinished downloads, which later kernels must not be given to overwrite.
    pub(super) downloading: RefCell<Vec<Arc<Buffer>>>,
    mailbox: Option<Pinned<Mailbox>>,
    /// How many steps of the job one tick of the mailbox's progress is, and the ticks seen.
    progress: Cell<(u64, u32)>,
    _bound: Bound,
}

impl<'a> Lane<'a> {
    pub fn new(device: &'a Device, watch: &'a Watch<'a>) -> Result<Self> {
        let context = &device.context;
        context.health()?;
        let bound = context.bind()?;
        let stream =
            || context.check(Stream::new(StreamFlags::NON_BLOCKING, None), "create a stream");
        let pooled = device.streams.lock().pop();
        let streams = match pooled {
            Some(streams) => streams,
            None => Streams { work: stream()?, downloads: stream()? },
        };
        device.pools.iter().for_each(|pool| pool.count_job(1));
        let mut lane = Self {
            device,
            watch,
            streams: Some(streams),
            retired: device
                .pools
                .clone()
                .map(|pool| Arc::new(Retired { pool, blocks: Mutex::default() })),
            textures: RefCell::default(),
            downloading: RefCell::default(),
            mailbox: None,
            progress: Cell::default(),
            _bound: bound,
        };
        let mut mailbox = lane.pinned(1)?;
        mailbox[0] = Mailbox { stop: 0, progress: 0 };
        lane.mailbox = Some(mailbox);
        Ok(lane)
    }

    pub(super) fn check(&self, status: CUresult, what: &str) -> Result<()> {
        self.device.context.check(status, what)
    }

    pub(super) fn stream(&self) -> sys::CUstream {
        self.streams.as_ref().map_or(std::ptr::null_mut(), |streams| streams.work.as_inner())
    }

    pub(super) fn download_stream(&self) -> sys::CUstream {
        self.streams.as_ref().map_or(std::ptr::null_mut(), |streams| streams.downloads.as_inner())
    }

    fn lease(&self, kind: Kind, bytes: usize) -> Result<Lease> {
        let (pool, retired, bytes) =
            (&self.device.pools[kind as usize], &self.retired[kind as usize], block_size(bytes));
        let (reusable, backlog) = {
            // The stream orders a retired device block's old work before its new.
            let mut retired = retired.blocks.lock();
            let at = retired.iter().position(|block| kind == Kind::Device && block.bytes == bytes);
            (
                at.map(|at| retired.swap_remove(at)),
                retired.iter().map(|block| block.bytes).sum::<u64>(),
            )
        };
        if reusable.is_none() && backlog >= STAGED_BYTES * if kind == Kind::Device { 4 } else { 1 }
        {
            self.wait()?;
        }
        let block = match reusable.map_or_else(|| pool.try_take(bytes), |block| Ok(Some(block)))? {
            Some(block) => block,
            None => self.wait().and_then(|()| pool.take(bytes, self.watch))?,
        };
        Ok(Lease { block, pool: pool.clone(), retired: Arc::downgrade(retired) })
    }

    pub fn buffer(&self, bytes: usize) -> Result<Buffer> {
        self.lease(Kind::Device, bytes).map(Buffer)
    }

    pub fn zeroed(&self, bytes: usize) -> Result<Buffer> {
        let buffer = self.buffer(bytes)?;
        // SAFETY: the buffer has that many bytes.
        let status = unsafe { sys::cuMemsetD8Async(buffer.address(), 0, bytes, self.stream()) };
        self.check(status, "clear memory")?;
        Ok(buffer)
    }

    pub fn pinned<T: Pod>(&self, length: usize) -> Result<Pinned<T>> {
        Ok(Pinned {
            lease: self.lease(Kind::Pinned, length * size_of::<T>())?,
            length,
            item: PhantomData,
        })
    }

    /// Hand the texture to [`Self::retire`] once its kernel is launched.
    pub fn texture(&self, rows: Rows2d, texels: Texels, sampling: Sampling) -> Result<Texture> {
        Texture::of_rows(&self.device.context, rows, texels, sampling)
    }

    /// Keeps textures until the work queued so far is done.
    pub fn retire(&self, textures: Vec<Texture>) -> Result<()> {
        self.textures.borrow_mut().extend(textures);
        if self.textures.borrow().len() > 1024 { self.wait() } else { Ok(()) }
    }

    /// # Safety
    /// Every address in `params` must be good for what the kernel does with it on this grid.
    pub unsafe fn launch<P: Pod>(
        &self,
        kernel: &Kernel<P>,
        launch: Launch,
        mut params: P,
    ) -> Result<()> {
        let function = self.device.context.function(kernel)?;
        let (Launch { grid: [x, y, z], threads, cooperative }, stream) = (launch, self.stream());
        let arguments = &mut (&raw mut params).cast();
        // SAFETY: the kernel takes one `P`, and the caller vouches for its contents.
        let status = unsafe {
            match cooperative {
                true => sys::cuLaunchCooperativeKernel(
                    function, x, y, z, threads, 1, 1, 0, stream, arguments,
                ),
                false => sys::cuLaunchKernel(
                    function,
                    x,
                    y,
                    z,
                    threads,
                    1,
                    1,
                    0,
                    stream,
                    arguments,
                    std::ptr::null_mut(),
                ),
            }
        };
        self.check(status, "launch a kernel")
    }

    pub(super) fn mark(&self, stream: sys::CUstream) -> Result<Event> {
        let mut raw = std::ptr::null_mut();
        // SAFETY: `raw` is writable.
        let status = unsafe {
            sys::cuEventCreate(&mut raw, sys::CUevent_flags::CU_EVENT_DISABLE_TIMING as u32)
        };
        self.check(status, "create an event")?;
        let event = Event(raw);
        // SAFETY: the event and the stream are live.
        self.check(unsafe { sys::cuEventRecord(event.0, stream) }, "record an event")
            .map(|()| event)
    }

    /// Makes later work on `second` wait for the work now queued on `first`.
    pub(super) fn order(&self, first: sys::CUstream, second: sys::CUstream) -> Result<()> {
        let event = self.mark(first)?;
        // SAFETY: the event and the stream are live.
        self.check(unsafe { sys::cuStreamWaitEvent(second, event.0, 0) }, "order two streams")
    }

    /// # Safety
    /// `stream` must be a live stream of this context, or 0 for the default one.
    pub unsafe fn follow(&self, stream: usize) -> Result<()> {
        self.order(stream as sys::CUstream, self.stream())
    }

    /// The mailbox's address, for a kernel whose every tick of progress is `steps` of the job.
    pub fn mailbox(&self, steps: u64) -> u64 {
        self.progress.set((steps, 0));
        self.mailbox.as_ref().map_or(0, |mailbox| mailbox.lease.block.address)
    }

    /// Counts the kernel's progress up to `ticks`, once it has finished.
    pub fn finish_progress(&self, ticks: u32) {
        let (steps, seen) = self.progress.take();
        self.watch.advance(steps * u64::from(ticks.saturating_sub(seen)));
        self.letters()[1].store(0, Relaxed);
    }

    /// The mailbox's `stop` and `progress`.
    fn letters(&self) -> &[AtomicU32; 2] {
        static UNUSED: [AtomicU32; 2] = [const { AtomicU32::new(0) }; 2];
        // SAFETY: the mailbox is two aligned words, which kernels access only as volatile.
        self.mailbox
            .as_ref()
            .map_or(&UNUSED, |mailbox| unsafe { &*(mailbox.lease.block.address as *const _) })
    }

    pub(super) fn poll(&self, query: impl Fn() -> CUresult) -> Result<()> {
        let start = Instant::now();
        loop {
            match query() {
                CUresult::CUDA_ERROR_NOT_READY => self.watch.check()?,
                status => return self.check(status, "finish the queued work"),
            }
            let ((steps, seen), ticks) = (self.progress.get(), self.letters()[1].load(Relaxed));
            if ticks > seen {
                self.progress.set((steps, ticks));
                self.watch.advance(steps * u64::from(ticks - seen));
            }
            if start.elapsed() < SPIN { std::thread::yield_now() } else { std::thread::sleep(NAP) }
        }
    }

    /// Waits for the kernels and uploads queued so far.
    pub fn wait(&self) -> Result<()> {
        // SAFETY: the stream is live.
        self.poll(|| unsafe { sys::cuStreamQuery(self.stream()) })?;
        self.release();
        Ok(())
    }

    fn release(&self) {
        self.textures.take();
        self.retired.iter().for_each(|retired| retired.release());
    }
}

impl Drop for Lane<'_> {
    fn drop(&mut self) {
        // After an error or a cancellation a long kernel may still be running.
        self.letters()[0].store(1, Relaxed);
        if let Some(streams) = self.streams.take() {
            // A second try tells a passing failure from a broken context, in which nothing runs.
            let drain =
                |stream: &Stream| self.device.context.check(stream.synchronize(), "drain a stream");
            let drained = [&streams.work, &streams.downloads]
                .map(|stream| drain(stream).or_else(|_| drain(stream)).is_ok());
            if drained == [true; 2] {
                self.device.streams.lock().push(streams);
            }
        }
        self.mailbox = None;
        self.downloading.take();
        self.release();
        self.device.pools.iter().for_each(|pool| pool.count_job(-1));
    }
}
