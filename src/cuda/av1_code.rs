//! Launches `kernels/av1_symbols.cu` and `kernels/av1_adapt.cu`, and has their symbols coded.

use super::av1_modes::Blocks;
use super::driver::kernels::av1_adapt::{ADAPT_CONTEXTS, PLACE_CONTEXTS, SORT_SYMBOLS};
use super::driver::kernels::av1_symbols::LIST_SYMBOLS;
use super::driver::{Buffer, Launch, Queue};
use super::ensure;
use super::range_coder::{Messages, Start};
use crate::backend::params::{
    AV1_CONTEXT_THREADS, AV1_CONTEXTS, AV1_SYMBOL_THREADS, Av1AdaptParams, Av1Distribution,
    Av1Listing, Av1SymbolsParams, Av1Tables, RUN_SYMBOLS, THREADS,
};
use crate::backend::{AV1_FIRST_RANGE, Digits};
use crate::pixels::Rect;
use crate::runtime::Result;

/// Tiles are coded together until they have this many. Each takes 18 bytes of device memory.
const MAX_SYMBOLS: u64 = 8 << 20;
/// A tile's symbols come between two zeros, as `kernels/av1_code.cu` asks.
const ZEROS: u64 = 2;

#[derive(Clone, Copy)]
struct Tile {
    rect: Rect,
    symbols: u64,
}

fn code_together(
    queue: &Queue<'_>,
    blocks: &Blocks,
    tiles: &[Tile],
    distributions: &Buffer<Av1Distribution>,
) -> Result<Vec<Digits>> {
    let start = |tile: &Tile| Start {
        digits: Digits::default(),
        range: AV1_FIRST_RANGE,
        symbols: tile.symbols,
    };
    let messages = Messages::<u32>::new(queue, tiles.iter().map(start))?;
    ensure(messages.symbols.length() < u32::MAX as usize, "a symbol's number has 32 bits")?;
    let mut listings = Vec::new();
    for (tile, message) in tiles.iter().zip(&messages.list) {
        let mut first_symbol = message.first_run * RUN_SYMBOLS + 1;
        for unit in blocks.work.layout.units_in(tile.rect) {
            listings.push(Av1Listing { unit, first_symbol });
            first_symbol += blocks.symbols[unit as usize];
        }
    }
    let listings = queue.upload(&listings)?;
    let runs = messages.runs;
    let counts = queue.zeroed(runs as usize * AV1_CONTEXTS as usize)?;
    let places = queue.buffer(counts.length())?;
    let spans = queue.buffer(tiles.len() * AV1_CONTEXTS as usize)?;
    let sorted = queue.buffer(messages.symbols.length())?;
    let list = Av1SymbolsParams {
        work: blocks.work,
        listings: listings.address(),
        symbols: messages.symbols.address(),
        counts: counts.address(),
    };
    let adapt = Av1AdaptParams {
        tiles: messages.on_device.address(),
        distributions: distributions.address(),
        symbols: messages.symbols.address(),
        counts: counts.address(),
        places: places.address(),
        spans: spans.address(),
        sorted: sorted.address(),
        runs,
        unused: 0,
    };
    let warps = THREADS / 32;
    let each_unit = Launch::of([listings.length() as u32, 1, 1]);
    let each_tile = Launch::of([tiles.len() as u32, 1, 1]);
    let each_context = Launch::of([AV1_CONTEXTS.div_ceil(warps), tiles.len() as u32, 1]);
    // SAFETY: there is room for the symbols that were counted, and the kernels ready them all.
    unsafe {
        queue.launch(&LIST_SYMBOLS, Launch { threads: AV1_SYMBOL_THREADS, ..each_unit }, list)?;
        queue.launch(
            &PLACE_CONTEXTS,
            Launch { threads: AV1_CONTEXT_THREADS, ..each_tile },
            adapt,
        )?;
        queue.launch(&SORT_SYMBOLS, Launch::of([runs.div_ceil(warps), 1, 1]), adapt)?;
        queue.launch(&ADAPT_CONTEXTS, each_context, adapt)?;
        messages.code(queue)
    }
}

/// The tables are on the device already.
pub(super) fn code(
    queue: &Queue<'_>,
    blocks: &Blocks,
    distributions: &[Av1Distribution],
    _: &Av1Tables,
) -> Result<Vec<Digits>> {
    ensure(distributions.len() == AV1_CONTEXTS as usize, "each context has its probabilities")?;
    let distributions = queue.upload(distributions)?;
    let layout = &blocks.work.layout;
    let mut coded = Vec::new();
    let mut waiting: Vec<Tile> = Vec::new();
    let mut waiting_symbols = 0;
    for rect in layout.tiles() {
        let counts = layout.units_in(rect).map(|unit| u64::from(blocks.symbols[unit as usize]));
        let symbols = counts.sum::<u64>() + ZEROS;
        if !waiting.is_empty() && waiting_symbols + symbols > MAX_SYMBOLS {
            coded.extend(code_together(queue, blocks, &waiting, &distributions)?);
            waiting.clear();
            waiting_symbols = 0;
        }
        waiting.push(Tile { rect, symbols });
        waiting_symbols += symbols;
    }
    coded.extend(code_together(queue, blocks, &waiting, &distributions)?);
    Ok(coded)
}
