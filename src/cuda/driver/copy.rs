//! Asynchronous copies on a lane.

use std::sync::Arc;

use bytemuck::Pod;
use cust::sys::{self, CUmemorytype};

use super::lane::{Event, Lane};
use super::memory::{Buffer, Pinned};
use super::texture::Array;
use crate::model::{Error, Result};

/// Rows of texels in device memory.
#[derive(Clone, Copy)]
pub(crate) struct Rows2d {
    pub address: u64,
    pub pitch: usize,
    pub width: usize,
    pub height: usize,
}

/// A download in flight.
pub(crate) struct Marker<T> {
    done: Event,
    host: Pinned<T>,
    source: Arc<Buffer>,
}

impl Lane<'_> {
    pub fn send<T: Pod>(&self, host: Pinned<T>, to: &Buffer, offset: usize) -> Result<()> {
        let bytes = size_of_val(&host[..]);
        bounded(to, offset, bytes)?;
        // SAFETY: both ranges are in bounds, and `host` retires until the stream has drained.
        let status = unsafe {
            sys::cuMemcpyHtoDAsync_v2(
                to.address() + offset as u64,
                host.as_ptr().cast(),
                bytes,
                self.stream(),
            )
        };
        self.check(status, "copy to the device")
    }

    pub fn upload<T: Pod>(&self, items: &[T]) -> Result<Buffer> {
        let (buffer, mut host) = (self.buffer(size_of_val(items))?, self.pinned(items.len())?);
        host.copy_from_slice(items);
        self.send(host, &buffer, 0)?;
        Ok(buffer)
    }

    fn receive<T: Pod>(
        &self,
        from: &Buffer,
        offset: usize,
        mut host: Pinned<T>,
        stream: sys::CUstream,
    ) -> Result<Pinned<T>> {
        let bytes = size_of_val(&host[..]);
        bounded(from, offset, bytes)?;
        // SAFETY: both ranges are in bounds, and callers wait before they let `host` be read.
        let status = unsafe {
            sys::cuMemcpyDtoHAsync_v2(
                host.as_mut_ptr().cast(),
                from.address() + offset as u64,
                bytes,
                stream,
            )
        };
        self.check(status, "copy from the device").map(|()| host)
    }

    /// Waits for the lane's work and gives the start of `from`.
    pub fn download<T: Pod>(&self, from: &Buffer, length: usize) -> Result<Pinned<T>> {
        let host = self.receive(from, 0, self.pinned(length)?, self.stream())?;
        self.wait().map(|()| host.settled())
    }

    /// Starts a download that overlaps the kernels queued after it.
    pub fn start_download<T: Pod>(
        &self,
        from: &Arc<Buffer>,
        offset: usize,
        length: usize,
    ) -> Result<Marker<T>> {
        let host = self.pinned(length)?;
        self.order(self.stream(), self.download_stream())?;
        self.downloading.borrow_mut().push(from.clone());
        let host = self.receive(from, offset, host, self.download_stream())?;
        Ok(Marker { done: self.mark(self.download_stream())?, host, source: from.clone() })
    }

    pub fn finish_download<T>(&self, marker: Marker<T>) -> Result<Pinned<T>> {
        // SAFETY: the event is live.
        self.poll(|| unsafe { sys::cuEventQuery(marker.done.0) })?;
        let mut downloading = self.downloading.borrow_mut();
        if let Some(at) = downloading.iter().position(|source| Arc::ptr_eq(source, &marker.source))
        {
            downloading.swap_remove(at);
        }
        Ok(marker.host.settled())
    }

    /// Copies rows of pixels into `to` at `offset`, with no padding.
    ///
    /// # Safety
    /// `from` must be readable until the lane has drained.
    pub unsafe fn copy_rows(&self, from: Rows2d, to: &Buffer, offset: usize) -> Result<()> {
        let (row_bytes, target) = (4 * from.width, to.address() + offset as u64);
        bounded(to, offset, row_bytes * from.height)?;
        if from.pitch == row_bytes {
            // SAFETY: the target is in bounds, and the caller vouches for the source.
            let status = unsafe {
                sys::cuMemcpyDtoDAsync_v2(
                    target,
                    from.address,
                    row_bytes * from.height,
                    self.stream(),
                )
            };
            return self.check(status, "copy frames");
        }
        let copy = sys::CUDA_MEMCPY2D { dstDevice: target, dstPitch: row_bytes, ..copy_of(from) };
        // SAFETY: as above.
        self.check(unsafe { sys::cuMemcpy2DAsync_v2(&copy, self.stream()) }, "copy frames")
    }

    /// # Safety
    /// `from` must be readable until the lane has drained.
    pub unsafe fn copy_to_array(&self, from: Rows2d, to: &Array) -> Result<()> {
        let copy = sys::CUDA_MEMCPY2D {
            dstMemoryType: CUmemorytype::CU_MEMORYTYPE_ARRAY,
            dstArray: to.raw,
            ..copy_of(from)
        };
        // SAFETY: the driver checks the array's bounds, and the caller vouches for the source.
        self.check(unsafe { sys::cuMemcpy2DAsync_v2(&copy, self.stream()) }, "copy to an array")
    }
}

fn bounded(buffer: &Buffer, offset: usize, bytes: usize) -> Result<()> {
    if buffer.holds(offset, bytes) {
        Ok(())
    } else {
        Err(Error::internal("a copy reaches outside its buffer"))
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
