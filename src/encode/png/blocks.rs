//! Deflate's blocks (RFC 1951): which runs share one, and its codes.

use std::ops::Range;
use std::sync::LazyLock;

use crate::backend::params::{DEFLATE_SYMBOLS, DeflateCodes, FIRST_DISTANCE_SYMBOL, RunSummary};
use crate::encode::prefix::{BitWriter, CodedLengths, LengthOrder, PrefixCode, without_unused_end};

const SYMBOLS: usize = DEFLATE_SYMBOLS as usize;
const DISTANCES: usize = FIRST_DISTANCE_SYMBOL as usize;
const END_OF_BLOCK: usize = 256;
const LENGTH_ORDER: LengthOrder =
    [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];

/// Runs are gathered until they have this many tokens. Fewer say too little about what follows.
const GROUP_TOKENS: u32 = 2000;
/// Roughly what it takes to describe a block's codes: in all, and for each symbol that it uses.
const HEADER_BITS: f32 = 70.0;
const SYMBOL_BITS: f32 = 4.0;

/// Runs in a row, and how often they use each symbol.
#[derive(Clone)]
struct Group {
    runs: Range<usize>,
    counts: [u32; SYMBOLS],
}

impl Group {
    /// Starts at run `first`.
    fn gather(runs: &[RunSummary], first: usize) -> Self {
        let mut group = Self { runs: first..first, counts: [0; _] };
        let mut tokens = 0;
        while let Some(run) = runs.get(group.runs.end).filter(|_| tokens < GROUP_TOKENS) {
            group.counts.iter_mut().zip(&run.counts).for_each(|(sum, &n)| *sum += u32::from(n));
            group.runs.end += 1;
            tokens += run.tokens;
        }
        group
    }

    fn with(&self, next: &Self) -> Self {
        let counts = std::array::from_fn(|symbol| self.counts[symbol] + next.counts[symbol]);
        Self { runs: self.runs.start..next.runs.end, counts }
    }

    /// As a block of its own, without the extra bits.
    fn estimated_bits(&self) -> f32 {
        let of_code = |counts: &[u32]| {
            let total = counts.iter().sum::<u32>() as f32;
            let used = counts.iter().filter(|&&count| count > 0).map(|&count| count as f32);
            used.map(|count| count * (total / count).log2() + SYMBOL_BITS).sum::<f32>()
        };
        HEADER_BITS + of_code(&self.counts[..DISTANCES]) + of_code(&self.counts[DISTANCES..])
    }
}

/// The blocks of a band. Each takes the next runs for as long as that is cheaper than to start anew.
pub(super) fn blocks_of(runs: &[RunSummary]) -> Vec<Block> {
    let mut blocks = Vec::new();
    let mut open = Group::gather(runs, 0);
    let mut open_bits = open.estimated_bits();
    while open.runs.end < runs.len() {
        let next = Group::gather(runs, open.runs.end);
        let next_bits = next.estimated_bits();
        let both = open.with(&next);
        let both_bits = both.estimated_bits();
        if both_bits <= open_bits + next_bits {
            (open, open_bits) = (both, both_bits);
        } else {
            blocks.push(Block::new(open));
            (open, open_bits) = (next, next_bits);
        }
    }
    blocks.push(Block::new(open));
    blocks
}

/// How a block describes codes of its own.
struct Description {
    /// How many lengths it lists: for bytes and lengths, and for distances.
    listed: [usize; 2],
    lengths: CodedLengths,
}

pub(super) struct Block {
    pub runs: Range<usize>,
    pub codes: DeflateCodes,
    /// `None` if it has the standard's fixed codes.
    description: Option<Description>,
}

impl Block {
    fn new(Group { runs, mut counts }: Group) -> Self {
        counts[END_OF_BLOCK] = 1;
        let [bytes, distances] =
            [&counts[..DISTANCES], &counts[DISTANCES..]].map(PrefixCode::fitted);
        let listed = [
            without_unused_end(&bytes.lengths, END_OF_BLOCK + 1),
            without_unused_end(&distances.lengths, 1),
        ];
        let lengths = CodedLengths::new(&listed.concat(), &LENGTH_ORDER);
        let codes = side_by_side(&bytes, &distances);
        if bits_of(&counts, &FIXED) <= 10 + lengths.bits() + bits_of(&counts, &codes) {
            return Self { runs, codes: *FIXED, description: None };
        }
        Self {
            runs,
            codes,
            description: Some(Description { listed: listed.map(<[u8]>::len), lengths }),
        }
    }

    pub fn put_header(&self, is_final: bool, out: &mut BitWriter) {
        const FIXED_CODES: u32 = 1;
        const OWN_CODES: u32 = 2;
        out.put(is_final.into(), 1);
        let Some(Description { listed: [bytes, distances], lengths }) = &self.description else {
            return out.put(FIXED_CODES, 2);
        };
        out.put(OWN_CODES, 2);
        out.put((bytes - END_OF_BLOCK - 1) as u32, 5);
        out.put((distances - 1) as u32, 5);
        lengths.put_code(out);
        lengths.put_lengths(out);
    }

    pub fn bits_of(&self, run: &RunSummary) -> u64 {
        bits_of(&run.counts, &self.codes)
    }

    pub fn put_end(&self, out: &mut BitWriter) {
        let code = self.codes.by_symbol[END_OF_BLOCK];
        out.put(code >> 8, code & 255);
    }
}

fn side_by_side(bytes: &PrefixCode, distances: &PrefixCode) -> DeflateCodes {
    let mut by_symbol = [0; SYMBOLS];
    let codes =
        [bytes, distances].into_iter().flat_map(|code| code.codes.iter().zip(&code.lengths));
    for (both, (&code, &length)) in by_symbol.iter_mut().zip(codes) {
        *both = u32::from(code) << 8 | u32::from(length);
    }
    DeflateCodes { by_symbol }
}

static FIXED: LazyLock<DeflateCodes> = LazyLock::new(|| {
    let length = |symbol: usize| match symbol {
        144..256 => 9,
        256..280 => 7,
        _ => 8,
    };
    let bytes = PrefixCode::with_lengths((0..DISTANCES).map(length).collect());
    side_by_side(&bytes, &PrefixCode::with_lengths(vec![5; SYMBOLS - DISTANCES]))
});

/// With their extra bits.
fn bits_of(counts: &[impl Copy + Into<u32>; SYMBOLS], codes: &DeflateCodes) -> u64 {
    static EXTRA_BITS: LazyLock<[u32; SYMBOLS]> = LazyLock::new(|| {
        std::array::from_fn(|symbol| match symbol {
            261..285 => (symbol as u32 - 261) / 4,
            DISTANCES.. => ((symbol - DISTANCES) as u32 / 2).saturating_sub(1),
            _ => 0,
        })
    });
    let lengths =
        codes.by_symbol.iter().zip(&*EXTRA_BITS).map(|(code, extra)| (code & 255) + extra);
    lengths.zip(counts).map(|(length, &count)| u64::from(length) * u64::from(count.into())).sum()
}
