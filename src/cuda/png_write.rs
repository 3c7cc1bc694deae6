//! Launches `kernels/png_filter.cu`, `kernels/deflate_links.cu` and `kernels/deflate.cu`.

use super::driver::kernels::deflate::{CODE_TOKENS, FIND_TOKENS};
use super::driver::kernels::deflate_links::{HASH_PLACES, LINK_PLACES};
use super::driver::kernels::png_filter::{FILTER_DEEP_ROWS, FILTER_ROWS};
use super::driver::{Buffer, Inbox, Launch, Queue};
use super::{Cuda, GpuFrames, at_depth, changes, ensure, on_the_queue, png_reduce};
use crate::backend::params::{
    Address, DeflateCodes, DeflateParams, MatchParams, PngBand, PngFilterParams, Reduction,
    RunPlace, RunSummary, THREADS,
};
use crate::backend::{Bands, Drawing, PngWriting, SampleLayout, Scanlines};
use crate::pixels::Depth;
use crate::runtime::Result;

impl PngWriting for Cuda<'_> {
    type Tokens = Buffer<u16>;

    on_the_queue! {
        fn diffuse_errors(frame: &GpuFrames, to: &Reduction) -> GpuFrames => png_reduce::diffuse_errors;
        fn reduce_frames(frames: &GpuFrames, last: Option<&GpuFrames>, to: &Reduction) -> GpuFrames
            => png_reduce::reduce_frames;
        fn are_colourful(drawings: &[Drawing<GpuFrames>]) -> Vec<bool> => changes::are_colourful;
        fn find_tokens(bands: &Bands<GpuFrames>, layout: &SampleLayout) -> (Buffer<u16>, Vec<RunSummary>)
            => find_tokens;
        fn code_tokens(tokens: &Buffer<u16>, codes: &[DeflateCodes], places: &[RunPlace], out: &mut [u8]) -> ()
            => code_tokens;
    }
}

/// The bands, with the addresses of their frames.
fn upload_bands(
    queue: &Queue<'_>,
    bands: &Bands<GpuFrames>,
    depth: Depth,
) -> Result<Buffer<PngBand>> {
    let size = bands.each[0].0.frame.shape;
    let fits = |frame: &GpuFrames| frame.shape == size && frame.depth == depth;
    let with_addresses = |(Scanlines { frame, before, .. }, band): &(Scanlines<_>, PngBand)| {
        let is_sound = fits(frame)
            && before.as_ref().is_none_or(fits)
            && band.rect.top >= band.has_row_above
            && band.rect.right <= size.width
            && band.rect.bottom <= size.height;
        ensure(is_sound, "a band lies inside frames of one size and depth")?;
        let before = before.as_ref().map_or(Address::NULL, GpuFrames::address);
        Ok(PngBand { frame: frame.address(), before, ..*band })
    };
    queue.upload(&bands.each.iter().map(with_addresses).collect::<Result<Vec<_>>>()?)
}

fn find_tokens(
    queue: &Queue<'_>,
    bands: &Bands<GpuFrames>,
    layout: &SampleLayout,
) -> Result<(Buffer<u16>, Vec<RunSummary>)> {
    let depth = if layout.bits == 16 { Depth::Sixteen } else { Depth::Eight };
    let uploaded = upload_bands(queue, bands, depth)?;
    let table = layout.table.as_deref().map(|table| queue.upload(std::slice::from_ref(table)));
    let table = table.transpose()?;
    let bytes = queue.zeroed(bands.bytes)?;
    let links = queue.buffer(bands.bytes)?;
    let tokens = queue.buffer(bands.bytes)?;
    let summaries = Inbox::from(queue.pinned(bands.runs)?);
    let filtering = PngFilterParams {
        bands: uploaded.address(),
        table: table.as_ref().map_or(Address::NULL, Buffer::address),
        bytes: bytes.address(),
        width: bands.each[0].0.frame.shape.width,
        channels: layout.channels,
        bits: layout.bits,
        unused: 0,
    };
    let matching = MatchParams {
        bands: uploaded.address(),
        bytes: bytes.address(),
        links: links.address(),
        tokens: tokens.address(),
        summaries: summaries.address(),
        hashed_bytes: layout.hashed_bytes(),
        unused: 0,
    };
    let for_largest = |blocks: fn(&PngBand) -> u32| {
        let most = bands.each.iter().map(|(_, band)| blocks(band)).fold(1, u32::max);
        Launch::of([most, bands.each.len() as u32, 1])
    };
    let by_rows = for_largest(|band| band.rect.height().div_ceil(THREADS / 32));
    let by_runs = for_largest(|band| band.runs().len() as u32);
    // SAFETY: each band lies inside its frames. `Bands` has given it padded room, and each run a summary.
    unsafe {
        queue.launch(at_depth(depth, [&FILTER_ROWS, &FILTER_DEEP_ROWS]), by_rows, filtering)?;
        for kernel in [&HASH_PLACES, &LINK_PLACES, &FIND_TOKENS] {
            queue.launch(kernel, by_runs, matching)?;
        }
    }
    Ok((tokens, queue.collect(summaries)?.to_vec()))
}

fn code_tokens(
    queue: &Queue<'_>,
    tokens: &Buffer<u16>,
    codes: &[DeflateCodes],
    places: &[RunPlace],
    out: &mut [u8],
) -> Result<()> {
    let launch = Launch::of([places.len() as u32, 1, 1]);
    let places = queue.upload(places)?;
    let codes = queue.upload(codes)?;
    let words = queue.zeroed::<u32>(out.len().div_ceil(4))?;
    let params = DeflateParams {
        places: places.address(),
        codes: codes.address(),
        tokens: tokens.address(),
        words: words.address(),
    };
    // SAFETY: the places were worked out from these tokens' counts and these codes, and `out` holds them.
    unsafe { queue.launch(&CODE_TOKENS, launch, params)? };
    let words = queue.download(&words)?;
    let coded: &[u8] = bytemuck::cast_slice(&words);
    out.iter_mut().zip(coded).for_each(|(byte, bits)| *byte |= bits);
    Ok(())
}
