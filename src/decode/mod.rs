//! Bytes, a pipe or the caller's pixels to a stream.
//!
//! Opening an input reads its headers and needs no backend, so that one can be chosen for it.

pub mod apng;
mod bytes;
pub mod gif;
mod layers;
mod listing;
mod memory;
mod seam_map;
mod still;
pub mod webp;

use std::rc::Rc;

use bytes::Bytes;

use crate::backend::{Backend, LzwData, Transfer};
use crate::model::{Delay, Error, Info, Limits, Picture, Raster, Result, Selection, Watch};
use crate::stream::{Boxed, Header, Picked};
pub(crate) use listing::Listing;
pub(crate) use memory::Memory;

/// An input whose headers have been read and found within the limits.
pub(crate) struct Source<'a> {
    listing: Listing,
    content: Content<'a>,
}

enum Content<'a> {
    Gif(gif::Gif<'a>),
    Layers(layers::Animation<'a>),
    Still(Bytes<'a>),
    Rasters(Vec<Raster<'a>>),
}

impl<'a> Source<'a> {
    pub fn of_bytes(bytes: &'a [u8], limits: &Limits) -> Result<Self> {
        Self::of_file(Bytes::Borrowed(bytes), limits)
    }

    /// `delay` is for frames that bring none.
    pub fn of_memory(memory: Memory<'a>, delay: Delay, limits: &Limits) -> Result<Self> {
        Self::checked(memory.open(delay, limits)?, limits)
    }

    fn of_file(bytes: Bytes<'a>, limits: &Limits) -> Result<Self> {
        limits.check_held_input(bytes.len() as u64)?;
        let opened = if bytes.is_empty() {
            return Err(Error::input("the input is empty"));
        } else if gif::is_gif(&bytes) {
            let (listing, gif) = gif::open(bytes, limits)?;
            (listing, Content::Gif(gif))
        } else if let Some((listing, frames)) = webp::open(&bytes, limits)? {
            (listing, Content::Layers(layers::Animation::WebP(bytes, frames.into())))
        } else {
            let still = still::open(&bytes, limits)?;
            match apng::open(&still, &bytes, limits)? {
                Some(listing) => (listing, Content::Layers(layers::Animation::Apng(bytes))),
                None => (still, Content::Still(bytes)),
            }
        };
        Self::checked(opened, limits)
    }

    fn checked((listing, content): (Listing, Content<'a>), limits: &Limits) -> Result<Self> {
        listing.check(limits)?;
        Ok(Self { listing, content })
    }

    pub fn info(self) -> Info {
        self.listing.info()
    }

    pub fn select(self, selection: Selection, watch: &Watch<'_>) -> Result<Selected<'a>> {
        let (header, selection) = self.listing.select(selection, watch)?;
        Ok(Selected { header, selection, content: self.content })
    }
}

/// The frames of an input that a job keeps.
pub(crate) struct Selected<'a> {
    pub header: Header,
    selection: Selection,
    content: Content<'a>,
}

impl<'a> Selected<'a> {
    /// A GIF's compressed data, up to the last frame that is kept.
    pub fn lzw_data(&self) -> Option<impl Iterator<Item = LzwData<'_>>> {
        match &self.content {
            Content::Gif(gif) => Some(gif.data(0..self.selection.end)),
            _ => None,
        }
    }

    /// `head_start` is a GIF's first window, if that has been decoded already.
    pub fn stream<B: Backend + 'a>(
        self,
        backend: Rc<B>,
        limits: Limits,
        head_start: Option<gif::Window<B::Indices>>,
    ) -> Boxed<'a, B> {
        let Self { header, selection, content } = self;
        let size = header.size;
        match content {
            Content::Gif(gif) => {
                Box::new(gif::Reader::new(backend, gif, header, selection, head_start))
            }
            Content::Layers(animation) => {
                let mut player = layers::Player::new(animation, size);
                Box::new(Picked::new(header, selection, move |wanted: &[usize]| {
                    let watch = backend.watch();
                    let pictures = watch.stage("decode", || player.pictures(wanted, watch))?;
                    upload(&*backend, pictures.iter().map(Picture::raster))
                }))
            }
            Content::Still(bytes) => {
                Box::new(Picked::new(header, selection, move |_: &[usize]| {
                    let watch = backend.watch();
                    let image =
                        watch.stage("decode", || still::decode(&bytes, size, limits, watch))?;
                    memory::upload_image(&*backend, &image)
                }))
            }
            Content::Rasters(rasters) => {
                Box::new(Picked::new(header, selection, move |wanted: &[usize]| {
                    upload(&*backend, wanted.iter().map(|&frame| rasters[frame]))
                }))
            }
        }
    }
}

fn upload<'a, B: Transfer>(
    backend: &B,
    rasters: impl IntoIterator<Item = Raster<'a>>,
) -> Result<B::Frames> {
    let rasters: Vec<Raster<'a>> = rasters.into_iter().collect();
    backend.stage("upload", || backend.upload(&rasters))
}
