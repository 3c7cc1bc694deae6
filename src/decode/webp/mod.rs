//! WebP's container. A still has one picture, and an animation one for each frame.

mod codes;
pub mod picture;

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use picture::Picture;

use super::layers::{Animation, Coded, Layer, Layers};
use super::listing::reserve_metadata;
use super::metadata::exif;
use super::still::{Codec, Still};
use super::{Bytes, Content, Listing};
use crate::backend::params::{DISPOSE_CLEAR, DISPOSE_KEEP};
use crate::cpu::pixel::triples;
use crate::pixels::{Delay, Metadata, Rect, Shape, Space, Timeline};
use crate::runtime::{Error, Need, Result, Runtime};

/// Flags of the `VP8X` chunk.
pub(crate) const ANIMATED: u8 = 0x02;
pub(crate) const HAS_XMP: u8 = 0x04;
pub(crate) const HAS_EXIF: u8 = 0x08;
pub(crate) const HAS_ALPHA: u8 = 0x10;
pub(crate) const HAS_PROFILE: u8 = 0x20;
/// Flags of an `ANMF` chunk.
const DISPOSES: u8 = 1;
pub(crate) const REPLACES: u8 = 2;

struct Frame {
    layer: Layer,
    /// Where its picture's chunks lie in the file.
    chunks: Range<usize>,
}

/// Each RIFF chunk, as its name, its data, and whether that is all there.
fn chunks_to_the_end(mut rest: &[u8]) -> impl Iterator<Item = ([u8; 4], &[u8], bool)> {
    std::iter::from_fn(move || {
        let (name, tail) = rest.split_first_chunk()?;
        let (length, tail) = tail.split_first_chunk()?;
        let length = u32::from_le_bytes(*length) as usize;
        rest = tail.get(length + length % 2..).unwrap_or_default();
        Some((*name, &tail[..length.min(tail.len())], length <= tail.len()))
    })
}

/// Each whole RIFF chunk, as its name and data.
pub(crate) fn chunks(body: &[u8]) -> impl Iterator<Item = ([u8; 4], &[u8])> {
    chunks_to_the_end(body).filter_map(|(name, data, is_whole)| is_whole.then_some((name, data)))
}

pub(crate) fn chunk(name: &[u8; 4], data: &[u8]) -> Vec<u8> {
    [name, &(data.len() as u32).to_le_bytes()[..], data, &[0][..data.len() % 2]].concat()
}

pub(crate) fn header(flags: u8, width: u32, height: u32) -> Vec<u8> {
    chunk(b"VP8X", &[&[flags, 0, 0, 0][..], &triples(&[width - 1, height - 1])].concat())
}

fn triple(bytes: &[u8], at: usize) -> u32 {
    u32::from_le_bytes([bytes[at], bytes[at + 1], bytes[at + 2], 0])
}

/// The length that a WebP claims. `None` for other kinds of file.
pub(super) fn length(file: &[u8]) -> Option<usize> {
    match file.as_chunks().0 {
        [riff, length, webp, ..] if riff == b"RIFF" && webp == b"WEBP" => {
            Some(u32::from_le_bytes(*length) as usize + 8)
        }
        _ => None,
    }
}

/// A WebP's chunks, if they end where it says that they do.
fn claimed_body(file: &[u8]) -> Option<&[u8]> {
    let (own, rest) = file.split_at_checked(length(file)?)?;
    own.get(12..).filter(|body| is_all_chunks(body) && !rest.starts_with(b"ANMF"))
}

/// A WebP's chunks. If its length is wrong, they go on to the end of the file.
fn body(file: &[u8]) -> &[u8] {
    claimed_body(file).or_else(|| length(file).map(|_| &file[12..])).unwrap_or_default()
}

fn metadata(file: &[u8], runtime: &Runtime<'_>) -> Result<(Space, Metadata)> {
    let body = body(file);
    let data = |name: &[u8; 4]| chunks(body).find(|chunk| &chunk.0 == name).map(|chunk| chunk.1);
    let length = |name: &[u8; 4]| data(name).map_or(0, <[u8]>::len);
    reserve_metadata(length(b"ICCP"), length(b"EXIF") + length(b"XMP "), runtime)?;
    let metadata = Metadata {
        exif: exif::without_prefix(data(b"EXIF").unwrap_or_default()).into(),
        xmp: data(b"XMP ").unwrap_or_default().into(),
        ..Metadata::default()
    };
    Ok((Space::of_profile(data(b"ICCP").map(Vec::from)), metadata))
}

/// Whether `body` is whole chunks and nothing else. The last may lack its padding.
fn is_all_chunks(body: &[u8]) -> bool {
    let named =
        chunks(body).take_while(|(name, _)| name.iter().all(|byte| (b' '..=b'~').contains(byte)));
    named.map(|(_, data)| 8 + data.len().next_multiple_of(2)).sum::<usize>() >= body.len()
}

/// What is wrong with the lengths in a WebP. `frames` is the number that were found in it.
fn damage(file: &[u8], frames: usize) -> Option<String> {
    let length = length(file)?;
    if file.len() < length {
        return Some(format!("the file is cut off before frame {frames}"));
    }
    let is_frame = |chunk: &([u8; 4], &[u8])| &chunk.0 == b"ANMF";
    let is_whole_frame = |data: &[u8]| {
        data.get(16..).is_some_and(|inner| {
            is_all_chunks(inner) && !chunks(inner).any(|chunk| is_frame(&chunk))
        })
    };
    if let Some(frame) =
        chunks(body(file)).filter(is_frame).position(|(_, data)| !is_whole_frame(data))
    {
        return Some(format!("frame {frame} has a wrong length"));
    }
    // A writer on a pipe leaves the file's length at 0.
    let is_sound = claimed_body(file).is_some() || length == 8 && is_all_chunks(body(file));
    (!is_sound).then(|| format!("a length in the file is wrong; {frames} frames were found"))
}

/// The canvas that a WebP's extended header gives, and whether it is that of an animation.
fn canvas(file: &[u8]) -> Option<(Shape, bool)> {
    let (_, data) =
        chunks(body(file)).next().filter(|(name, data)| name == b"VP8X" && data.len() >= 10)?;
    Some((Shape::still(triple(data, 4) + 1, triple(data, 7) + 1), data[0] & ANIMATED != 0))
}

/// The picture of a whole file that is not animated.
pub(super) fn still_picture(file: &[u8]) -> Result<Picture<'_>> {
    match (canvas(file), Picture::find(body(file))) {
        (Some((_, true)), _) => Err(Error::input("an animated WebP stands where a still should")),
        (Some((size, _)), Ok(picture)) if size != picture.size => Err(Error::input(format!(
            "the WebP claims {size}, but holds a picture of {}",
            picture.size
        ))),
        (_, picture) => picture.map_err(|cause| cause.about("cannot decode the picture")),
    }
}

/// `None` for other kinds of file.
pub(super) fn open<'a>(
    file: &Bytes<'a>,
    runtime: &Runtime<'_>,
) -> Result<Option<(Listing, Content<'a>)>> {
    if length(file).is_none() {
        return Ok(None);
    }
    if let Some((size, true)) = canvas(file) {
        return open_animation(file, size, runtime)
            .map(|(listing, it)| Some((listing, Content::Layers(it))));
    }
    let picture = still_picture(file)?;
    runtime.limits.check_input(picture.size)?;
    let (space, metadata) = metadata(file, runtime)?;
    let is_cut_off = length(file) > Some(file.len());
    let mut listing = Listing {
        is_lossy: picture.is_lossy(),
        metadata,
        damage: if is_cut_off { Some("the file is cut off".into()) } else { damage(file, 1) },
        ..Listing::new("webp", picture.size, Timeline::still())
    };
    listing.color.no_alpha = !picture.has_alpha;
    listing.set_space(space);
    let still = Still {
        file: file.part(12..12 + body(file).len()),
        codec: Codec::WebP {
            is_lossy: listing.is_lossy,
            is_damage_known: listing.damage.is_some(),
        },
        orientation: listing.turn_by_exif(runtime),
        inks: None,
        pixel_bytes: 0,
        scratch: picture.scratch(),
    };
    Ok(Some((listing, Content::Still(still))))
}

fn open_animation<'a>(
    file: &Bytes<'a>,
    shape: Shape,
    runtime: &Runtime<'_>,
) -> Result<(Listing, Animation<'a>)> {
    let body = body(file);
    let mut frames = Vec::new();
    let mut timeline = Timeline { delays: Vec::new(), plays: 1 };
    for (name, data) in chunks(body) {
        match (&name, data.len()) {
            (b"ANIM", 6..) => timeline.plays = u16::from_le_bytes([data[4], data[5]]).into(),
            (b"ANMF", 16..) => {
                runtime.limits.check_input(shape.times(frames.len() + 1))?;
                let [x, y, width, height, delay] = [0, 3, 6, 9, 12].map(|at| triple(data, at));
                let rect = Rect::at(2 * x, 2 * y, width + 1, height + 1);
                runtime.limits.check_input(Shape::still(rect.width(), rect.height()))?;
                let flags = data[15];
                let disposal = if flags & DISPOSES == 0 { DISPOSE_KEEP } else { DISPOSE_CLEAR };
                let layer = Layer { rect, blend: flags & REPLACES == 0, disposal };
                let at = data.as_ptr().addr() - file.as_ptr().addr();
                let frame = Frame { layer, chunks: at + 16..at + data.len() };
                runtime.memory.push(&mut frames, frame)?;
                let delay = Delay::from_file(Duration::from_millis(delay.into()));
                runtime.memory.push(&mut timeline.delays, delay)?;
            }
            _ => {}
        }
    }
    let (space, metadata) = metadata(file, runtime)?;
    let damage = damage(file, frames.len());
    let mut listing = Listing { damage, metadata, ..Listing::new("webp", shape, timeline) };
    listing.set_space(space);
    let orientation = listing.turn_by_exif(runtime);
    let mut decoding = Need::default();
    for frame in &frames {
        runtime.stop.check()?;
        let Ok(picture) = frame.picture(file) else { continue };
        listing.is_lossy |= picture.is_lossy();
        // One that lies outside the canvas is never decoded.
        if shape.rect().union(frame.layer.rect) == shape.rect() {
            decoding = decoding.max(picture.scratch() + Need::host(frame.chunks.len() as u64));
        }
    }
    let layers = Arc::new(frames);
    Ok((listing, Animation { file: file.clone(), layers, orientation, decoding }))
}

impl Frame {
    fn picture<'a>(&self, file: &'a [u8]) -> Result<Picture<'a>> {
        let picture = Picture::find(&file[self.chunks.clone()])?;
        match picture.size.size() == (self.layer.rect.width(), self.layer.rect.height()) {
            true => Ok(picture),
            false => Err(Error::input(format!(
                "its picture is of {}, and not of the size that it claims",
                picture.size
            ))),
        }
    }
}

impl Layers for Vec<Frame> {
    fn count(&self) -> usize {
        self.len()
    }

    fn layer(&self, frame: usize) -> Layer {
        self[frame].layer
    }

    fn has_alpha(&self, file: &[u8], frame: usize) -> bool {
        self[frame].picture(file).map_or(true, |picture| picture.has_alpha)
    }

    fn coded<'a>(&self, file: &Bytes<'a>, frame: usize) -> Result<Coded<'a>> {
        self[frame].picture(file).map(|_| Coded::WebP(file.part(self[frame].chunks.clone())))
    }
}
