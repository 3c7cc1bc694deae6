//! Asynchronous copies on a queue.

use std::sync::Arc;

use bytemuck::Pod;
use cust::sys::{self, CUmemorytype};

use super::event::Event;
use super::memory::{Buffer, Pinned};
use super::queue::Queue;
use super::texture::Array;
use crate::backend::params::Address;
use crate::runtime::{Error, Result};

/// Rows of texels in device memory.
#[derive(Clone, Copy)]
pub(crate) struct Rows2d {
    pub address: u64,
    pub pitch: usize,
    pub width: usize,
    pub height: usize,
}

/// A download in flight.
pub(crate) struct PendingCopy {
    done: Event,
    host: Pinned<u32>,
    source: Arc<Buffer<u32>>,
}

/// Pinned memory that kernels write themselves, which spares a small result its copy.
pub(crate) struct Inbox<T>(Pinned<T>);

impl<T> Inbox<T> {
    pub fn address(&self) -> Address<T> {
        Address::from_raw(self.0.lease.block.address)
    }
}

impl<T> From<Pinned<T>> for Inbox<T> {
    fn from(host: Pinned<T>) -> Self {
        Self(host)
    }
}

impl Queue<'_> {
    /// Waits for the queue's work, and gives what it has left in `inbox`.
    pub fn collect<T>(&self, inbox: Inbox<T>) -> Result<Pinned<T>> {
        self.wait().map(|()| inbox.0.idle())
    }

    /// Copies `host` into `to`, from item `offset` on.
    pub fn send<T: Pod>(&self, host: Pinned<T>, to: &Buffer<T>, offset: usize) -> Result<()> {
        let target = to.range(offset, host.len())?;
        let bytes = size_of_val(&host[..]);
        // SAFETY: both ranges are in bounds, and `host` retires until the stream has drained.
        self.call("copy to the device", || unsafe {
            sys::cuMemcpyHtoDAsync_v2(target, host.as_ptr().cast(), bytes, self.stream())
        })
    }

    pub fn upload<T: Pod>(&self, items: &[T]) -> Result<Buffer<T>> {
        let buffer = self.buffer(items.len())?;
        self.upload_to(items, &buffer).map(|()| buffer)
    }

    pub fn upload_to<T: Pod>(&self, items: &[T], to: &Buffer<T>) -> Result<()> {
        let mut host = self.pinned(items.len())?;
        host.copy_from_slice(items);
        self.send(host, to, 0)
    }

    fn receive<T: Pod>(
        &self,
        from: &Buffer<T>,
        offset: usize,
        mut host: Pinned<T>,
        stream: sys::CUstream,
    ) -> Result<Pinned<T>> {
        let source = from.range(offset, host.len())?;
        let bytes = size_of_val(&host[..]);
        // SAFETY: both ranges are in bounds, and callers wait before they let `host` be read.
        self.call("copy from the device", || unsafe {
            sys::cuMemcpyDtoHAsync_v2(host.as_mut_ptr().cast(), source, bytes, stream)
        })
        .map(|()| host)
    }

    /// Waits for the queue's work and gives all of `from`.
    pub fn download<T: Pod>(&self, from: &Buffer<T>) -> Result<Pinned<T>> {
        let host = self.receive(from, 0, self.pinned(from.length())?, self.stream())?;
        self.wait().map(|()| host.idle())
    }

    /// Starts a download that overlaps the kernels queued after it.
    pub fn start_download(
        &self,
        from: &Arc<Buffer<u32>>,
        offset: usize,
        length: usize,
    ) -> Result<PendingCopy> {
        let host = self.pinned(length)?;
        let stream = self.download_stream()?;
        // SAFETY: both streams are ours.
        unsafe { Event::after(self.context(), self.stream())?.hold_back(stream)? };
        self.downloading.borrow_mut().push(from.clone());
        let host = self.receive(from, offset, host, stream)?;
        // SAFETY: the stream is ours.
        let done = unsafe { Event::after(self.context(), stream)? };
        Ok(PendingCopy { done, host, source: from.clone() })
    }

    pub fn finish_download(&self, copy: PendingCopy) -> Result<Pinned<u32>> {
        self.poll(|| copy.done.has_passed())?;
        let mut downloading = self.downloading.borrow_mut();
        if let Some(at) = downloading.iter().position(|source| Arc::ptr_eq(source, &copy.source)) {
            downloading.swap_remove(at);
        }
        Ok(copy.host.idle())
    }

    /// Copies rows of 8-bit pixels.
    ///
    /// # Safety
    /// `from` must be readable and `to` writable until the queue has drained.
    pub unsafe fn copy_rows(&self, from: Rows2d, to: Rows2d) -> Result<()> {
        if (from.width, from.height) != (to.width, to.height) {
            return Err(Error::internal("a copy's two sides differ in size"));
        }
        let row_bytes = 4 * from.width;
        if from.pitch == row_bytes && to.pitch == row_bytes {
            let bytes = row_bytes * from.height;
            // SAFETY: the caller vouches for both sides.
            return self.call("copy frames", || unsafe {
                sys::cuMemcpyDtoDAsync_v2(to.address, from.address, bytes, self.stream())
            });
        }
        let copy =
            sys::CUDA_MEMCPY2D { dstDevice: to.address, dstPitch: to.pitch, ..copy_of(from) };
        // SAFETY: as above.
        self.call("copy frames", || unsafe { sys::cuMemcpy2DAsync_v2(&copy, self.stream()) })
    }

    /// # Safety
    /// `from` must be readable until the queue has drained.
    pub unsafe fn copy_to_array(&self, from: Rows2d, to: &Array) -> Result<()> {
        let copy = sys::CUDA_MEMCPY2D {
            dstMemoryType: CUmemorytype::CU_MEMORYTYPE_ARRAY,
            dstArray: to.raw,
            ..copy_of(from)
        };
        // SAFETY: the driver checks the array's bounds, and the caller vouches for the source.
        self.call("copy to an array", || unsafe { sys::cuMemcpy2DAsync_v2(&copy, self.stream()) })
    }
}

/// A copy of RGBA rows to a device address that is yet to be filled in.
fn copy_of(from: Rows2d) -> sys::CUDA_MEMCPY2D {
    sys::CUDA_MEMCPY2D {
        srcXInBytes: 0,
        srcY: 0,
        srcMemoryType: CUmemorytype::CU_MEMORYTYPE_DEVICE,
        srcHost: std::ptr::null(),
        srcDevice: from.address,
        srcArray: std::ptr::null_mut(),
        srcPitch: from.pitch,
        dstXInBytes: 0,
        dstY: 0,
        dstMemoryType: CUmemorytype::CU_MEMORYTYPE_DEVICE,
        dstHost: std::ptr::null_mut(),
        dstDevice: 0,
        dstArray: std::ptr::null_mut(),
        dstPitch: 0,
        WidthInBytes: 4 * from.width,
        Height: from.height,
    }
}
