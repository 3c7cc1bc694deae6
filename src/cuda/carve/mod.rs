//! Launches `kernels/carve_*.cu`.

mod division;

use division::{Strips, WARPS};

use super::driver::{Buffer, Launch, Queue, Sampling, Texels, kernels};
use super::resample::with_textures;
use super::{Cuda, GpuFrames, ensure};
use crate::backend::params::{
    Address, BAND, CarveParams, LONGEST_CARVED_SIDE, LoadParams, MARGIN, NONE, NumberSeamsParams,
    Planes, TeamState, WINDOW_OWNS,
};
use crate::backend::{SeamSearch, seam_too_costly};
use crate::model::{Energy, Method, Result, Shape};

/// A block visits the mailbox about once in this many pixels searched: every millisecond or so.
const POLL_PIXELS: usize = 2_000_000;
/// Up to this many bands, NCSC merges them all in one round.
const ONE_ROUND_BANDS: u32 = 16;

/// Each row holds each number from 1 to `seams` exactly once.
pub(crate) struct Map {
    pub(super) numbers: Buffer<u16>,
    pub(super) shape: Shape,
    pub(super) seams: u32,
}

/// The working copies of some pictures: see [`Planes`].
struct Loaded {
    /// The size of each plane, padding included.
    padded: Shape,
    pixels: Buffer<u32>,
    energy: Option<Buffer<u16>>,
    weights: Option<Buffer<u8>>,
}

/// The rigid kernels are guided ones too.
fn has_weights(search: &SeamSearch<'_, GpuFrames>) -> bool {
    search.is_guided() || search.turn > 0
}

impl Loaded {
    fn new(
        queue: &Queue<'_>,
        frames: &GpuFrames,
        search: &SeamSearch<'_, GpuFrames>,
    ) -> Result<Self> {
        let Shape { width, height, count } = frames.shape;
        let suits =
            |guide: &GpuFrames| [frames.shape, frames.shape.times(1)].contains(&guide.shape);
        ensure(search.guide.is_none_or(suits), "a guide has its frames' shape")?;
        let is_whole = |costs: &[u16]| costs.len() == count * width as usize;
        ensure(search.column_costs.is_none_or(is_whole), "each column has a cost")?;
        let column_costs = search.column_costs.map(|costs| queue.upload(costs)).transpose()?;
        let padded = Shape {
            width: (width + 2 * MARGIN).next_multiple_of(32),
            height: height.next_multiple_of(BAND) + 1,
            count,
        };
        let cells = padded.pixels() * count;
        let loaded = Self {
            padded,
            pixels: queue.buffer(cells)?,
            energy: (search.energy == Energy::Backward).then(|| queue.buffer(cells)).transpose()?,
            weights: has_weights(search).then(|| queue.buffer(cells)).transpose()?,
        };
        let load = |textures| {
            let params = LoadParams {
                textures,
                guide: search.guide.map_or(Address::NULL, GpuFrames::address),
                column_costs: column_costs.as_ref().map_or(Address::NULL, Buffer::address),
                planes: loaded.planes(),
                width,
                height,
                guide_shared: search.guide.is_some_and(|guide| guide.shape.count == 1).into(),
                anchor: search.anchor.unwrap_or(NONE),
            };
            // SAFETY: the grid covers the planes, and a guide and the costs have the frames' size.
            unsafe { queue.launch(&kernels::carve_load::CARVE_LOAD, Launch::tiles(padded), params) }
        };
        with_textures(
            queue,
            frames,
            frames.shape.rect(),
            Texels::Packed,
            Sampling::default(),
            load,
        )?;
        Ok(loaded)
    }

    fn planes(&self) -> Planes {
        Planes {
            pixels: self.pixels.address(),
            energy: self.energy.as_ref().map_or(Address::NULL, Buffer::address),
            weights: self.weights.as_ref().map_or(Address::NULL, Buffer::address),
            pitch: self.padded.width,
            rows: self.padded.height,
        }
    }
}

pub(super) fn find_seams(
    cuda: &Cuda<'_>,
    frames: &GpuFrames,
    search: &SeamSearch<'_, GpuFrames>,
) -> Result<(Map, bool)> {
    let queue = &cuda.queue;
    let shape = frames.shape;
    let seams = search.seams;
    let ncsc = search.method == Method::Ncsc;
    let abilities = &queue.context().abilities;
    ensure((1..=shape.width).contains(&seams), "a picture has room for its seams")?;
    ensure(shape.width.max(shape.height) <= LONGEST_CARVED_SIDE, "a carve's sides fit in 16 bits")?;
    let loaded = Loaded::new(queue, frames, search)?;
    let planes = loaded.planes();
    let pictures = shape.count as u32;
    let bands = planes.rows / BAND;
    let radix = if bands <= ONE_ROUND_BANDS { bands } else { (bands - 1).isqrt() + 1 };
    let groups = bands.div_ceil(radix);

    let table = |rows: u32| shape.count * rows as usize * planes.pitch as usize;
    let ncsc_table = |rows: u32| if ncsc { table(rows) } else { 0 };
    let above = queue.buffer(table(bands))?;
    let moves = queue.buffer(table(bands))?;
    let costs = queue.zeroed(table(bands + 1))?;
    let hops = queue.buffer(ncsc_table(bands))?;
    let band_trail = queue.buffer(ncsc_table(bands))?;
    let leaps = queue.buffer(ncsc_table(groups))?;
    let group_trail = queue.buffer(ncsc_table(groups))?;
    let teams = queue.zeroed::<TeamState>(shape.count)?;
    let rows = shape.count * shape.height as usize;
    let columns = queue.buffer(rows * seams as usize)?;
    let numbers = queue.zeroed(rows * shape.width as usize)?;

    // A block for each band to cut, and enough for the search.
    let windows = shape.width.div_ceil(WINDOW_OWNS);
    let useful = bands.max(if ncsc { bands * windows / (WARPS / 2) } else { 2 * windows });
    // Blocks can wait for each other only if the device keeps them all resident.
    let useful = if abilities.cooperative_launch { useful } else { 1 };
    let share = cuda.gpu.multiprocessors.take(useful.saturating_mul(pictures), &queue.watch)?;
    let team = (share.count / pictures).max(1);
    let strips = Strips::choose(shape.width, bands.div_ceil(2), team);
    let params = CarveParams {
        planes,
        teams: teams.address(),
        mailbox: queue.mailbox(pictures.into()),
        columns: columns.address(),
        above: above.address(),
        moves: moves.address(),
        costs: costs.address(),
        hops: hops.address(),
        band_trail: band_trail.address(),
        leaps: leaps.address(),
        group_trail: group_trail.address(),
        width: shape.width,
        height: shape.height,
        seams,
        first_seam: 0,
        end_seam: seams,
        ncsc: ncsc.into(),
        team,
        strip_warps: strips.warps,
        strip_owns: strips.owns,
        strip_halo: strips.halo,
        stage_bands: strips.stage_bands,
        stages: bands.div_ceil(2).div_ceil(strips.stage_bands),
        radix,
        poll_mask: (POLL_PIXELS * team as usize / shape.pixels()).clamp(1, 64).next_power_of_two()
            as u32
            - 1,
        turn: search.turn,
        unused: 0,
    };
    let kernel = match (search.energy, search.is_guided()) {
        (Energy::Forward, _) if search.turn > 0 => &kernels::carve_forward_rigid::CARVE_SEAMS,
        (Energy::Backward, _) if search.turn > 0 => &kernels::carve_backward_rigid::CARVE_SEAMS,
        (Energy::Forward, false) => &kernels::carve_forward::CARVE_SEAMS,
        (Energy::Backward, false) => &kernels::carve_backward::CARVE_SEAMS,
        (Energy::Forward, true) => &kernels::carve_forward_guided::CARVE_SEAMS,
        (Energy::Backward, true) => &kernels::carve_backward_guided::CARVE_SEAMS,
    };
    let launch = Launch { cooperative: team > 1, ..Launch::of([pictures * team, 1, 1]) };
    let mut forced = false;
    for run in division::launches(seams, shape, share.count, team, abilities.watchdog) {
        let params = CarveParams { first_seam: run.start, end_seam: run.end, ..params };
        // SAFETY: each table was sized above as `CarveParams` describes, the sides and the seams
        // have been checked, and every earlier launch ran to its end.
        unsafe { queue.launch(kernel, launch, params)? };
        let mut states = queue.download(&teams)?;
        if states.iter().any(|state| state.overflowed != 0) {
            return Err(seam_too_costly());
        }
        forced = states.iter().any(|state| state.forced != 0);
        if run.end < seams {
            queue.watch.check()?;
            // A launch counts arrivals, hands out ranks and tags costs from the start.
            for state in states.iter_mut() {
                state.arrivals = 0;
                state.ranks = [0; 2];
            }
            queue.upload_to(&states, &teams)?;
            queue.clear(&costs)?;
        }
    }
    drop(share);
    queue.finish_progress(seams);

    let params = NumberSeamsParams {
        columns: columns.address(),
        map: numbers.address(),
        width: shape.width,
        seams,
    };
    // SAFETY: every column is one that was in the picture, since the carve ran to its end: it is
    // told to stop only as its queue is dropped.
    unsafe {
        queue.launch(&kernels::arrange::NUMBER_SEAMS, Launch::of([rows as u32, 1, 1]), params)?
    };
    Ok((Map { numbers, shape, seams }, forced))
}
