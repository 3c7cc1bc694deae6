//! One job's place on a device: a stream for its kernels, one for its downloads, and the memory
//! and textures that its queued work may still use.

use std::cell::{Cell, RefCell};
use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};

use bytemuck::Pod;
use cust::stream::Stream;
use cust::sys::{self, CUresult};
use parking_lot::Mutex;

use super::context::Context;
use super::copy::Rows2d;
use super::event::Event;
use super::memory::{Buffer, Lease, Pinned, Retired};
use super::pool::{Kind, Pool};
use super::resources::{Resources, Streams};
use super::status::report;
use super::texture::{Sampling, Texels, Texture};
use crate::backend::params::{Address, Mailbox};
use crate::runtime::{Error, Result, Runtime};

/// A wait spins this long, since most are short, and then naps.
const SPIN: Duration = Duration::from_millis(2);
const NAP: Duration = Duration::from_micros(50);
/// A job may run this far ahead of the device, in retired device and pinned memory, before it waits.
const RETIRED_BYTES: [u64; 2] = [256 << 20, 64 << 20];

pub(crate) struct Queue<'a> {
    pub(super) resources: Arc<Resources>,
    pub runtime: Arc<Runtime<'a>>,
    /// How long to wait at a pool's cap.
    patience: Duration,
    streams: Option<Streams>,
    retired: [Arc<Retired>; 2],
    textures: RefCell<Vec<Texture>>,
    /// Sources of unfinished downloads, which later kernels must not be given to overwrite.
    pub(super) downloading: RefCell<Vec<Arc<Buffer<u32>>>>,
    mailbox: Option<Pinned<Mailbox>>,
    /// How many steps of the job one tick of the mailbox's progress is, and the ticks seen.
    progress: Cell<(u64, u32)>,
}

impl<'a> Queue<'a> {
    pub fn new(
        resources: Arc<Resources>,
        runtime: Arc<Runtime<'a>>,
        patience: Duration,
    ) -> Result<Self> {
        resources.context.health()?;
        let streams = resources.take_streams()?;
        resources.pools.iter().for_each(|pool| pool.count_job(1));
        let retired = |pool: Arc<Pool>| Arc::new(Retired { pool, blocks: Mutex::default() });
        let mut queue = Self {
            retired: resources.pools.clone().map(retired),
            resources,
            runtime,
            patience,
            streams: Some(streams),
            textures: RefCell::default(),
            downloading: RefCell::default(),
            mailbox: None,
            progress: Cell::default(),
        };
        let mut mailbox = queue.pinned(1)?;
        mailbox[0] = Mailbox { stop: 0, progress: 0 };
        queue.mailbox = Some(mailbox);
        Ok(queue)
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.resources.context
    }

    pub(super) fn call(&self, what: &str, call: impl FnOnce() -> CUresult) -> Result<()> {
        self.context().call(what, call)
    }

    pub(super) fn stream(&self) -> sys::CUstream {
        self.streams.as_ref().map_or(std::ptr::null_mut(), |streams| streams.work.as_inner())
    }

    pub(super) fn download_stream(&self) -> Result<sys::CUstream> {
        let streams = self.streams.as_ref().ok_or_else(|| Error::internal("the job has ended"))?;
        streams.downloads(self.context()).map(Stream::as_inner)
    }

    fn lease(&self, kind: Kind, bytes: usize) -> Result<Lease> {
        let pool = &self.resources.pools[kind as usize];
        let retired = &self.retired[kind as usize];
        let bytes = pool.block_size(bytes);
        let lease = |block| Lease::new(block, retired);
        // The stream orders a retired device block's old work before its new.
        if kind == Kind::Device
            && let Some(block) = retired.reuse(bytes)
        {
            return Ok(lease(block));
        }
        if retired.bytes() >= RETIRED_BYTES[kind as usize] {
            self.wait()?;
        }
        if let Some(block) = pool.try_take(bytes, &self.runtime)? {
            return Ok(lease(block));
        }
        self.wait()?;
        pool.take(bytes, self.patience, &self.runtime).map(lease)
    }

    /// Room for `length` items.
    pub fn buffer<T: Pod>(&self, length: usize) -> Result<Buffer<T>> {
        Ok(Buffer::leased(self.lease(Kind::Device, length * size_of::<T>())?, length))
    }

    pub fn zeroed<T: Pod>(&self, length: usize) -> Result<Buffer<T>> {
        let buffer = self.buffer(length)?;
        self.clear(&buffer).map(|()| buffer)
    }

    pub fn clear<T: Pod>(&self, buffer: &Buffer<T>) -> Result<()> {
        self.clear_part(buffer, 0, buffer.length())
    }

    /// Zeroes `length` items from `offset` on.
    pub fn clear_part<T: Pod>(
        &self,
        buffer: &Buffer<T>,
        offset: usize,
        length: usize,
    ) -> Result<()> {
        let address = buffer.range(offset, length)?;
        // SAFETY: the range is in bounds.
        self.call("clear memory", || unsafe {
            sys::cuMemsetD8Async(address, 0, length * size_of::<T>(), self.stream())
        })
    }

    pub fn pinned<T: Pod>(&self, length: usize) -> Result<Pinned<T>> {
        Ok(Pinned {
            lease: self.lease(Kind::Pinned, length * size_of::<T>())?,
            length,
            item: PhantomData,
        })
    }

    /// As [`Self::pinned`], for a caller that holds some already and so must not wait at the cap.
    pub fn spare_pinned<T: Pod>(&self, length: usize) -> Result<Option<Pinned<T>>> {
        let pool = &self.resources.pools[Kind::Pinned as usize];
        let retired = &self.retired[Kind::Pinned as usize];
        let block = pool.try_take(pool.block_size(length * size_of::<T>()), &self.runtime)?;
        Ok(block.map(|block| Pinned {
            lease: Lease::new(block, retired),
            length,
            item: PhantomData,
        }))
    }

    /// Hand the texture to [`Self::retire`] once its kernel is launched.
    pub fn texture(&self, rows: Rows2d, texels: Texels, sampling: Sampling) -> Result<Texture> {
        Texture::of_rows(self.context(), rows, texels, sampling)
    }

    /// Keeps textures until the work queued so far is done.
    pub fn retire(&self, textures: Vec<Texture>) -> Result<()> {
        self.textures.borrow_mut().extend(textures);
        if self.textures.borrow().len() > 1024 { self.wait() } else { Ok(()) }
    }

    /// Makes the job's later work wait for the work now queued on `stream`.
    ///
    /// # Safety
    /// `stream` must be a live stream of this context, or 0 for the default one.
    pub unsafe fn wait_for_stream(&self, stream: usize) -> Result<()> {
        // SAFETY: the caller vouches for one stream, and the other is ours.
        unsafe { Event::after(self.context(), stream as sys::CUstream)?.hold_back(self.stream()) }
    }

    /// As [`Self::follow`], for every stream of the context.
    pub fn wait_for_all_streams(&self) -> Result<()> {
        let event = Event::after_all(self.context())?;
        // SAFETY: the stream is ours.
        event.map_or(Ok(()), |event| unsafe { event.hold_back(self.stream()) })
    }

    /// The mailbox's address, for a kernel whose every tick of progress is `steps` of the job.
    pub fn mailbox(&self, steps: u64) -> Address<Mailbox> {
        self.progress.set((steps, 0));
        Address::from_raw(self.mailbox.as_ref().map_or(0, |mailbox| mailbox.lease.block.address))
    }

    /// Counts the kernel's progress up to `ticks`, once it has finished.
    pub fn finish_progress(&self, ticks: u32) {
        let (steps, seen) = self.progress.take();
        self.runtime.report.advance(steps * u64::from(ticks.saturating_sub(seen)));
        self.mailbox_words()[1].store(0, Relaxed);
    }

    /// The mailbox's `stop` and `progress`.
    fn mailbox_words(&self) -> &[AtomicU32; 2] {
        static UNUSED: [AtomicU32; 2] = [const { AtomicU32::new(0) }; 2];
        // SAFETY: the mailbox is two aligned words, which kernels access only as volatile.
        self.mailbox
            .as_ref()
            .map_or(&UNUSED, |mailbox| unsafe { &*(mailbox.lease.block.address as *const _) })
    }

    pub(super) fn poll(&self, has_finished: impl Fn() -> Result<bool>) -> Result<()> {
        let start = Instant::now();
        while !has_finished()? {
            self.runtime.stop.check()?;
            let (steps, seen) = self.progress.get();
            let ticks = self.mailbox_words()[1].load(Relaxed);
            if ticks > seen {
                self.progress.set((steps, ticks));
                self.runtime.report.advance(steps * u64::from(ticks - seen));
            }
            if start.elapsed() < SPIN { std::thread::yield_now() } else { std::thread::sleep(NAP) }
        }
        Ok(())
    }

    /// Waits for the kernels and uploads queued so far.
    pub fn wait(&self) -> Result<()> {
        // SAFETY: the stream is live.
        let query = || unsafe { sys::cuStreamQuery(self.stream()) };
        self.poll(|| self.context().has_finished(query))?;
        self.release();
        Ok(())
    }

    /// Waits for both streams, and gives them up.
    fn drain(&mut self) -> Result<()> {
        let Some(streams) = self.streams.take() else { return Ok(()) };
        let context = self.context();
        let drain = |stream: &Stream| context.call("drain a stream", || stream.synchronize());
        let drained = drain(&streams.work).and(streams.downloads.get().map_or(Ok(()), drain));
        match drained {
            Ok(()) => self.resources.give_streams(streams),
            Err(_) => context.release("destroy a stream", || drop(streams)),
        }
        drained
    }

    fn release(&self) {
        self.textures.take();
        self.retired.iter().for_each(|retired| retired.release());
    }
}

impl Drop for Queue<'_> {
    fn drop(&mut self) {
        // After an error or a cancellation a long kernel may still be running.
        self.mailbox_words()[0].store(1, Relaxed);
        let drained = self.drain();
        self.mailbox = None;
        self.downloading.take();
        if drained.is_err() {
            self.retired.iter().for_each(|retired| retired.discard());
        }
        report(drained);
        self.release();
        self.resources.pools.iter().for_each(|pool| pool.count_job(-1));
    }
}
