//! Frames in a backend's memory, and their way there and back.

use std::ops::Range;
use std::sync::Arc;

use crate::pixels::{Depth, Picture, Pixmap, Raster, Row, Rows, Shape};
use crate::runtime::{Need, Result, Runtime};

/// Frames of one size in a backend's memory. They never change, and clones share them.
pub(crate) trait Frames: Clone {
    fn shape(&self) -> Shape;
    fn depth(&self) -> Depth;
    fn slice(&self, frames: Range<usize>) -> Self;
}

pub(crate) trait Transfer {
    type Frames: Frames;
    /// A copy to the host that is under way.
    type Download;

    fn runtime(&self) -> &Runtime<'_>;
    /// Reserves the host memory that `need` comes to with this backend.
    fn reserve(&self, need: Need) -> Result<()>;
    /// Waits for all work so far.
    fn wait(&self) -> Result<()>;

    /// There is at least one raster, and all have one size and depth.
    fn upload(&self, rasters: &[Raster<'_>]) -> Result<Self::Frames>;
    /// Each frame is its rows, with 8 bits a channel. There is at least one.
    fn upload_rows(&self, size: Shape, frames: &[Vec<Row>]) -> Result<Self::Frames>;
    /// The frames of all `parts` in order. There is at least one, and all have one size. If they
    /// come to several frames, they have 8 bits a channel.
    fn join(&self, parts: &[Self::Frames]) -> Result<Self::Frames>;
    fn start_download(&self, frames: &Self::Frames) -> Result<Self::Download>;
    fn finish_download(&self, download: Self::Download) -> Result<Arc<dyn Rows>>;

    /// Runs a named stage. A timed job waits for it, so that its time is its own.
    fn stage<T>(&self, name: &'static str, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.runtime().stage(name, || {
            let value = work()?;
            if self.runtime().report.timings.is_some() {
                self.wait()?;
            }
            Ok(value)
        })
    }

    /// Makes a file of each frame. A backend may make them side by side, each with a value of its own.
    fn encode_each(
        &self,
        frames: &Self::Frames,
        encode: impl Fn(&Self, &Self::Frames) -> Result<Vec<u8>> + Sync,
    ) -> Result<Vec<Vec<u8>>> {
        (0..frames.shape().count).map(|at| encode(self, &frames.slice(at..at + 1))).collect()
    }

    /// As `join`, for parts that were made for the purpose. One alone is not copied.
    fn concatenate(&self, mut parts: Vec<Self::Frames>) -> Result<Self::Frames> {
        if parts.len() == 1 { Ok(parts.remove(0)) } else { self.join(&parts) }
    }

    /// A backend whose frames are in host memory frees the picture's as it goes.
    fn upload_pixmap(&self, pixmap: Pixmap) -> Result<Self::Frames> {
        self.upload(&[pixmap.raster()])
    }

    fn upload_picture(&self, picture: &Picture) -> Result<Self::Frames> {
        self.upload(&[picture.raster()])
    }

    /// The first frame, which has 8 bits a channel.
    fn download_picture(&self, frames: &Self::Frames) -> Result<Picture> {
        let download = self.start_download(&frames.slice(0..1))?;
        Ok(self.finish_download(download)?.picture(0))
    }
}
