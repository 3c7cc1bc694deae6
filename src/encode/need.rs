//! What the encoders hold in host memory. The figures are for noise, which costs the most.

use super::{gif, png, round, spooled_bytes, still, stills_at_once};
use crate::backend::params::AV1_UNIT;
use crate::encode::Encoding;
use crate::options::Subsampling;
use crate::runtime::{KIB, MIB, Need};
use crate::stream::{Header, recording_need};

/// For a destination that takes whole frames. A batch is used while the next is made, and is
/// compared with the last.
pub(crate) fn downloads(header: &Header) -> Need {
    let batch = header.frames_in_hand(0);
    Need::beside_gpu(batch.on_cpu) * header.batches(3) + batch * (header.batches(3) - 1)
}

/// For all frames in one file.
pub(crate) fn file(header: &Header, encoding: &Encoding, threads: usize) -> Need {
    let encoding = &encoding.for_frames(header);
    let spooled = header.shape().at(4).min(spooled_bytes(header) as u64);
    let animation = encoding.any_row().animation_for(header);
    let frames = match animation {
        Some(animation) => (animation.need)(header, encoding, threads),
        None => as_stills(header, encoding, threads),
    };
    // A spool grows by doubling. A search has two more, for its best file and its latest.
    let search = recording_need(header) + Need::host(4 * spooled);
    frames
        + Need::host(2 * spooled)
        + search * u64::from(encoding.takes_passes_over(header))
        + shrinking(header, encoding)
}

/// For a file of each frame.
pub(crate) fn stills(header: &Header, encoding: &Encoding, threads: usize) -> Need {
    let encoding = &encoding.for_frames(header);
    match still::on_host(encoding) {
        Some(_) => in_rounds(header, threads, FrameBytes::of_still(header, encoding)),
        None => {
            let FrameBytes { working, file } = FrameBytes::of_still(header, encoding);
            let others = stills_at_once(header, encoding, threads) as u64 - 1;
            one_still(header, encoding) + (Need::backend(working) + Need::host(file)) * others
        }
    }
}

/// For one pass of an encoder that compresses each frame as a still.
pub(super) fn as_stills(header: &Header, encoding: &Encoding, threads: usize) -> Need {
    stills(header, &Encoding { max_bytes: None, ..*encoding }, threads)
}

/// A round of rows is held as bytes, links and tokens, and then as tokens and twice as codes.
fn png_round(header: &Header, frames: usize) -> Need {
    let row = 4 * header.depth.words() as u64 * u64::from(header.size.width) + 1;
    let all = (row * u64::from(header.size.height) + KIB) * frames as u64;
    let round = all.min(row.max(png::ROUND_BYTES as u64));
    Need::backend(3 * round + 8 * row) + Need::host(3 * round + MIB)
}

/// A batch is compared with the last, and may have been reduced to a palette.
pub(super) fn png(header: &Header, encoding: &Encoding, _: usize) -> Need {
    if header.is_still() {
        return one_still(header, &Encoding { max_bytes: None, ..*encoding });
    }
    let may_reduce = encoding.takes_passes();
    let copies = header.batches(2) - 1 + u64::from(may_reduce) * header.batches(2);
    let metadata = Need::host(4 * header.metadata_bytes(encoding.copies_metadata()));
    header.frames_in_hand(0) * copies + png_round(header, header.batch_frames()) + metadata
}

/// For a row's `still_bytes`. Besides a round, there is the picture in a palette's colours, or the
/// smallest file so far.
pub(super) fn png_bytes(header: &Header, encoding: &Encoding) -> [u64; 2] {
    let round = png_round(header, 1).on_cpu.div_ceil(header.size.at(1));
    let may_reduce = encoding.takes_passes();
    let file = 4 * header.depth.words() as u64;
    [round + if may_reduce { file } else { 1 }, file]
}

/// A batch is coded at once. The alpha of as many frames as there are threads is then compressed on
/// the host, in the memory that the macroblocks had.
pub(super) fn lossy_webp(header: &Header, encoding: &Encoding, threads: usize) -> Need {
    let FrameBytes { working, file } = FrameBytes::of_still(header, encoding);
    let count = header.batch_frames() as u64;
    let padded = header.size.sized(header.size.width + 15, header.size.height + 15);
    let macroblocks = Need::backend(padded.at(7) * count);
    let alpha = Need::host(working * count.min(threads as u64));
    // A frame's statistics and header, its plane of alpha, and its partitions as digits and as bytes.
    let coded = Need::host((24 * KIB + header.size.at(2) + 2 * file) * count);
    Need::frames(header.size, header.depth) + macroblocks.max(alpha) + coded
}

/// For a row's `still_bytes`. A picture's levels and cells are held in whole units. Its tiles are then
/// digits, which take twice their bytes in vectors that double. The colour's are held while alpha is coded.
pub(super) fn avif_bytes(header: &Header, encoding: &Encoding) -> [u64; 2] {
    let size = header.size;
    let padded =
        size.sized(size.width.next_multiple_of(AV1_UNIT), size.height.next_multiple_of(AV1_UNIT));
    let file = if encoding.quality_and_subsampling().0 < 90 { 4 } else { 7 };
    [padded.at(8).div_ceil(size.at(1)) + 3 * file, file]
}

/// For a row's `still_bytes`. A picture's quantised blocks are held while its scans are coded.
pub(super) fn jpeg_bytes(header: &Header, encoding: &Encoding) -> [u64; 2] {
    let size = header.size;
    let padded = size.sized(size.width.next_multiple_of(16), size.height.next_multiple_of(16));
    let (quality, subsampling) = encoding.quality_and_subsampling();
    let blocks = padded.at(if subsampling == Subsampling::Full { 7 } else { 4 });
    [blocks.div_ceil(size.at(1)), if quality > 95 { 6 } else { 3 }]
}

pub(super) fn one_still(header: &Header, encoding: &Encoding) -> Need {
    let FrameBytes { working, file } = FrameBytes::of_still(header, encoding);
    // A search keeps its best file and its latest, and the picture may have to be downloaded.
    let search = Need::host(3 * file) + Need::beside_gpu(header.size.at(8));
    Need::host(working + file)
        + search * u64::from(encoding.still_takes_passes())
        + shrinking(header, encoding)
}

/// For a batch that is made smaller, one side after the other.
fn shrinking(header: &Header, encoding: &Encoding) -> Need {
    header.frames_in_hand(0) * if encoding.shrink_to_fit { 3 } else { 0 }
}

/// In bytes, for one frame.
struct FrameBytes {
    /// While it is encoded.
    working: u64,
    /// Until it is written.
    file: u64,
}

impl FrameBytes {
    /// From the bytes to a pixel.
    fn of_pixels(header: &Header, working: u64, file: u64) -> Self {
        let size = header.size;
        let rows = 64 * u64::from(size.width) + 8 * u64::from(size.height);
        Self { working: size.at(working) + rows + MIB, file: size.at(file) + size.at(1) / 8 + KIB }
    }

    fn of_still(header: &Header, encoding: &Encoding) -> Self {
        let [working, file] = (encoding.any_row().still_bytes)(header, encoding);
        let cost = Self::of_pixels(header, working, file);
        let metadata = header.metadata_bytes(encoding.copies_metadata());
        Self { working: cost.working + 2 * metadata, file: cost.file + 2 * metadata }
    }
}

fn in_rounds(header: &Header, threads: usize, cost: FrameBytes) -> Need {
    let held = round(header.batch(), threads);
    let encoding = cost.working * held.min(threads) as u64 + cost.file * held as u64;
    downloads(header) + Need::host(encoding)
}

/// Batches are mapped until enough cells wait, while the last lot is compressed.
pub(super) fn gif(header: &Header, _: &Encoding, threads: usize) -> Need {
    let batch = gif::gathered(header).batch();
    // The stream's batches that are gathered, the one whose last frame waits, and the one that
    // holds what that is drawn on. The stream has counted one.
    let batches = (batch.count / header.batch_frames()).max(1) as u64 + 2;
    let earlier = header.frames_in_hand(0) * (header.batches(batches) - 1);
    let screen = Need::frames(header.size, header.depth);

    let frames = header.count().unwrap_or(batch.count + 1);
    let all = header.size.times(frames).at(1);
    let lot = all.min(batch.at(1) + header.size.at(1) + gif::max_waiting_cells(header) as u64);
    let cells = 2 * if header.is_live() { 2 * lot } else { all.min(2 * lot) };
    // A frame's codes are first two bytes each, in vectors that double.
    let compressing = (header.size.at(4) + MIB) * threads.min(frames) as u64;
    let mapping = 32 * u64::from(batch.width) * threads as u64;
    // A byte and a half for each cell, which a GPU also has in pinned memory.
    let compressed = Need::host(3 * lot / 2) + Need::beside_gpu(3 * lot / 2);
    // A frame's colours, its palette with the table that searches it, and its rows' surveys.
    let waiting = frames.min(batch.count + gif::MAX_WAITING_FRAMES) as u64;
    let described = Need::host((8 * KIB + 24 * u64::from(batch.height)) * waiting + 2 * MIB);
    earlier + screen + Need::backend(cells + compressing + mapping) + compressed + described
}
