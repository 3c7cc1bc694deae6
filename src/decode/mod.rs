//! Bytes, a pipe or the caller's pixels to a stream.
//!
//! Opening an input reads its headers and needs no backend, so that one can be chosen for it.

mod bytes;
mod common;
mod concatenated;
mod file;
pub mod gif;
mod heif;
mod ico;
mod joined;
pub mod jpeg;
mod layers;
mod listing;
mod memory;
pub mod metadata;
mod pages;
mod part;
pub mod planes;
pub mod png;
mod reader;
mod seam_map;
mod spool;
mod square;
pub mod still;
mod tiff;
pub mod track;
mod transparency;
mod unsupported;
pub mod webp;
mod y4m;

use std::any::Any;
use std::cell::RefCell;
use std::io::Cursor;
use std::rc::Rc;
use std::sync::Arc;

use bytes::Bytes;

use crate::backend::{Backend, LzwData, Pixels};
use crate::options::ColorMatrix;
use crate::pixels::{
    ColorInfo, Conversion, Delay, Depth, Info, Interval, Orientation, Raster, Selection, Shape,
};
use crate::runtime::{Limits, Need, Result, Runtime};
use crate::stream::{Boxed, Header, Picked};
#[cfg(feature = "video")]
pub(crate) use heif::BRANDS as HEIF_BRANDS;
pub(crate) use listing::Listing;
pub(crate) use memory::Memory;
pub(crate) use part::Part;
pub(crate) use reader::Reader;
pub use spool::Spool;

/// An input whose headers have been read and found within the limits.
pub(crate) enum Source<'a> {
    Memory(Listing, Content<'a>),
    /// A file that is held whole.
    Paged(pages::Pages<'a>),
    Video(y4m::Video<'a>),
    /// A video file.
    Track(Listing, track::Track),
}

/// Where the frames of a listed input come from.
#[derive(Clone)]
pub(crate) enum Content<'a> {
    Gif(gif::Gif<'a>),
    Jpeg(jpeg::Photo<'a>),
    Layers(layers::Animation<'a>),
    Sequence(Box<heif::animation::Sequence<'a>>),
    Still(still::Still<'a>),
    /// With what the most costly one takes to load.
    Pages(Arc<Vec<pages::Page<'a>>>, Need),
    Joined(Rc<joined::Joined>),
    Rasters(Vec<Raster<'a>>),
    Image(&'a image::DynamicImage),
    Track(Rc<track::Reading>),
}

impl Content<'_> {
    /// What it takes to give the frames of `header`, if they are asked to be `shrink` times smaller.
    fn need(&self, header: &Header, shrink: u32) -> Need {
        match self {
            Self::Gif(gif) => gif.need(header),
            Self::Jpeg(photo) => photo.need(shrink),
            Self::Layers(animation) => animation.need(header),
            Self::Sequence(sequence) => sequence.need(header),
            Self::Still(still) => still.need(header),
            Self::Pages(_, loading) => *loading + header.frames_in_hand(0),
            Self::Joined(joined) => joined.need(header),
            Self::Rasters(_) => header.frames_in_hand(0),
            Self::Image(image) => header.frames_in_hand(0) + memory::image_scratch(image),
            Self::Track(reading) => reading.need(header),
        }
    }

    /// Whether frames of this size may have transparent pixels. `color` is what the headers say.
    fn may_show_transparency(
        &self,
        size: Shape,
        color: &ColorInfo,
        runtime: &Runtime<'_>,
    ) -> Result<bool> {
        match self {
            Self::Gif(gif) => gif.shows_transparency(size, runtime),
            Self::Layers(animation) => Ok(animation.may_show_transparency(size)),
            _ => Ok(!color.no_alpha),
        }
    }
}

impl<'a> Source<'a> {
    pub fn of_bytes(bytes: &'a [u8], runtime: &Runtime<'_>) -> Result<Self> {
        Self::of_held(Bytes::Borrowed(bytes), runtime)
    }

    fn of_held(bytes: Bytes<'a>, runtime: &Runtime<'_>) -> Result<Self> {
        runtime.limits.check_held_input(bytes.len() as u64)?;
        if !bytes.starts_with(y4m::SIGNATURE) {
            return Self::of_file(bytes, runtime);
        }
        let video = bytes.part(y4m::SIGNATURE.len()..bytes.len());
        let reader = Reader::Seekable(Box::new(Cursor::new(video)));
        y4m::Video::open(reader, false, runtime).map(Self::Video)
    }

    /// A video streams, and anything else is read whole. `rewinds` says whether a stream will be
    /// asked to go back.
    pub fn of_reader(mut reader: Reader<'a>, rewinds: bool, runtime: &Runtime<'_>) -> Result<Self> {
        let mut bytes = Vec::new();
        if reader.append(y4m::SIGNATURE.len() as u64, &mut bytes, runtime)? {
            if bytes == y4m::SIGNATURE {
                return y4m::Video::open(reader, rewinds, runtime).map(Self::Video);
            }
            let allowed =
                runtime.limits.input_bytes.saturating_add(1).saturating_sub(bytes.len() as u64);
            reader.append(allowed.min(unsupported::TELLING_BYTES as u64), &mut bytes, runtime)?;
            runtime.limits.check_held_input(bytes.len() as u64)?;
            reader.append_rest(&mut bytes, runtime).map_err(|error| {
                if unsupported::is_video(&bytes) { unsupported::refusal(&bytes) } else { error }
            })?;
        }
        runtime.limits.check_held_input(bytes.len() as u64)?;
        Self::of_file(Bytes::owned(bytes), runtime)
    }

    /// Several files as one animation. `delay` is for the stills among them.
    pub fn of_several(
        readers: Vec<Reader<'_>>,
        delay: Delay,
        runtime: &Runtime<'_>,
    ) -> Result<Self> {
        joined::open(readers, delay, runtime).map(|(listing, all)| Self::Memory(listing, all))
    }

    /// `delay` is for frames that bring none.
    pub fn of_memory(memory: Memory<'a>, delay: Delay, limits: &Limits) -> Result<Self> {
        let (listing, content) = memory.open(delay, limits)?;
        listing.check(limits).map(|()| Self::Memory(listing, content))
    }

    fn of_file(bytes: Bytes<'a>, runtime: &Runtime<'_>) -> Result<Self> {
        pages::Pages::open(bytes, runtime).map(Self::Paged)
    }

    pub fn info(self, runtime: &Runtime<'_>) -> Result<Info> {
        match self {
            Self::Memory(listing, _) | Self::Track(listing, _) => Ok(listing.info()),
            Self::Paged(pages::Pages { first: (mut listing, content), .. }) => {
                listing.color.no_alpha =
                    !content.may_show_transparency(listing.size, &listing.color, runtime)?;
                Ok(listing.info())
            }
            Self::Video(video) => video.info(runtime),
        }
    }

    /// Has a Y4M read with this matrix, whatever it says.
    pub fn overrule_matrix(&mut self, matrix: ColorMatrix) {
        if let Self::Video(video) = self {
            video.overrule_matrix(matrix);
        }
    }

    pub fn select(self, selection: Selection, runtime: &Runtime<'_>) -> Result<Selected<'a>> {
        match self {
            Self::Memory(listing, content) => {
                Selected::of_listing((listing, content), selection, runtime)
            }
            Self::Paged(pages) => pages.select(selection, runtime),
            Self::Video(video) => {
                let size = video.squared_size();
                let (header, unpacking, clip) = y4m::Clip::open(video, selection, runtime)?;
                let kept = Kept::Video(Rc::new(RefCell::new(clip)), Rc::new(unpacking));
                Ok(Selected::new(header, size, kept))
            }
            Self::Track(listing, track) => track.select(listing, selection, runtime),
        }
    }
}

/// What has been decoded of an input ahead of its job, as a backend's indices or frames.
pub(crate) enum HeadStart<I, F> {
    Gif(gif::Window<I>),
    Jpeg(jpeg::Decoded<F>),
}

impl<I: 'static, F: Clone + 'static> HeadStart<I, F> {
    /// Keeps its memory for as long as it lives.
    pub fn owner(&self) -> Box<dyn Any> {
        match self {
            Self::Gif(window) => Box::new(window.indices.clone()),
            Self::Jpeg(decoded) => Box::new(decoded.frame.value.clone()),
        }
    }
}

/// The frames of an input that a job keeps.
#[derive(Clone)]
pub(crate) struct Selected<'a> {
    pub header: Header,
    /// The size that its decoder gives. It differs from the header's if the pixels are not square.
    stored: Shape,
    frames: Kept<'a>,
    /// The part of a video file's time that they take.
    pub time: Option<Interval>,
}

#[derive(Clone)]
enum Kept<'a> {
    Listed(Content<'a>, Selection),
    Video(Rc<RefCell<y4m::Clip<'a>>>, Rc<planes::Unpacking>),
}

impl<'a> Selected<'a> {
    /// `stored` describes the frames as they are decoded, and `size` is theirs with square pixels.
    fn new(stored: Header, size: Shape, frames: Kept<'a>) -> Self {
        let header = stored.resized(size, size != stored.size);
        Self { header, stored: stored.size, frames, time: None }
    }

    /// For content whose pixels are square.
    fn of_content(header: Header, content: Content<'a>, selection: Selection) -> Self {
        let size = header.size;
        Self::new(header, size, Kept::Listed(content, selection))
    }

    fn of_listing(
        (listing, content): (Listing, Content<'a>),
        selection: Selection,
        runtime: &Runtime<'_>,
    ) -> Result<Self> {
        let size = listing.squared_size();
        let (header, selection) = listing.select(selection, runtime)?;
        Ok(Self::new(header, size, Kept::Listed(content, selection)))
    }

    /// What it takes to give them, if they are asked to be `shrink` times smaller. `header` is
    /// theirs, but for the size of its batches.
    pub fn need(&self, header: &Header, shrink: u32) -> Need {
        let shrink = if self.stored == header.size { shrink } else { 1 };
        let stored = header.resized(self.stored, false);
        let decoding = match &self.frames {
            Kept::Listed(content, _) => content.need(&stored, shrink),
            Kept::Video(clip, unpacking) => clip.borrow().need(&stored) + unpacking.need(&stored),
        };
        decoding + square::need(self.stored, header)
    }

    /// Gives a deep still 8 bits a channel from the start, if its decoder can.
    pub fn narrow(&mut self) {
        if let Kept::Listed(Content::Still(still), _) = &mut self.frames
            && self.header.depth == Depth::Sixteen
            && still.narrow()
        {
            self.header.depth = Depth::Eight;
        }
    }

    /// Roughly how many seconds one core takes to decode them. A video whose length is unknown is
    /// taken to have `assumed_frames`.
    pub fn decoding_time(&self, assumed_frames: usize) -> f64 {
        let for_a_pixel = match self.photo() {
            Some(_) => 3e-9,
            None if matches!(self.still_codec(), Some(still::Codec::Heif { is_av1: true, .. })) => {
                50e-9
            }
            None => 20e-9,
        };
        // An animation's frames build on those before, whether or not those are kept.
        let frames = match &self.frames {
            Kept::Listed(_, selection) => selection.end,
            Kept::Video(..) => assumed_frames,
        };
        for_a_pixel * self.header.size.pixels() as f64 * frames as f64
    }

    /// A GIF's compressed data, up to the last frame that is kept.
    pub fn lzw_data(&self) -> Option<impl Iterator<Item = LzwData<'_>>> {
        match &self.frames {
            Kept::Listed(Content::Gif(gif), selection) => Some(gif.data(0..selection.end)),
            _ => None,
        }
    }

    /// The pixels that an APNG or a WebP draws, up to the last frame that is kept.
    pub fn layer_pixels(&self) -> Option<f64> {
        match &self.frames {
            Kept::Listed(Content::Layers(animation), selection) => {
                Some(animation.drawn(selection.end))
            }
            _ => None,
        }
    }

    pub fn may_show_transparency(&self, runtime: &Runtime<'_>) -> Result<bool> {
        let color = &self.header.color;
        match &self.frames {
            Kept::Listed(content, _) => content.may_show_transparency(self.stored, color, runtime),
            Kept::Video(..) => Ok(!color.no_alpha),
        }
    }

    pub fn still_codec(&self) -> Option<still::Codec> {
        match &self.frames {
            Kept::Listed(Content::Still(still), _) => Some(still.codec),
            _ => None,
        }
    }

    pub fn photo(&self) -> Option<&jpeg::Photo<'a>> {
        match &self.frames {
            Kept::Listed(Content::Jpeg(photo), _) => Some(photo),
            _ => None,
        }
    }

    /// The same frames, to be read if the reading of these is given up.
    pub fn copy_for_retry(&mut self) -> Self {
        if let Kept::Video(clip, _) = &self.frames {
            clip.borrow_mut().prepare_to_restart();
        }
        self.clone()
    }

    /// Takes a copy back to its first frame, and says whether that could be done.
    pub fn restart(&mut self) -> Result<bool> {
        match &self.frames {
            Kept::Listed(..) => Ok(true),
            Kept::Video(clip, _) => clip.borrow_mut().restart(),
        }
    }

    pub fn stream<B: Backend + 'a>(
        self,
        backend: Rc<B>,
        head_start: Option<HeadStart<B::Indices, B::Frames>>,
    ) -> Boxed<'a, B> {
        let Self { header, stored, frames, .. } = self;
        let stored = header.resized(stored, false);
        square::stream(frames.stream(backend.clone(), stored, head_start), backend, header)
    }
}

impl<'a> Kept<'a> {
    fn stream<B: Backend + 'a>(
        self,
        backend: Rc<B>,
        header: Header,
        head_start: Option<HeadStart<B::Indices, B::Frames>>,
    ) -> Boxed<'a, B> {
        let (content, selection) = match self {
            Self::Listed(content, selection) => (content, selection),
            Self::Video(clip, unpacking) => return y4m::stream(clip, &unpacking, backend, header),
        };
        let (window, decoded) = match head_start {
            Some(HeadStart::Gif(window)) => (Some(window), None),
            Some(HeadStart::Jpeg(decoded)) => (None, Some(decoded)),
            None => (None, None),
        };
        match content {
            Content::Gif(gif) => {
                Box::new(gif::Reader::new(backend, gif, header, selection, window))
            }
            Content::Jpeg(photo) => Box::new(jpeg::Reader::new(backend, photo, header, decoded)),
            Content::Layers(animation) => animation.stream(backend, header, selection),
            Content::Sequence(sequence) => sequence.stream(backend, header, selection),
            Content::Still(still) => {
                let is_as_stored =
                    header.color.indexed && still.orientation == Orientation::default();
                let file = is_as_stored.then(|| still.file.clone());
                let frames =
                    Box::new(Picked::new(header.clone(), selection, move |_: &[usize]| {
                        still.load(&*backend, &header)
                    }));
                match file {
                    Some(file) => Box::new(png::original::WithFile { frames, file }),
                    None => frames,
                }
            }
            Content::Pages(pages, _) => {
                Box::new(Picked::new(header.clone(), selection, move |wanted: &[usize]| {
                    let load = |&page: &usize| pages[page].load(&backend, &header);
                    backend.join(&wanted.iter().map(load).collect::<Result<Vec<_>>>()?)
                }))
            }
            Content::Joined(joined) => joined.stream(backend, header, selection),
            Content::Track(reading) => reading.stream(backend, header, selection),
            Content::Image(image) => {
                Box::new(Picked::new(header, selection, move |_: &[usize]| {
                    memory::upload_image(&*backend, image)
                }))
            }
            Content::Rasters(rasters) => {
                Box::new(Picked::new(header, selection, move |wanted: &[usize]| {
                    let wanted = Vec::from_iter(wanted.iter().map(|&frame| rasters[frame]));
                    upload(&*backend, &wanted)
                }))
            }
        }
    }
}

fn upload<B: Pixels>(backend: &B, rasters: &[Raster<'_>]) -> Result<B::Frames> {
    backend.stage("upload", || backend.upload(rasters))
}

/// Brings frames upright.
fn turn<B: Pixels>(backend: &B, frames: B::Frames, orientation: Orientation) -> Result<B::Frames> {
    let frames = if orientation.flips() { backend.flip(&frames, orientation)? } else { frames };
    transpose(backend, frames, orientation)
}

/// Brings frames upright, once they have had their flips.
fn transpose<B: Pixels>(
    backend: &B,
    frames: B::Frames,
    orientation: Orientation,
) -> Result<B::Frames> {
    match orientation.transposes {
        true => backend.stage("transpose", || backend.transpose(&frames)),
        false => Ok(frames),
    }
}

fn convert<B: Pixels>(
    backend: &B,
    frames: B::Frames,
    how: Option<&Conversion>,
) -> Result<B::Frames> {
    match how {
        Some(how) => backend.stage("color", || backend.convert_color(&frames, how)),
        None => Ok(frames),
    }
}
