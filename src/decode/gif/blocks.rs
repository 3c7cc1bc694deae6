//! Walks a GIF's blocks. `docs/formats.md` gives the rules.
//!
//! The `gif` crate's reader is not used: it refuses files that browsers play, and loses
//! disposal 4.

use std::ops::Range;
use std::sync::Arc;

use crate::backend::LzwData;
use crate::backend::params::{DISPOSE_CLEAR, DISPOSE_KEEP, DISPOSE_RESTORE, LzwOutcome};
use crate::decode::{Bytes, Listing};
use crate::pixels::{Delay, Rect, Shape, Timeline};
use crate::runtime::{Error, Limit, Result, Runtime};

#[derive(Clone)]
pub(crate) struct Gif<'a> {
    bytes: Bytes<'a>,
    pub(super) patches: Arc<Vec<Patch>>,
    /// What has no bearing on the animation, in order: comments, metadata, and all after its end.
    extras: Arc<Vec<Range<usize>>>,
    /// Each thread copies the data of the patch that it decodes.
    pub(super) copied_bytes: usize,
}

/// What one frame draws on the canvas.
pub(super) struct Patch {
    /// Not clipped to the canvas.
    pub rect: Rect,
    pub transparent: Option<u8>,
    pub disposal: u32,
    pub interlaced: bool,
    /// The file ends inside this patch.
    pub cut_off: bool,
    palette: Range<usize>,
    min_code_size: u8,
    blocks: Range<usize>,
    data_bytes: usize,
}

impl Patch {
    /// What is wrong with the patch, given how its decoding went.
    pub fn damage(&self, outcome: LzwOutcome) -> Option<String> {
        let decoded = outcome.decoded as usize;
        let area = self.rect.area();
        let cause = match () {
            () if decoded == area => return None,
            () if !self.has_valid_code_size() => "its LZW code size is invalid",
            () if outcome.bad_code != 0 => "it has a bad LZW code",
            () if self.cut_off => "the file is cut off",
            () => "its data ends early",
        };
        Some(format!("{cause}; {decoded} of {area} pixels were decoded"))
    }

    fn has_valid_code_size(&self) -> bool {
        (1..=11).contains(&self.min_code_size)
    }

    /// The patch's area, or less if its data cannot possibly fill it: code k gives at most k + 1
    /// indices, and no code gives over 4096.
    fn max_pixels(&self) -> usize {
        let codes = self.data_bytes * 8 / (usize::from(self.min_code_size) + 1);
        self.rect.area().min(codes * codes.min(4096))
    }
}

impl Gif<'_> {
    pub(super) fn palette(&self, patch: &Patch) -> &[u8] {
        &self.bytes[patch.palette.clone()]
    }

    /// The parts of the file, in order.
    pub(super) fn without_extras(&self) -> Vec<&[u8]> {
        let starts = [0].into_iter().chain(self.extras.iter().map(|extra| extra.end));
        let between = starts.zip(self.extras.iter()).map(|(start, extra)| start..extra.start);
        between.map(|range| &self.bytes[range]).collect()
    }

    pub fn data(&self, patches: Range<usize>) -> impl Iterator<Item = LzwData<'_>> {
        self.patches[patches].iter().map(|patch| self.data_of(patch))
    }

    fn data_of(&self, patch: &Patch) -> LzwData<'_> {
        if !patch.has_valid_code_size() {
            return LzwData { blocks: &[], bytes: 0, min_code_size: 2, pixels: 0 };
        }
        LzwData {
            blocks: &self.bytes[patch.blocks.clone()],
            bytes: patch.data_bytes,
            min_code_size: patch.min_code_size,
            pixels: patch.max_pixels(),
        }
    }
}

/// Reads on past the end of the file, so that `at` tells whether a block was cut off.
struct Cursor<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Cursor<'a> {
    fn overran(&self) -> bool {
        self.at > self.bytes.len()
    }

    fn span(&mut self, length: usize) -> Range<usize> {
        self.at += length;
        (self.at - length).min(self.bytes.len())..self.at.min(self.bytes.len())
    }

    fn byte(&mut self) -> u8 {
        self.at += 1;
        self.bytes.get(self.at - 1).copied().unwrap_or(0)
    }

    fn word(&mut self) -> u32 {
        u16::from_le_bytes([self.byte(), self.byte()]).into()
    }

    fn sub_block(&mut self) -> Option<&'a [u8]> {
        let length = usize::from(self.byte());
        (length > 0).then(|| &self.bytes[self.span(length)])
    }

    /// Gives the bytes that they hold.
    fn skip_sub_blocks(&mut self) -> usize {
        let mut bytes = 0;
        while let Some(block) = self.sub_block() {
            let length = block.len();
            // Nearly all are as long as the last. Looking for those at even steps lets the
            // processor read ahead, where it would otherwise wait for each length in turn.
            let rest = self.bytes.get(self.at..).unwrap_or_default().chunks_exact(1 + length);
            let alike = rest.take_while(|next| usize::from(next[0]) == length).count();
            self.at += alike * (1 + length);
            bytes += (1 + alike) * length;
        }
        bytes
    }

    fn palette(&mut self, flags: u8) -> Option<Range<usize>> {
        (flags & 0x80 != 0).then(|| self.span(6 << (flags & 7)))
    }
}

/// A graphic control block's flags, delay and transparent index.
type Control = [u8; 4];

/// Says whether the extension bears on the animation.
fn read_extension(cursor: &mut Cursor<'_>, control: &mut Control, plays: &mut u32) -> bool {
    const CONTROL: u8 = 0xf9;
    let label = cursor.byte();
    let Some(first) = cursor.sub_block() else { return false };
    if let (CONTROL, Some(fields)) = (label, first.first_chunk()) {
        *control = *fields;
    }
    let loops = label == 0xff && (first == b"NETSCAPE2.0" || first == b"ANIMEXTS1.0");
    while let Some(block) = cursor.sub_block() {
        if let (true, &[id, low, high, ..]) = (loops, block)
            && id & 7 == 1
        {
            let repeats = u32::from(u16::from_le_bytes([low, high]));
            *plays = if repeats == 0 { 0 } else { repeats + 1 };
        }
    }
    loops || label == CONTROL
}

/// Gives `None` if the file ends before the patch's data begins.
fn read_patch(cursor: &mut Cursor<'_>, control: Control, global: &Range<usize>) -> Option<Patch> {
    let rect = Rect::at(cursor.word(), cursor.word(), cursor.word(), cursor.word());
    let flags = cursor.byte();
    let palette = cursor.palette(flags).unwrap_or(global.clone());
    let min_code_size = cursor.byte();
    if cursor.overran() {
        return None;
    }
    let start = cursor.at;
    let data_bytes = cursor.skip_sub_blocks();
    Some(Patch {
        rect,
        transparent: (control[0] & 1 != 0).then_some(control[3]),
        disposal: match control[0] >> 2 & 7 {
            2 => DISPOSE_CLEAR,
            3 | 4 => DISPOSE_RESTORE,
            _ => DISPOSE_KEEP,
        },
        interlaced: flags & 0x40 != 0,
        cut_off: cursor.overran(),
        palette,
        min_code_size,
        blocks: start..cursor.at.min(cursor.bytes.len()),
        data_bytes,
    })
}

pub(crate) fn open<'a>(bytes: Bytes<'a>, runtime: &Runtime<'_>) -> Result<(Listing, Gif<'a>)> {
    let mut cursor = Cursor { bytes: &bytes, at: 6 };
    let mut canvas = Shape::still(cursor.word(), cursor.word());
    let flags = cursor.byte();
    cursor.at += 2;
    let global = cursor.palette(flags).unwrap_or_default();
    if cursor.overran() {
        return Err(Error::input("the GIF is cut off in its header"));
    }

    let mut patches = Vec::new();
    let mut timeline = Timeline { delays: Vec::new(), plays: 1 };
    let mut control = Control::default();
    let mut damage = None;
    let mut decoded = 0;
    let mut extras: Vec<Range<usize>> = Vec::new();
    while cursor.at < bytes.len() && damage.is_none() {
        let frame = patches.len();
        let cut_off = || format!("the file is cut off before frame {frame}");
        match cursor.byte() {
            b';' => break,
            b'!' => {
                let start = cursor.at - 1;
                if !read_extension(&mut cursor, &mut control, &mut timeline.plays) {
                    let start =
                        extras.pop_if(|last| last.end == start).map_or(start, |last| last.start);
                    runtime.memory.push(&mut extras, start..cursor.at.min(bytes.len()))?;
                }
                damage = cursor.overran().then(cut_off);
            }
            b',' => {
                let Some(patch) = read_patch(&mut cursor, control, &global) else {
                    damage = Some(cut_off());
                    break;
                };
                if frame == 0 {
                    canvas = canvas.sized(
                        canvas.width.max(patch.rect.right),
                        canvas.height.max(patch.rect.bottom),
                    );
                }
                // A patch may be larger than the canvas, and is decoded whole all the same.
                let pixels = patch.max_pixels() as u64;
                decoded += pixels;
                runtime.limits.check_input(canvas.times(frame + 1))?;
                runtime.limits.check_total("the input", decoded)?;
                let limit = Limit::new(runtime.limits.frame_pixels.min(1 << 31), "pixels");
                limit
                    .set_by("max_frame_pixels")
                    .check(pixels, format_args!("frame {frame} has"))?;
                let delay = Delay::from_gif(u16::from_le_bytes([control[1], control[2]]));
                runtime.memory.push(&mut timeline.delays, delay)?;
                runtime.memory.push(&mut patches, patch)?;
                control = Control::default();
            }
            stray => {
                let at = cursor.at - 1;
                damage =
                    Some(format!("stray byte {stray:#04x} at offset {at}, before frame {frame}"));
            }
        }
    }
    let end = cursor.at.min(bytes.len());
    extras.push(end..bytes.len());
    let another = "only the first of several GIFs that follow one another is read";
    let ignored = super::is_gif(&bytes[end..]).then(|| another.into()).into_iter().collect();
    let longest = patches.iter().map(|patch| patch.data_bytes).fold(0, usize::max);
    let copied_bytes = bytes.len().min(longest * runtime.workers.count());
    Ok((
        Listing { damage, ignored, ..Listing::new("gif", canvas, timeline) },
        Gif { bytes, patches: Arc::new(patches), extras: Arc::new(extras), copied_bytes },
    ))
}
