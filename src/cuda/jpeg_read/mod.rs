//! Decodes a JPEG, as far as it can on the GPU.
//!
//! The kernels take only what is flawless and ordinary. Any other file goes to the CPU backend's
//! decoder, so its pixels and its warning are the same on both backends.

mod grid;
mod host;
mod huffman;
mod pixels;
mod scan;
mod several;
mod unstuff;

use grid::Grid;
use pixels::{Output, Picture};
use scan::{Pieces, Unstuffed};
pub(crate) use several::SeveralFrames;
pub(super) use several::{Baseline, Several};

use super::GpuFrames;
use super::arena::{Arena, Room};
use super::driver::{Buffer, Inbox, Queue};
use crate::backend::params::{JpegPicture, JpegScan};
use crate::backend::{FromJpeg, Jpeg};
use crate::cpu::libjpeg::{Block, Colours, Decoder};
use crate::cpu::progressive::Progressive;
use crate::pixels::{Depth, Rows};
use crate::runtime::{ErrorKind, Result};

pub(super) fn decode(queue: &Queue<'_>, jpeg: &Jpeg<'_>) -> Result<FromJpeg<GpuFrames>> {
    match by_kernels(queue, jpeg) {
        Ok(Some(frame)) => return Ok(frame),
        Ok(None) => {}
        // The host may yet save part of a bad file, and needs no room for coefficients here.
        Err(error) if matches!(error.kind(), ErrorKind::BadInput | ErrorKind::OutOfMemory) => {}
        Err(error) => return Err(error),
    }
    let runtime = &queue.runtime;
    let frame = runtime.stage("host decode", || crate::cpu::jpeg_read::decode(jpeg, runtime))?;
    let read = |_: usize, y: usize, out: &mut [u32]| out.copy_from_slice(frame.row(0, y));
    GpuFrames::upload_by(queue, frame.shape(), frame.depth(), read).map(FromJpeg::with_unseen_end)
}

/// `None` if the file is not for them.
fn by_kernels(queue: &Queue<'_>, jpeg: &Jpeg<'_>) -> Result<Option<FromJpeg<GpuFrames>>> {
    let mut decoder = Decoder::reopen(jpeg.file, jpeg.shrink, &queue.runtime)?;
    let header = decoder.header();
    if header.colours == Colours::Cmyk {
        return Ok(None);
    }
    let progressive = Progressive::parse(jpeg.file);
    match (&progressive, header.is_baseline()) {
        (Some(_), _) if decoder.skip_scans() => {}
        (Some(_), _) => return Ok(None),
        (None, true) => decoder.start()?,
        (None, false) => queue.runtime.stage("host scans", || decoder.read_coefficients())?,
    }
    let Some(grid) = Grid::of(&decoder) else { return Ok(None) };
    let sent = match (&progressive, header.is_baseline()) {
        (Some(file), _) => {
            host::read_progressive(queue, &grid, file)?.map(|it| it.map(Sent::Coefficients))
        }
        (None, true) => {
            let scan = scan::upload(queue, &grid, &jpeg.file[header.bytes..])?;
            scan.map(|it| it.map(Sent::Scan))
        }
        (None, false) => Some(FromJpeg::with_unseen_end(Sent::Coefficients(host::upload(
            queue,
            &grid,
            &mut decoder,
        )?))),
    };
    let Some(FromJpeg { value: sent, fills_file }) = sent else { return Ok(None) };
    Ok(finish(queue, jpeg, &grid, &sent)?.map(|value| FromJpeg { value, fills_file }))
}

/// What has gone to the GPU of a picture.
enum Sent {
    Scan(Unstuffed<Buffer<u8>>),
    Coefficients(Buffer<Block>),
}

/// `None` if a kernel refuses it.
fn finish(
    queue: &Queue<'_>,
    jpeg: &Jpeg<'_>,
    grid: &Grid,
    sent: &Sent,
) -> Result<Option<GpuFrames>> {
    let size = grid.header.size();
    let picture = Picture::new(grid, jpeg)?;
    let mut room = picture.room() + Room::staged::<JpegPicture>(1);
    if let Sent::Scan(Unstuffed { bounds, .. }) = sent {
        room = room
            + scan::room(grid, bounds[grid.intervals()], picture.blocks())
            + Room::staged::<JpegScan>(1);
    }
    let frame = GpuFrames::new(queue, jpeg.orientation.upright(size), Depth::Eight)?;
    let refused = refusals(queue, 1)?;
    let mut arena = Arena::new(queue, room)?;
    let (scan, coefficients) = match sent {
        Sent::Scan(Unstuffed { data, bounds }) => {
            let data = scan::Data { address: data.address(), bounds, pieces: Pieces::Short };
            let tables = &mut huffman::Tables::default();
            let scan =
                data.describe(&mut arena, tables, grid, picture.blocks(), refused.address())?;
            let Some(scan) = scan else { return Ok(None) };
            (Some(scan), scan.first_block())
        }
        Sent::Coefficients(blocks) => (None, blocks.address()),
    };
    let pitch = frame.shape.width;
    let corner = picture.window.top as usize * pitch as usize + picture.window.left as usize;
    let output = Output { frame: frame.address().add(corner), pitch, refused: refused.address() };
    let picture = picture.describe(&mut arena, coefficients, output)?;
    // SAFETY: the frame has the picture's size, and what was sent has all of its blocks.
    unsafe { launch(queue, arena, scan.as_slice(), &[picture])? };
    Ok((queue.collect(refused)?[0] == 0).then_some(frame))
}

/// A word for each of some pictures, which a kernel sets if it refuses that one.
fn refusals(queue: &Queue<'_>, count: usize) -> Result<Inbox<u32>> {
    let mut words = queue.pinned(count)?;
    words.fill(0);
    Ok(words.into())
}

/// Gives the arena's buffer, for later kernels.
///
/// # Safety
/// The scans and the pictures must have been described in this arena. Whatever lies outside it must
/// have the size that they give, and last until the queue has drained.
unsafe fn launch(
    queue: &Queue<'_>,
    mut arena: Arena,
    scans: &[JpegScan],
    pictures: &[JpegPicture],
) -> Result<Buffer<u8>> {
    let staged_scans = arena.stage(scans)?;
    let staged_pictures = arena.stage(pictures)?;
    let buffer = arena.send(queue)?;
    // SAFETY: the caller vouches for the descriptions, and these are their copies.
    unsafe {
        if !scans.is_empty() {
            scan::launch(queue, scans, staged_scans)?;
        }
        pixels::launch(queue, pictures, staged_pictures)?;
    }
    Ok(buffer)
}
