//! Launches `kernels/palettise.cu`.

use super::driver::kernels::palettise::MAP_TO_PALETTE;
use super::driver::{Buffer, Launch, Queue};
use super::{Canvas, GpuFrames, ensure};
use crate::backend::params::{Address, MapFrame, MapParams, PALETTE_COLOURS, Tolerance};
use crate::backend::{Cells, Mapping, distinct};
use crate::runtime::Result;

type Palette = [u32; PALETTE_COLOURS as usize];

/// A palette, filled up with its first colour.
pub(super) fn padded(palette: &[u32]) -> Result<Palette> {
    ensure(palette.len() <= PALETTE_COLOURS as usize, "a palette has 256 colours at most")?;
    let mut padded = [palette.first().copied().unwrap_or(0); _];
    padded[..palette.len()].copy_from_slice(palette);
    Ok(padded)
}

/// Some frames' palettes on the device, each once.
pub(super) struct Palettes {
    table: Buffer<Palette>,
    numbers: Vec<usize>,
}

impl Palettes {
    pub fn upload<'a>(queue: &Queue<'_>, each: impl Iterator<Item = &'a [u32]>) -> Result<Self> {
        let (palettes, numbers) = distinct(each);
        let palettes: Vec<Palette> = palettes.into_iter().map(padded).collect::<Result<_>>()?;
        Ok(Self { table: queue.upload(&palettes)?, numbers })
    }

    pub fn of_frame(&self, frame: usize) -> Address<u32> {
        self.table.address().add(self.numbers[frame]).cast()
    }
}

pub(super) fn map_to_palette(
    queue: &Queue<'_>,
    screen: &mut Canvas,
    mappings: &[Mapping<GpuFrames>],
    tolerance: Tolerance,
) -> Result<Vec<Cells<Buffer<u16>>>> {
    let size = mappings[0].drawing.frame.shape.times(1);
    let colours = mappings.iter().map(|mapping| &mapping.palette[..]);
    let stand_ins = mappings.iter().map(|it| &it.stand_ins.as_ref().unwrap_or(&it.palette)[..]);
    let palettes = Palettes::upload(queue, colours.chain(stand_ins))?;
    let rects = || mappings.iter().map(|mapping| mapping.drawing.rect);
    let cells = Cells::of_each(queue.buffer(rects().map(|rect| rect.area()).sum())?, rects());
    let describe = |(frame, mapping): (usize, &Mapping<GpuFrames>)| {
        Ok(MapFrame {
            palette: palettes.of_frame(frame),
            stand_ins: match mapping.stand_ins {
                Some(_) => palettes.of_frame(mappings.len() + frame),
                None => Address::NULL,
            },
            cells: cells[frame].area().cells,
            region: mapping.drawing.region(size)?,
            colours: mapping.palette.len() as u32,
            can_keep: mapping.can_keep.into(),
            dither: mapping.dither.into(),
            slack: mapping.slack,
            restores: mapping.restores.into(),
            unused: 0,
        })
    };
    let plans: Vec<MapFrame> = mappings.iter().enumerate().map(describe).collect::<Result<_>>()?;
    let plans = queue.upload(&plans)?;
    let params = MapParams {
        plans: plans.address(),
        shown: screen.address(size)?,
        width: size.width,
        height: size.height,
        count: mappings.len() as u32,
        fresh: screen.take_fresh().into(),
        tolerance,
    };
    // SAFETY: each frame has a plan, whose cells cover its rectangle.
    unsafe { queue.launch(&MAP_TO_PALETTE, Launch::tiles(size), params)? };
    Ok(cells)
}
