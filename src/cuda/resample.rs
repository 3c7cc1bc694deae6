//! Launches `kernels/resample.cu`.

use super::Frames;
use super::driver::{Buffer, Lane, Launch, Rows2d, Sampling, Texels, Texture};
use crate::model::{Axis, Edge, Layout, Rect, Resampling, Result, Shape, Span};
use crate::params::{AxisParams, LinearParams, PADDING, ResampleParams, StageParams};

/// Up to this many taps an output pixel, one pass beats writing and reading the first of two.
const ONE_PASS_TAPS: usize = 64;

/// Runs `launch` with the address of a texture for each frame's `rect`, premultiplied.
pub(super) fn with_textures(
    lane: &Lane<'_>,
    frames: &Frames,
    rect: Rect,
    texels: Texels,
    sampling: Sampling,
    launch: impl FnOnce(u64) -> Result<()>,
) -> Result<()> {
    let (shape, width, height) = (frames.shape, rect.width() as usize, rect.height() as usize);
    let pitch = (width * texels.bytes()).next_multiple_of(Texture::ALIGNMENT.1);
    let frame_bytes = (pitch * height).next_multiple_of(Texture::ALIGNMENT.0);
    let staged = lane.buffer(frame_bytes * shape.count)?;
    let params = StageParams {
        source: frames.address(),
        staged: staged.address(),
        frame_bytes: frame_bytes as u64,
        rect,
        width: shape.width,
        height: shape.height,
        row_bytes: pitch as u32,
        as_floats: (texels == Texels::Float).into(),
    };
    // SAFETY: `rect` lies in the frames, and `staged` was sized from it.
    unsafe {
        lane.launch(
            kernel!("resample", "stage"),
            Launch::tiles(shape.sized(rect.width(), rect.height())),
            params,
        )?
    };

    let rows = |frame: usize| Rows2d {
        address: staged.address() + (frame * frame_bytes) as u64,
        pitch,
        width,
        height,
    };
    let textures = (0..shape.count).map(|frame| lane.texture(rows(frame), texels, sampling));
    let textures: Vec<Texture> = textures.collect::<Result<_>>()?;
    let handles =
        lane.upload(&textures.iter().map(|texture| texture.handle).collect::<Vec<_>>())?;
    launch(handles.address())?;
    lane.retire(textures)
}

pub(super) fn resample(lane: &Lane<'_>, frames: &Frames, how: &Resampling) -> Result<Frames> {
    let output = Frames::new(lane, how.output(frames.shape))?;
    match how.linear {
        Some((layout, edge))
            if layout.crop.width() <= Texture::WIDEST
                && layout.crop.height() <= Texture::TALLEST =>
        {
            by_texture(lane, frames, layout, edge, &output)?;
        }
        _ => by_taps(lane, frames, how, &output)?,
    }
    Ok(output)
}

fn by_texture(
    lane: &Lane<'_>,
    frames: &Frames,
    layout: Layout,
    edge: Edge,
    output: &Frames,
) -> Result<()> {
    let positions = |span: Span| {
        lane.upload(&(0..span.size).map(|i| span.texel(i).unwrap_or(PADDING)).collect::<Vec<_>>())
    };
    let (xs, ys, Shape { width, height, .. }) =
        (positions(layout.x)?, positions(layout.y)?, output.shape);
    let sampling = Sampling { border: edge == Edge::Border, linear: true };
    with_textures(lane, frames, layout.crop, Texels::Float, sampling, |textures| {
        let params = LinearParams {
            textures,
            xs: xs.address(),
            ys: ys.address(),
            frames: output.address(),
            width,
            height,
        };
        // SAFETY: there is a texture for each frame, and a position for each column and row.
        unsafe {
            lane.launch(kernel!("resample", "resample_linear"), Launch::tiles(output.shape), params)
        }
    })
}

fn by_taps(lane: &Lane<'_>, frames: &Frames, how: &Resampling, output: &Frames) -> Result<()> {
    let (x, y) = (&how.x, &how.y);
    let tables = lane.upload(
        &[&x.first, bytemuck::cast_slice(&x.weights), &y.first, bytemuck::cast_slice(&y.weights)]
            .concat(),
    )?;
    let describe = |axis: &Axis, words: usize| AxisParams {
        first: tables.address() + 4 * words as u64,
        weights: tables.address() + 4 * (words + axis.first.len()) as u64,
        taps: axis.taps as u32,
        size: axis.first.len() as u32,
    };
    let between = frames.shape.sized(frames.shape.width, output.shape.height);
    let two_passes = x.taps * y.taps > ONE_PASS_TAPS && between.height <= frames.shape.height;
    let columns = two_passes.then(|| lane.buffer(4 * between.bytes())).transpose()?;
    let params = ResampleParams {
        source: frames.address(),
        columns: columns.as_ref().map_or(0, Buffer::address),
        frames: output.address(),
        x: describe(x, 0),
        y: describe(y, x.first.len() + x.weights.len()),
        width: frames.shape.width,
        height: frames.shape.height,
    };
    // SAFETY: an axis's taps stay inside the source, and `columns` holds a float4 for each thread.
    unsafe {
        if two_passes {
            lane.launch(kernel!("resample", "resample_columns"), Launch::tiles(between), params)?;
        }
        lane.launch(kernel!("resample", "resample"), Launch::tiles(output.shape), params)
    }
}
