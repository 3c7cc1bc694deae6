//! Finding seams and taking them, and what steers them.

use super::Transfer;
use super::params::{BAND, Cell, MAX_PER_PASS, UNREACHABLE, WEIGHT_BYSTANDER, WEIGHT_UNIT};
use crate::options::{Energy, Method};
use crate::pixels::{Picture, Shape};
use crate::runtime::{Error, ErrorKind, Result};

pub(crate) struct SeamSearch<'a, F> {
    pub seams: u32,
    pub method: Method,
    pub energy: Energy,
    /// One for all frames or one for each: see `LoadParams`.
    pub guide: Option<&'a F>,
    /// For each frame, a cost for each column: see `LoadParams`.
    pub column_costs: Option<&'a [u16]>,
    pub anchor: Option<u32>,
    /// What a step aside costs, besides its energy: up to `DEAREST_TURN`.
    pub turn: u32,
    /// The most seams that one search may give, as the options have it.
    pub seams_per_pass: u32,
}

impl<F> SeamSearch<'_, F> {
    /// The most that it does give. A picture of one band has no middle joint to choose seams by.
    pub fn per_pass(&self, height: u32) -> u32 {
        if height > BAND { self.seams_per_pass.clamp(1, MAX_PER_PASS) } else { 1 }
    }

    /// The most by which a pass's seams may differ in cost. While an object is removed, none may
    /// take a whole pixel less of it than the best does.
    pub fn max_excess(&self) -> u32 {
        if self.anchor.is_some() { WEIGHT_BYSTANDER * WEIGHT_UNIT - 1 } else { UNREACHABLE }
    }

    pub fn is_guided(&self) -> bool {
        self.guide.is_some() || self.column_costs.is_some()
    }
}

/// A seam map whose every row holds each number from 1 to `seams`, and no number twice. Taking seams
/// by any other could write outside a row.
pub(crate) struct CheckedMap {
    numbers: Picture<u16>,
    seams: u32,
}

/// What is wrong with a row of a seam map.
pub(crate) enum MapFault {
    Lacks,
    Repeats { row: usize, number: u16 },
}

impl CheckedMap {
    pub fn new(numbers: Picture<u16>, seams: u32) -> Result<Self, MapFault> {
        let rows = || numbers.pixels.chunks(numbers.shape.width as usize).enumerate();
        let held = |line: &[u16]| line.iter().filter(|&&n| (1..=seams).contains(&n.into())).count();
        // A map for the other axis repeats numbers too, but is better told that it lacks them.
        if rows().any(|(_, line)| held(line) < seams as usize) {
            return Err(MapFault::Lacks);
        }
        let mut last_rows = vec![usize::MAX; 1 << 16];
        for (row, line) in rows() {
            for &number in line.iter().filter(|&&number| number != 0) {
                if std::mem::replace(&mut last_rows[usize::from(number)], row) == row {
                    return Err(MapFault::Repeats { row, number });
                }
            }
        }
        Ok(Self { numbers, seams })
    }

    pub fn numbers(&self) -> &Picture<u16> {
        &self.numbers
    }

    pub fn seams(&self) -> u32 {
        self.seams
    }
}

/// An animation in two pictures.
pub(crate) struct Summary<F> {
    pub mean: F,
    /// In red, how much each pixel changes.
    pub motion: F,
}

/// Frames have 8 bits a channel here, but for those given to `apply_seams`.
pub(crate) trait Seams: Transfer {
    /// For each pixel of each frame, the number of the seam that takes it, or 0.
    type Map;
    /// What is known of each pixel over the frames so far.
    type History;

    /// Also says whether any seam had to cross barred pixels.
    fn find_seams(
        &self,
        frames: &Self::Frames,
        search: &SeamSearch<'_, Self::Frames>,
    ) -> Result<(Self::Map, bool)>;
    /// Drops or doubles the first `seams` seams. One frame or one map may serve many.
    fn apply_seams(
        &self,
        frames: &Self::Frames,
        map: &Self::Map,
        seams: u32,
        insert: bool,
    ) -> Result<Self::Frames>;
    fn upload_map(&self, map: &CheckedMap) -> Result<Self::Map>;
    /// The first frame's map.
    fn download_map(&self, map: &Self::Map) -> Result<Picture<u16>>;

    fn new_history(&self, size: Shape) -> Result<Self::History>;
    fn add_to_history(&self, history: &mut Self::History, frames: &Self::Frames) -> Result<()>;
    /// The history holds at least one frame.
    fn summarise(&self, history: Self::History) -> Result<Summary<Self::Frames>>;
    /// The cells of one frame, row by row. Its sides are multiples of `CELL_SIDE`.
    fn measure(&self, thumbnail: &Self::Frames) -> Result<Vec<Cell>>;
}

/// The error for a picture whose cheapest seam overflows the search's 25 bits.
pub(crate) fn seam_too_costly() -> Error {
    let message = "the picture is too long and busy to carve; scale it down first";
    Error::new(ErrorKind::Limit, message)
}
