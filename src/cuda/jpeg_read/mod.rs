//! Decodes a JPEG, as far as it can on the GPU.
//!
//! The kernels take only what is flawless and ordinary. Any other file goes to the CPU backend's
//! decoder, so its pixels and its warning are the same on both backends.

mod host;
mod huffman;
mod pixels;
mod scan;
mod unstuff;

use super::GpuFrames;
use super::driver::{Inbox, Queue};
use crate::backend::{FromJpeg, Jpeg};
use crate::cpu::libjpeg::{Colours, Component, Decoder, Header};
use crate::cpu::progressive::Progressive;
use crate::pixels::Rows;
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
    let Some(coding) = decoder.coding().filter(|_| decoder.damage().is_none()) else {
        return Ok(None);
    };
    let Some(grid) = Grid::new(header, &coding.components[..header.components()]) else {
        return Ok(None);
    };

    let mut refused = queue.pinned(1)?;
    refused[0] = 0;
    let refused = Inbox::from(refused);
    let coefficients = match (&progressive, header.is_baseline()) {
        (Some(file), _) => host::read_progressive(queue, &grid, file)?,
        (None, true) => {
            let data = &jpeg.file[header.bytes..];
            scan::decode(queue, &grid, coding.restart_interval, data, &refused)?
        }
        (None, false) => Some(FromJpeg::with_unseen_end(host::upload(queue, &grid, &mut decoder)?)),
    };
    let Some(FromJpeg { value: coefficients, fills_file }) = coefficients else { return Ok(None) };
    let is_zigzag = progressive.is_some() || header.is_baseline();
    let frame = pixels::make(queue, &grid, &coefficients, is_zigzag, jpeg, &refused)?;
    Ok((queue.collect(refused)?[0] == 0).then_some(FromJpeg { value: frame, fills_file }))
}

/// How a picture's blocks lie in its MCUs.
struct Grid<'a> {
    header: Header,
    components: &'a [Component],
    /// For each component, the pixels across and down to one of its samples.
    stretches: Vec<(u32, u32)>,
    /// The component of each block of an MCU.
    slots: Vec<u32>,
    mcus_across: u32,
    mcus_down: u32,
}

impl<'a> Grid<'a> {
    /// `None` if a sample stands for no whole number of pixels.
    fn new(header: Header, components: &'a [Component]) -> Option<Self> {
        let pixel_side = components.iter().map(|component| component.side).min()?;
        let mcu_width = components.iter().map(|component| component.across).max()? * pixel_side;
        let mcu_height = components.iter().map(|component| component.down).max()? * pixel_side;
        let whole =
            |pixels: u32, samples: u32| pixels.is_multiple_of(samples).then(|| pixels / samples);
        let stretch = |&Component { across, down, side, .. }: &Component| {
            whole(mcu_width, across * side).zip(whole(mcu_height, down * side))
        };
        let slots = (0..).zip(components).flat_map(|(number, component)| {
            std::iter::repeat_n(number, (component.across * component.down) as usize)
        });
        Some(Self {
            header,
            components,
            stretches: components.iter().map(stretch).collect::<Option<_>>()?,
            slots: slots.collect(),
            mcus_across: header.size().width.div_ceil(mcu_width),
            mcus_down: header.size().height.div_ceil(mcu_height),
        })
    }

    fn mcus(&self) -> u32 {
        self.mcus_across * self.mcus_down
    }

    fn blocks(&self) -> usize {
        self.mcus() as usize * self.slots.len()
    }

    /// The place of a component's first block in an MCU.
    fn first_slot(&self, component: usize) -> usize {
        self.slots.partition_point(|&earlier| (earlier as usize) < component)
    }
}
