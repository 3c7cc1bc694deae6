//! Launches `kernels/arrange.cu`.

use super::Frames;
use super::carve::Map;
use super::driver::{Lane, Launch};
use crate::model::{Result, Shape};
use crate::params::{ApplySeamsParams, FlattenParams, TransposeParams};

pub(super) fn flatten(lane: &Lane<'_>, source: &Frames, background: u32) -> Result<Frames> {
    let (frames, pixels) = (Frames::new(lane, source.shape)?, source.shape.bytes() / 4);
    let params = FlattenParams {
        source: source.address(),
        frames: frames.address(),
        pixels: pixels as u64,
        background,
        unused: 0,
    };
    // SAFETY: both sides have that many pixels.
    unsafe { lane.launch(kernel!("arrange", "flatten"), Launch::flat(pixels), params)? };
    Ok(frames)
}

pub(super) fn transpose(lane: &Lane<'_>, source: &Frames) -> Result<Frames> {
    let (frames, Shape { width, height, count }) =
        (Frames::new(lane, source.shape.transposed())?, source.shape);
    let params =
        TransposeParams { source: source.address(), frames: frames.address(), width, height };
    let launch = Launch::of([width.div_ceil(32), height.div_ceil(32), count as u32]);
    // SAFETY: both sides have the shape given, one way round or the other.
    unsafe { lane.launch(kernel!("arrange", "transpose"), launch, params)? };
    Ok(frames)
}

pub(super) fn apply_seams(
    lane: &Lane<'_>,
    source: &Frames,
    map: &Map,
    seams: u32,
    insert: bool,
) -> Result<Frames> {
    let Shape { width, height, count } = source.shape;
    let shape = Shape {
        width: if insert { width + seams } else { width - seams },
        height,
        count: count.max(map.shape.count),
    };
    let frames = Frames::new(lane, shape)?;
    let params = ApplySeamsParams {
        source: source.address(),
        map: map.numbers.address(),
        frames: frames.address(),
        width,
        height,
        seams,
        insert: insert.into(),
        one_map: (map.shape.count == 1).into(),
        one_source: (count == 1).into(),
    };
    // SAFETY: the map has the source's size, and each of its rows has each seam once: it comes
    // from `find_seams`, or was checked by `SeamMap`.
    unsafe {
        lane.launch(
            kernel!("arrange", "apply_seams"),
            Launch::tiles(shape.sized(1, height)),
            params,
        )?
    };
    Ok(frames)
}
