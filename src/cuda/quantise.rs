//! Launches `kernels/quantise.cu`.

use super::changes::Sample;
use super::driver::kernels::quantise::{MEASURE_MISFIT, REFINE_CLUSTERS, SPLIT_CLUSTERS};
use super::driver::{Inbox, Launch, Queue};
use super::ensure;
use super::palettise::padded;
use crate::backend::params::{
    Address, Misfit, MisfitParams, PALETTE_COLOURS, REFINING_ROUNDS, RefineParams, SAMPLE_SLOTS,
    SPLIT_THREADS, SplitParams, THREADS,
};
use crate::backend::{Fitting, by_popularity};
use crate::runtime::Result;

const SLOTS: usize = SAMPLE_SLOTS as usize;
const COLOURS: usize = PALETTE_COLOURS as usize;

/// For a launch that writes nothing yet.
fn measuring(sample: &Sample, palette: &[u32]) -> Result<MisfitParams> {
    Ok(MisfitParams {
        slots: sample.slots.address(),
        misfits: Address::NULL,
        strays: Address::NULL,
        tolerated: 0,
        colours: palette.len() as u32,
        palette: padded(palette)?,
    })
}

pub(super) fn measure_misfit(
    queue: &Queue<'_>,
    sample: &Sample,
    palette: &[u32],
) -> Result<Misfit> {
    let misfits = Inbox::from(queue.pinned(SLOTS / THREADS as usize)?);
    let params = MisfitParams { misfits: misfits.address(), ..measuring(sample, palette)? };
    // SAFETY: each thread has a slot, and each block a misfit.
    unsafe { queue.launch(&MEASURE_MISFIT, Launch::flat(SLOTS), params)? };
    let misfits = queue.collect(misfits)?;
    Ok(Misfit {
        samples: misfits.iter().map(|misfit| misfit.samples).sum(),
        error: misfits.iter().map(|misfit| misfit.error).sum(),
    })
}

pub(super) fn fit_palette(
    queue: &Queue<'_>,
    sample: &Sample,
    &Fitting { known, tolerated, pricing }: &Fitting<'_>,
) -> Result<Vec<u32>> {
    ensure(
        pricing.max_colours <= PALETTE_COLOURS && pricing.pixels > 0,
        "a palette can be priced",
    )?;
    let rounds = REFINING_ROUNDS as usize;
    let strays = queue.buffer(SLOTS)?;
    let clusters = queue.buffer((1 + rounds) * COLOURS)?;
    let picking = MisfitParams { strays: strays.address(), tolerated, ..measuring(sample, known)? };
    let splitting = SplitParams {
        slots: sample.slots.address(),
        strays: strays.address(),
        clusters: clusters.address(),
        pricing,
    };
    let one_block = Launch { threads: SPLIT_THREADS, ..Launch::of([1, 1, 1]) };
    // SAFETY: there is a stray for each slot, and a row of clusters before and after each round.
    unsafe {
        queue.launch(&MEASURE_MISFIT, Launch::flat(SLOTS), picking)?;
        queue.launch(&SPLIT_CLUSTERS, one_block, splitting)?;
        for round in 0..rounds {
            let clusters = clusters.address().add(round * COLOURS);
            let params = RefineParams {
                strays: strays.address(),
                clusters,
                twin_distance: pricing.twin_distance,
                unused: 0,
            };
            queue.launch(&REFINE_CLUSTERS, Launch::flat(SLOTS), params)?;
        }
    }
    Ok(by_popularity(&queue.download(&clusters)?[rounds * COLOURS..]))
}
