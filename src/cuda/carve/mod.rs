//! Launches `kernels/carve_*.cu`.

mod division;
mod planes;

use division::{Division, Work};
use planes::{Loaded, has_weights};

use super::driver::{Buffer, Kernel, Launch, Queue, kernels};
use super::{Cuda, GpuFrames, ensure};
use crate::backend::params::{
    Address, Candidate, CarveParams, LONGEST_CARVED_SIDE, NumberSeamsParams, TABLE_PLANES,
    TableCosts, TeamState,
};
use crate::backend::{SeamSearch, seam_too_costly};
use crate::options::{Energy, Method};
use crate::pixels::Shape;
use crate::runtime::Result;

/// Each row holds each number from 1 to `seams` exactly once.
pub(crate) struct Map {
    pub(super) numbers: Buffer<u16>,
    pub(super) shape: Shape,
    pub(super) seams: u32,
}

/// What a search writes besides the planes, each sized as [`CarveParams`] says. Those that it has
/// no use for are empty.
struct Tables {
    candidates: Buffer<Candidate>,
    above: Buffer<u32>,
    moves: Buffer<i8>,
    costs: Buffer<u32>,
    joints: Buffer<u16>,
    tables: Option<(Buffer<TableCosts>, Buffer<u16>)>,
    hops: Buffer<u32>,
    band_trail: Buffer<u16>,
    leaps: Buffer<u64>,
    group_trail: Buffer<u16>,
}

impl Tables {
    fn new(queue: &Queue<'_>, pitch: u32, work: &Work, division: &Division) -> Result<Self> {
        let bands = work.bands();
        let groups = bands.div_ceil(division.radix);
        let table = |rows: u32| work.shape.count * rows as usize * pitch as usize;
        let for_ncsc = |rows: u32| if work.ncsc { table(rows) } else { 0 };
        let for_several = |rows: u32| if work.per_pass > 1 { table(rows) } else { 0 };
        let tables = || -> Result<_> {
            Ok((queue.buffer(table(bands * TABLE_PLANES))?, queue.buffer(table(bands))?))
        };
        Ok(Self {
            candidates: queue.buffer(for_several(1))?,
            above: queue.buffer(table(bands))?,
            moves: queue.buffer(table(bands))?,
            costs: queue.zeroed(table(bands + 1))?,
            joints: queue.buffer(for_several(bands + 1))?,
            tables: division.by_tables.then(tables).transpose()?,
            hops: queue.buffer(for_ncsc(bands))?,
            band_trail: queue.buffer(for_ncsc(bands))?,
            leaps: queue.buffer(for_ncsc(groups))?,
            group_trail: queue.buffer(for_ncsc(groups))?,
        })
    }
}

fn kernel_for(search: &SeamSearch<'_, GpuFrames>) -> &'static Kernel<CarveParams> {
    match (search.energy, search.is_guided()) {
        (Energy::Forward, _) if search.turn > 0 => &kernels::carve_forward_rigid::CARVE_SEAMS,
        (Energy::Backward, _) if search.turn > 0 => &kernels::carve_backward_rigid::CARVE_SEAMS,
        (Energy::Forward, false) => &kernels::carve_forward::CARVE_SEAMS,
        (Energy::Backward, false) => &kernels::carve_backward::CARVE_SEAMS,
        (Energy::Forward, true) => &kernels::carve_forward_guided::CARVE_SEAMS,
        (Energy::Backward, true) => &kernels::carve_backward_guided::CARVE_SEAMS,
    }
}

/// Fills `columns` with each seam's, and says whether any had to cross barred pixels.
fn carve(
    cuda: &Cuda<'_>,
    frames: &GpuFrames,
    search: &SeamSearch<'_, GpuFrames>,
    columns: &Buffer<u16>,
) -> Result<bool> {
    let queue = &cuda.queue;
    let abilities = &queue.context().abilities;
    let shape = frames.shape;
    let pictures = shape.count as u32;
    let loaded = Loaded::new(queue, frames, search)?;
    let teams = queue.zeroed::<TeamState>(shape.count)?;
    let work = Work {
        shape,
        ncsc: search.method == Method::Ncsc,
        forward: search.energy == Energy::Forward,
        weighed: has_weights(search),
        per_pass: search.per_pass(shape.height),
    };
    // Blocks can wait for each other only if the device keeps them all resident.
    let useful = if abilities.cooperative_launch { work.useful_blocks() } else { 1 };
    let share = cuda.gpu.multiprocessors.take(useful.saturating_mul(pictures), &queue.runtime)?;
    let division = Division::choose(&work, share.count, abilities.watchdog, cuda.gpu.tuning);
    let Division { team, strips, .. } = division;
    let tables = Tables::new(queue, loaded.padded.width, &work, &division)?;
    let params = CarveParams {
        planes: loaded.planes(),
        teams: teams.address(),
        mailbox: queue.mailbox(pictures.into()),
        columns: columns.address(),
        candidates: tables.candidates.address(),
        above: tables.above.address(),
        moves: tables.moves.address(),
        costs: tables.costs.address(),
        joints: tables.joints.address(),
        tables: tables.tables.as_ref().map_or(Address::NULL, |(planes, _)| planes.address()),
        table_ends: tables.tables.as_ref().map_or(Address::NULL, |(_, ends)| ends.address()),
        hops: tables.hops.address(),
        band_trail: tables.band_trail.address(),
        leaps: tables.leaps.address(),
        group_trail: tables.group_trail.address(),
        width: shape.width,
        height: shape.height,
        seams: search.seams,
        passes: division.passes,
        per_pass: work.per_pass,
        max_excess: search.max_excess(),
        ncsc: work.ncsc.into(),
        team,
        strips: strips.count,
        strip_halo: strips.halo,
        stage_bands: strips.stage_bands,
        radix: division.radix,
        poll_mask: division.poll_mask,
        turn: search.turn,
    };
    let launch = Launch { cooperative: team > 1, ..Launch::of([pictures * team, 1, 1]) };
    loop {
        // SAFETY: each table is sized as `CarveParams` describes, the sides and the seams have been
        // checked, and every earlier launch ran to its end.
        unsafe { queue.launch(kernel_for(search), launch, params)? };
        // Streams share the driver's few queues, and a copy that waited in one would hold up others.
        queue.wait()?;
        let mut states = queue.download(&teams)?;
        if states.iter().any(|state| state.overflowed != 0) {
            return Err(seam_too_costly());
        }
        if states.iter().all(|state| state.taken == search.seams) {
            queue.finish_progress(search.seams);
            return Ok(states.iter().any(|state| state.forced != 0));
        }
        queue.runtime.stop.check()?;
        // A launch counts arrivals and candidates, hands out ranks and tags costs from the start.
        for state in states.iter_mut() {
            state.arrivals = 0;
            state.listed = 0;
            state.ranks = [0; 2];
        }
        queue.upload_to(&states, &teams)?;
        queue.clear(&tables.costs)?;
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
    ensure((1..=shape.width).contains(&seams), "a picture has room for its seams")?;
    ensure(shape.width.max(shape.height) <= LONGEST_CARVED_SIDE, "a carve's sides fit in 16 bits")?;
    let rows = shape.count * shape.height as usize;
    let columns = queue.buffer(rows * seams as usize)?;
    let numbers = queue.zeroed(rows * shape.width as usize)?;
    let forced = carve(cuda, frames, search, &columns)?;

    let params = NumberSeamsParams {
        columns: columns.address(),
        map: numbers.address(),
        width: shape.width,
        seams,
    };
    let launch = Launch { threads: 32, ..Launch::of([rows as u32, 1, 1]) };
    // SAFETY: every column is one that was in the picture, since the carve ran to its end.
    unsafe { queue.launch(&kernels::arrange::NUMBER_SEAMS, launch, params)? };
    Ok((Map { numbers, shape, seams }, forced))
}
