//! Launches `kernels/carve_*.cu`.

use super::driver::{Buffer, Lane, Launch, Sampling, Texels};
use super::resample::with_textures;
use super::{Cuda, Frames};
use crate::backend::{SeamSearch, seam_too_costly};
use crate::model::{Energy, Method, Result, Shape};
use crate::params::{
    BAND, CarveParams, LoadParams, MARGIN, NONE, NumberSeamsParams, Planes, THREADS, TeamState,
    WINDOW_HALO, WINDOW_OWNS,
};

const WARPS: u32 = THREADS / 32;
/// A block visits the mailbox about once in this many pixels searched: every millisecond or so.
const POLL_PIXELS: usize = 2_000_000;
/// Up to this many bands, NCSC merges them all in one round.
const ONE_ROUND_BANDS: u32 = 16;

pub(crate) struct Map {
    pub(super) numbers: Buffer,
    pub(super) shape: Shape,
}

/// How the exact sweep is divided: see `kernels/carve/sweep.cuh`.
#[derive(Clone, Copy)]
struct Strips {
    warps: u32,
    owns: u32,
    halo: u32,
    stage_bands: u32,
}

impl Strips {
    /// The quickest division for a team, by relative times: a band takes 5 with one warp to a
    /// scheduler and 8 with two, and a trade between blocks takes 9.
    fn choose(width: u32, half_bands: u32, team: u32) -> Self {
        // The first window may start up to three columns early.
        let width = width + 3;
        let whole = Self {
            warps: width.div_ceil(WINDOW_OWNS),
            owns: width.next_multiple_of(WINDOW_OWNS),
            halo: WINDOW_HALO,
            stage_bands: half_bands,
        };
        let divided = [WARPS / 2, WARPS].into_iter().flat_map(|warps| {
            (1..=half_bands).map_while(move |stage_bands| {
                let halo = WINDOW_HALO + (stage_bands - 1) * BAND;
                let owns = (warps * WINDOW_OWNS + 2 * WINDOW_HALO).checked_sub(2 * halo)?;
                (owns > 0).then_some(Self { warps, owns, halo, stage_bands })
            })
        });
        let time = |strips: &Self| {
            let rounds = (2 * width.div_ceil(strips.owns)).div_ceil(team);
            let band = if strips.warps <= WARPS / 2 { 5 } else { 8 };
            rounds * (half_bands * band + half_bands.div_ceil(strips.stage_bands) * 9)
        };
        (whole.warps <= WARPS)
            .then_some(whole)
            .into_iter()
            .chain(divided)
            .min_by_key(time)
            .unwrap_or(whole)
    }
}

/// The planes, and the buffers that they point into.
fn load(
    lane: &Lane<'_>,
    frames: &Frames,
    search: &SeamSearch<'_, Frames>,
) -> Result<(Planes, [Option<Buffer>; 3])> {
    let Shape { width, height, count } = frames.shape;
    let padded = Shape {
        width: (width + 2 * MARGIN).next_multiple_of(32),
        height: height.next_multiple_of(BAND) + 1,
        count,
    };
    let plane = |wanted: bool, size: usize| {
        wanted.then(|| lane.buffer(padded.pixels() * count * size)).transpose()
    };
    let buffers = [
        plane(true, 4)?,
        plane(search.energy == Energy::Backward, 2)?,
        plane(search.guide.is_some(), 1)?,
    ];
    let [pixels, energy, weights] =
        buffers.each_ref().map(|buffer| buffer.as_ref().map_or(0, Buffer::address));
    let planes = Planes { pixels, energy, weights, pitch: padded.width, rows: padded.height };
    with_textures(
        lane,
        frames,
        frames.shape.rect(),
        Texels::Packed,
        Sampling::default(),
        |textures| {
            let params = LoadParams {
                textures,
                guide: search.guide.map_or(0, Frames::address),
                planes,
                width,
                height,
                guide_shared: search.guide.is_some_and(|guide| guide.shape.count == 1).into(),
                anchor: search.anchor.unwrap_or(NONE),
            };
            // SAFETY: the grid covers the planes, and a guide has the frames' size.
            unsafe {
                lane.launch(kernel!("carve_load", "carve_load"), Launch::tiles(padded), params)
            }
        },
    )?;
    Ok((planes, buffers))
}

pub(super) fn find_seams(
    cuda: &Cuda<'_>,
    frames: &Frames,
    search: &SeamSearch<'_, Frames>,
) -> Result<(Map, bool)> {
    let (lane, shape, seams) = (&cuda.lane, frames.shape, search.seams);
    let (planes, _buffers) = load(lane, frames, search)?;
    let (pictures, bands, ncsc) =
        (shape.count as u32, planes.rows / BAND, search.method == Method::Ncsc);
    let radix = if bands <= ONE_ROUND_BANDS { bands } else { (bands - 1).isqrt() + 1 };

    // A block for each band to cut, and enough for the search.
    let windows = shape.width.div_ceil(WINDOW_OWNS);
    let useful = bands.max(if ncsc { bands * windows / (WARPS / 2) } else { 2 * windows });
    let table = |rows: u32, size: usize| shape.count * rows as usize * planes.pitch as usize * size;
    let for_ncsc = |rows: u32, size: usize| lane.buffer(if ncsc { table(rows, size) } else { 0 });
    let (above, moves) = (lane.buffer(table(bands, 4))?, lane.buffer(table(bands, 1))?);
    let costs = lane.zeroed(table(bands + 1, 4))?;
    let (hops, band_trail) = (for_ncsc(bands, 4)?, for_ncsc(bands, 2)?);
    let (leaps, group_trail) =
        (for_ncsc(bands.div_ceil(radix), 8)?, for_ncsc(bands.div_ceil(radix), 2)?);
    let teams = lane.zeroed(shape.count * size_of::<TeamState>())?;
    let rows = shape.count * shape.height as usize;
    let (columns, numbers) =
        (lane.buffer(rows * seams as usize * 2)?, lane.zeroed(shape.bytes() / 2)?);

    let share = cuda.gpu.multiprocessors.take(useful.saturating_mul(pictures), lane.watch)?;
    let team = (share.count / pictures).max(1);
    let strips = Strips::choose(shape.width, bands.div_ceil(2), team);
    let params = CarveParams {
        planes,
        teams: teams.address(),
        mailbox: lane.mailbox(pictures.into()),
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
    };
    let kernel = match (search.energy, search.guide) {
        (Energy::Forward, None) => kernel!("carve_forward", "carve_seams"),
        (Energy::Backward, None) => kernel!("carve_backward", "carve_seams"),
        (Energy::Forward, Some(_)) => kernel!("carve_forward_guided", "carve_seams"),
        (Energy::Backward, Some(_)) => kernel!("carve_backward_guided", "carve_seams"),
    };
    let launch = Launch { cooperative: team > 1, ..Launch::of([pictures * team, 1, 1]) };
    // SAFETY: each table was sized above as `CarveParams` describes, and `seams <= width`.
    unsafe { lane.launch(kernel, launch, params)? };
    let states = lane.download::<TeamState>(&teams, shape.count)?;
    drop(share);
    lane.finish_progress(seams);
    if states.iter().any(|state| state.overflowed != 0) {
        return Err(seam_too_costly());
    }

    let params = NumberSeamsParams {
        columns: columns.address(),
        map: numbers.address(),
        width: shape.width,
        seams,
    };
    // SAFETY: the carve ran to its end, so every column is one that was in the picture.
    unsafe {
        lane.launch(kernel!("arrange", "number_seams"), Launch::of([rows as u32, 1, 1]), params)?
    };
    Ok((Map { numbers, shape }, states.iter().any(|state| state.forced != 0)))
}
