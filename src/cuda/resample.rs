//! Launches `kernels/resample.cu`.

use super::driver::kernels::resample::{
    FILL_TEXELS, RESAMPLE, RESAMPLE_16, RESAMPLE_COLUMNS, RESAMPLE_COLUMNS_16, RESAMPLE_LINEAR,
    RESAMPLE_SEVERAL,
};
use super::driver::{Launch, Queue, Rows2d, Sampling, Texels, Texture};
use super::{GpuFrames, at_depth, ensure};
use crate::backend::params::{
    self, Address, AxisParams, LinearParams, PADDING, RESAMPLED_TOGETHER, ResampleParams,
    TexelsParams,
};
use crate::pixels::{Axis, Depth, Edge, Layout, Rect, Resampling, Shape, Span};
use crate::runtime::{Error, ErrorKind, Result};

/// Up to this many taps an output pixel, one pass beats writing and reading the first of two.
const ONE_PASS_TAPS: usize = 64;

/// Runs `launch` with the address of a texture for each frame's `rect`, premultiplied.
pub(super) fn with_textures(
    queue: &Queue<'_>,
    frames: &GpuFrames,
    rect: Rect,
    texels: Texels,
    sampling: Sampling,
    launch: impl FnOnce(Address<params::Texture>) -> Result<()>,
) -> Result<()> {
    let shape = frames.shape;
    ensure(rect.intersection(shape.rect()) == rect, "a texture lies inside its frame")?;
    let width = rect.width() as usize;
    let height = rect.height() as usize;
    let context = queue.context();
    let pitch = Texture::pitch(context, rect.width(), rect.height(), texels).ok_or_else(|| {
        Error::new(ErrorKind::Device, format!("the GPU has no texture of {width}x{height}"))
    })?;
    let frame_bytes = (pitch * height).next_multiple_of(context.abilities.texture_alignment);
    let memory = queue.buffer(frame_bytes * shape.count)?;
    let params = TexelsParams {
        source: frames.address(),
        texels: memory.address(),
        frame_bytes: frame_bytes as u64,
        rect,
        width: shape.width,
        height: shape.height,
        row_bytes: pitch as u32,
        as_floats: (texels == Texels::Float).into(),
    };
    // SAFETY: `rect` lies in the frames, and `memory` was sized from it.
    unsafe {
        queue.launch(
            &FILL_TEXELS,
            Launch::tiles(shape.sized(rect.width(), rect.height())),
            params,
        )?
    };

    let rows = |frame: usize| Rows2d {
        address: memory.address().add(frame * frame_bytes).raw(),
        pitch,
        width,
        height,
    };
    let textures = (0..shape.count).map(|frame| queue.texture(rows(frame), texels, sampling));
    let textures: Vec<Texture> = textures.collect::<Result<_>>()?;
    let handles =
        queue.upload(&textures.iter().map(|texture| texture.handle).collect::<Vec<_>>())?;
    launch(handles.address())?;
    queue.retire(textures)
}

/// If `exact`, the result is the CPU backend's, bit for bit.
pub(super) fn resample(
    queue: &Queue<'_>,
    frames: &GpuFrames,
    how: &Resampling,
    exact: bool,
) -> Result<GpuFrames> {
    let output = GpuFrames::new(queue, how.output(frames.shape), frames.depth)?;
    let fits = |crop: Rect| {
        Texture::pitch(queue.context(), crop.width(), crop.height(), Texels::Float).is_some()
    };
    match how.linear {
        Some((layout, edge)) if !exact && frames.depth == Depth::Eight && fits(layout.crop) => {
            by_texture(queue, frames, layout, edge, &output)?;
        }
        _ => by_taps(queue, frames, how, &output)?,
    }
    Ok(output)
}

fn by_texture(
    queue: &Queue<'_>,
    frames: &GpuFrames,
    layout: Layout,
    edge: Edge,
    output: &GpuFrames,
) -> Result<()> {
    let positions = |span: Span| {
        queue.upload(&(0..span.size).map(|i| span.texel(i).unwrap_or(PADDING)).collect::<Vec<_>>())
    };
    let xs = positions(layout.x)?;
    let ys = positions(layout.y)?;
    let Shape { width, height, .. } = output.shape;
    let sampling = Sampling { border: edge == Edge::Border, linear: true };
    with_textures(queue, frames, layout.crop, Texels::Float, sampling, |textures| {
        let params = LinearParams {
            textures,
            xs: xs.address(),
            ys: ys.address(),
            frames: output.address(),
            width,
            height,
        };
        // SAFETY: there is a texture for each frame, and a position for each column and row.
        unsafe { queue.launch(&RESAMPLE_LINEAR, Launch::tiles(output.shape), params) }
    })
}

fn by_taps(
    queue: &Queue<'_>,
    frames: &GpuFrames,
    how: &Resampling,
    output: &GpuFrames,
) -> Result<()> {
    let (x, y) = (&how.x, &how.y);
    let inside = |axis: &Axis, side: u32| {
        axis.first.iter().all(|&first| first as usize + axis.taps <= side as usize)
    };
    let Shape { width, height, count } = frames.shape;
    ensure(inside(x, width) && inside(y, height), "a filter's taps lie inside the frame")?;
    let tables = queue.upload(
        &[&x.first, bytemuck::cast_slice(&x.weights), &y.first, bytemuck::cast_slice(&y.weights)]
            .concat(),
    )?;
    let describe = |axis: &Axis, words: usize| AxisParams {
        first: tables.address().add(words),
        weights: tables.address().add(words + axis.first.len()).cast(),
        taps: axis.taps as u32,
        size: axis.first.len() as u32,
    };
    let between = frames.shape.sized(width, output.shape.height);
    let two_passes = x.taps * y.taps > ONE_PASS_TAPS && between.height <= height;
    let columns =
        two_passes.then(|| queue.buffer(4 * between.pixels() * between.count)).transpose()?;
    let params = ResampleParams {
        source: frames.address(),
        columns: columns.as_ref().map_or(Address::NULL, |columns| columns.address()),
        frames: output.address(),
        x: describe(x, 0),
        y: describe(y, x.first.len() + x.weights.len()),
        width,
        height,
        count: count as u32,
        unused: 0,
    };
    let down = at_depth(frames.depth, [&RESAMPLE_COLUMNS, &RESAMPLE_COLUMNS_16]);
    let together = RESAMPLED_TOGETHER as usize;
    let (across, layers) = match frames.depth {
        Depth::Eight if !two_passes && count >= together => {
            (&RESAMPLE_SEVERAL, count.div_ceil(together))
        }
        depth => (at_depth(depth, [&RESAMPLE, &RESAMPLE_16]), count),
    };
    // SAFETY: an axis's taps stay inside the source, and `columns` holds a float4 for each thread.
    unsafe {
        if two_passes {
            queue.launch(down, Launch::tiles(between), params)?;
        }
        queue.launch(across, Launch::tiles(output.shape.times(layers)), params)
    }
}
