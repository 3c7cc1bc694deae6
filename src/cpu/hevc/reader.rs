//! Takes a picture's coding tree blocks in order, through its slices, tiles and rows.
//! Sections 6.4.1, 7.3.8.1 and 9.3.1.

use super::cabac::{Cabac, Contexts};
use super::canvas::{Canvas, Ctb};
use super::coefficients::Weights;
use super::transform::Residuals;
use super::tree::Quantisers;
use crate::backend::hevc::{CUT_OFF, CodedPicture, Fault, Parsed, Sequence, Settings, Slice};

pub const BAD_CODE: Fault = Fault::Damaged("it has a bad code");
const WRONG_END: Fault = Fault::Damaged("a slice does not end where it should");

/// What passes from one slice to the next.
pub struct Carried {
    pub contexts: Contexts,
    /// With wavefronts, each row starts with the contexts that the row above had after two blocks.
    row_contexts: Contexts,
    /// The number of the last independent slice.
    slice: u32,
    pub quantisers: Quantisers,
    pub weights: Option<Weights>,
    pub residuals: Residuals,
}

/// Reads one slice.
pub struct Reader<'a> {
    pub sequence: &'a Sequence,
    pub settings: &'a Settings,
    pub slice: &'a Slice<'a>,
    pub canvas: &'a mut Canvas,
    pub carried: &'a mut Carried,
    pub cabac: Cabac<'a>,
    /// Whether the coding tree blocks round the current one may be used. It has rows from the one
    /// above to the one below, and columns from left to right.
    neighbours: [[bool; 3]; 3],
    /// Reading goes on to the end of the coding tree block, with harmless values.
    pub fault: Option<Fault>,
}

/// The column and row of each coding tree block, tile by tile.
fn coding_order(settings: &Settings) -> impl Iterator<Item = [u32; 2]> {
    let [columns, rows] = &settings.tile_edges;
    let tiles = rows.windows(2).flat_map(|rows| columns.windows(2).map(move |it| (it, rows)));
    tiles.flat_map(|(columns, rows)| {
        (rows[0]..rows[1]).flat_map(|y| (columns[0]..columns[1]).map(move |x| [x, y]))
    })
}

fn unescape(escaped: &[u8], data: &mut Vec<u8>) {
    data.clear();
    let mut from = 0;
    for at in memchr::memmem::find_iter(escaped, &[0, 0, 3]) {
        data.extend_from_slice(&escaped[from..at + 2]);
        from = at + 3;
    }
    data.extend_from_slice(&escaped[from..]);
}

pub fn read_slices(
    picture: &CodedPicture<'_>,
    canvas: &mut Canvas,
    should_stop: &dyn Fn() -> bool,
) -> Parsed<()> {
    let CodedPicture { sequence, settings, slices } = picture;
    let mut carried = Carried {
        contexts: Contexts::new(0),
        row_contexts: Contexts::new(0),
        slice: 0,
        quantisers: Quantisers::default(),
        weights: picture.scaling_lists().map(Weights::new),
        residuals: Residuals::new(),
    };
    let mut order = coding_order(settings).peekable();
    let mut data = Vec::new();
    for (number, slice) in (0..).zip(slices) {
        if order.peek() != Some(&slice.start) {
            return Err(WRONG_END);
        }
        if !slice.is_dependent {
            carried.slice = number;
        }
        carried.quantisers.chroma_offsets = [0; 2];
        unescape(slice.data, &mut data);
        let mut reader = Reader {
            sequence,
            settings,
            slice,
            canvas,
            carried: &mut carried,
            cabac: Cabac::new(&data).ok_or(BAD_CODE)?,
            neighbours: Default::default(),
            fault: None,
        };
        reader.read(&mut order, should_stop)?;
    }
    order.next().map_or(Ok(()), |_| Err(WRONG_END))
}

/// For each number below 16, its bits with a zero between each two.
const SPREAD: [u8; 16] = [0, 1, 4, 5, 16, 17, 20, 21, 64, 65, 68, 69, 80, 81, 84, 85];

impl Reader<'_> {
    fn read(
        &mut self,
        order: impl Iterator<Item = [u32; 2]>,
        should_stop: &dyn Fn() -> bool,
    ) -> Parsed<()> {
        for ctb in order {
            let tile = self.settings.tile_of(ctb);
            let [column, row] =
                [0, 1].map(|axis| ctb[axis] - self.settings.tile_edges[axis][tile[axis]]);
            let [x, y] = ctb.map(|place| (place << self.sequence.log2_ctb) as usize);
            self.enter(x, y, tile);
            let is_first = ctb == self.slice.start;
            let begins_code = column == 0 && (row == 0 || self.settings.has_wavefronts);
            if begins_code && !is_first {
                if !self.cabac.ends() {
                    return Err(WRONG_END);
                }
                self.cabac = Cabac::new(self.cabac.rest()).ok_or(BAD_CODE)?;
            }
            if begins_code || is_first && !self.slice.is_dependent {
                self.restart_contexts();
            }

            self.read_offsets(x, y);
            self.read_quadtree(x, y, self.sequence.log2_ctb);
            if column == 1 {
                self.carried.row_contexts = self.carried.contexts.clone();
            }
            let ends = self.cabac.ends();
            if self.cabac.has_run_out() || should_stop() {
                return Err(CUT_OFF);
            }
            self.fault.map_or(Ok(()), Err)?;
            if ends {
                return Ok(());
            }
        }
        Err(WRONG_END)
    }

    fn enter(&mut self, x: usize, y: usize, tile: [usize; 2]) {
        let slice = Some(self.carried.slice);
        let side = 1 << self.sequence.log2_ctb;
        let ctbs = &mut self.canvas.ctbs;
        *ctbs.at_mut(x, y) = Ctb { slice, tile, ..Ctb::default() };
        let is_usable = |x: Option<usize>, y: Option<usize>| match (x, y) {
            (Some(x), Some(y)) if x < self.sequence.width as usize => {
                ctbs.at(x, y).slice == slice && ctbs.at(x, y).tile == tile
            }
            _ => false,
        };
        let columns = [x.checked_sub(side), Some(x), Some(x + side)];
        self.neighbours[0] = columns.map(|x| is_usable(x, y.checked_sub(side)));
        self.neighbours[1][0] = is_usable(columns[0], Some(y));
    }

    fn restart_contexts(&mut self) {
        let has_upper_right = self.neighbours[0][2];
        self.carried.contexts = match self.settings.has_wavefronts && has_upper_right {
            true => self.carried.row_contexts.clone(),
            false => Contexts::new(self.slice.qp),
        };
        self.carried.quantisers.restart(self.slice);
    }

    /// Whether the pixel that lies `across` and `down` from another has been decoded, and may be
    /// used for the block that begins at that other.
    #[inline(always)]
    pub fn is_available(&self, x: usize, y: usize, across: isize, down: isize) -> bool {
        let other_x = x.wrapping_add_signed(across);
        let other_y = y.wrapping_add_signed(down);
        if other_x >= self.sequence.width as usize || other_y >= self.sequence.height as usize {
            return false;
        }
        let log2_ctb = self.sequence.log2_ctb;
        let column = (other_x >> log2_ctb) + 1 - (x >> log2_ctb);
        let row = (other_y >> log2_ctb) + 1 - (y >> log2_ctb);
        let z_order = |x: usize, y: usize| SPREAD[x / 4 % 16] | SPREAD[y / 4 % 16] << 1;
        match (column, row) {
            (1, 1) => z_order(other_x, other_y) < z_order(x, y),
            _ => self.neighbours[row][column],
        }
    }

    #[inline(always)]
    pub fn bin(&mut self, context: usize) -> bool {
        self.cabac.bin(&mut self.carried.contexts, context)
    }
}
