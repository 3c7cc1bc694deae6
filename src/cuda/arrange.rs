//! Launches `kernels/arrange.cu`.

use super::carve::Map;
use super::driver::kernels::arrange::{
    APPLY_SEAMS, APPLY_SEAMS_16, DROP_ALPHA, DROP_ALPHA_16, FLATTEN, FLATTEN_16, FLIP, FLIP_16,
    NARROW, TRANSPOSE, TRANSPOSE_16, UNDERLAY, UNDERLAY_16, WITH_OUTLINE,
};
use super::driver::{Launch, Queue};
use super::{GpuFrames, at_depth, ensure};
use crate::backend::params::{
    ApplySeamsParams, EachPixelParams, FlattenParams, FlipParams, NarrowParams, OutlineParams,
    TransposeParams, UnderlayParams,
};
use crate::pixels::{Color, Depth, Orientation, Rect, Shape};
use crate::runtime::Result;

pub(super) fn flatten(
    queue: &Queue<'_>,
    source: &GpuFrames,
    background: Color,
) -> Result<GpuFrames> {
    let frames = GpuFrames::new(queue, source.shape, source.depth)?;
    let pixels = source.shape.pixels() * source.shape.count;
    let params = FlattenParams {
        source: source.address(),
        frames: frames.address(),
        pixels: pixels as u64,
        background: background.pixel(source.depth),
    };
    let kernel = at_depth(source.depth, [&FLATTEN, &FLATTEN_16]);
    // SAFETY: both sides have that many pixels.
    unsafe { queue.launch(kernel, Launch::flat(pixels), params)? };
    Ok(frames)
}

pub(super) fn underlay(
    queue: &Queue<'_>,
    source: &GpuFrames,
    below: &GpuFrames,
    except: Rect,
) -> Result<GpuFrames> {
    let are_alike = below.shape == source.shape && below.depth == source.depth;
    ensure(are_alike, "frames lie on others of their shape and depth")?;
    let frames = GpuFrames::new(queue, source.shape, source.depth)?;
    let pixels = source.shape.pixels() * source.shape.count;
    let params = UnderlayParams {
        source: source.address(),
        below: below.address(),
        frames: frames.address(),
        pixels: pixels as u64,
        width: source.shape.width,
        height: source.shape.height,
        left: except.left,
        top: except.top,
        right: except.right,
        bottom: except.bottom,
    };
    let kernel = at_depth(source.depth, [&UNDERLAY, &UNDERLAY_16]);
    // SAFETY: all three have that many pixels.
    unsafe { queue.launch(kernel, Launch::flat(pixels), params)? };
    Ok(frames)
}

pub(super) fn drop_alpha(queue: &Queue<'_>, source: &GpuFrames) -> Result<GpuFrames> {
    let kernel = at_depth(source.depth, [&DROP_ALPHA, &DROP_ALPHA_16]);
    let frames = GpuFrames::new(queue, source.shape, source.depth)?;
    let pixels = source.shape.pixels() * source.shape.count;
    let params = EachPixelParams {
        source: source.address(),
        frames: frames.address(),
        pixels: pixels as u64,
    };
    // SAFETY: both sides have that many pixels.
    unsafe { queue.launch(kernel, Launch::flat(pixels), params)? };
    Ok(frames)
}

pub(super) fn with_outline(
    queue: &Queue<'_>,
    sharp: &GpuFrames,
    soft: &GpuFrames,
) -> Result<GpuFrames> {
    let is_sound = sharp.shape == soft.shape && [sharp.depth, soft.depth] == [Depth::Eight; 2];
    ensure(is_sound, "an outline has its frames' shape, and 8 bits a channel")?;
    let frames = GpuFrames::new(queue, sharp.shape, Depth::Eight)?;
    let pixels = sharp.shape.pixels() * sharp.shape.count;
    let params = OutlineParams {
        sharp: sharp.address(),
        soft: soft.address(),
        frames: frames.address(),
        pixels: pixels as u64,
    };
    // SAFETY: all three have that many pixels.
    unsafe { queue.launch(&WITH_OUTLINE, Launch::flat(pixels), params)? };
    Ok(frames)
}

/// `source` has 16 bits a channel.
pub(super) fn narrow(queue: &Queue<'_>, source: &GpuFrames) -> Result<GpuFrames> {
    ensure(source.depth == Depth::Sixteen, "only deep frames are narrowed")?;
    let frames = GpuFrames::new(queue, source.shape, Depth::Eight)?;
    let pixels = source.shape.pixels() * source.shape.count;
    let params = NarrowParams {
        source: source.address().cast(),
        frames: frames.address(),
        pixels: pixels as u64,
    };
    // SAFETY: both sides have that many pixels.
    unsafe { queue.launch(&NARROW, Launch::flat(pixels), params)? };
    Ok(frames)
}

pub(super) fn transpose(queue: &Queue<'_>, source: &GpuFrames) -> Result<GpuFrames> {
    let frames = GpuFrames::new(queue, source.shape.transposed(), source.depth)?;
    let Shape { width, height, count } = source.shape;
    let params =
        TransposeParams { source: source.address(), frames: frames.address(), width, height };
    let kernel = at_depth(source.depth, [&TRANSPOSE, &TRANSPOSE_16]);
    let launch = Launch::of([width.div_ceil(32), height.div_ceil(32), count as u32]);
    // SAFETY: both sides have the shape given, one way round or the other.
    unsafe { queue.launch(kernel, launch, params)? };
    Ok(frames)
}

pub(super) fn flip(queue: &Queue<'_>, source: &GpuFrames, how: Orientation) -> Result<GpuFrames> {
    let frames = GpuFrames::new(queue, source.shape, source.depth)?;
    let params = FlipParams {
        source: source.address(),
        frames: frames.address(),
        width: source.shape.width,
        height: source.shape.height,
        flips_x: how.flips_x.into(),
        flips_y: how.flips_y.into(),
    };
    let kernel = at_depth(source.depth, [&FLIP, &FLIP_16]);
    // SAFETY: both sides have the shape given.
    unsafe { queue.launch(kernel, Launch::tiles(source.shape), params)? };
    Ok(frames)
}

pub(super) fn apply_seams(
    queue: &Queue<'_>,
    source: &GpuFrames,
    map: &Map,
    seams: u32,
    insert: bool,
) -> Result<GpuFrames> {
    let Shape { width, height, count } = source.shape;
    let maps = map.shape.count;
    ensure(map.shape.size() == (width, height), "a seam map has its frames' size")?;
    ensure(maps == count || maps == 1 || count == 1, "each frame has a seam map")?;
    ensure(seams <= map.seams, "a seam map holds the seams that are taken")?;
    let shape = Shape {
        width: if insert { width + seams } else { width - seams },
        height,
        count: count.max(maps),
    };
    let frames = GpuFrames::new(queue, shape, source.depth)?;
    let params = ApplySeamsParams {
        source: source.address(),
        map: map.numbers.address(),
        frames: frames.address(),
        width,
        height,
        seams,
        insert: insert.into(),
        one_map: (maps == 1).into(),
        one_source: (count == 1).into(),
    };
    let kernel = at_depth(source.depth, [&APPLY_SEAMS, &APPLY_SEAMS_16]);
    // SAFETY: the sizes have been checked, and each row of a `Map` holds each of its seams once.
    unsafe { queue.launch(kernel, Launch::tiles(shape.sized(1, height)), params)? };
    Ok(frames)
}
