//! Pictures to zlib streams (RFC 1950), in rounds of bounded memory.
//!
//! The backend filters a round's rows and finds their tokens. The host groups the runs into blocks
//! and writes all but the tokens' codes, for which it leaves gaps. The backend then fills those.

use super::blocks::blocks_of;
use crate::backend::params::{DeflateCodes, PngBand, RunPlace, RunSummary};
use crate::backend::{Bands, PngWriting, SampleLayout, Scanlines};
use crate::encode::prefix::BitWriter;
use crate::pixels::Rect;
use crate::runtime::Result;

/// A round has at most this many bytes of rows, unless one row has more. So has each band.
pub(in crate::encode) const ROUND_BYTES: usize = 8 << 20;
/// Deflate with a window of 32 KiB, at an ordinary effort.
const ZLIB_HEADER: [u8; 2] = [0x78, 0x9c];
const ADLER_MODULUS: u64 = 65_521;

/// The part of a picture's stream that one band makes.
pub(super) struct Piece<'a> {
    /// The picture's number.
    pub picture: usize,
    pub is_first: bool,
    pub bytes: &'a [u8],
}

/// Hands the pictures' streams to `take`, in order.
pub(super) fn compress<B: PngWriting>(
    backend: &B,
    pictures: &[Scanlines<B::Frames>],
    layout: &SampleLayout,
    take: &mut dyn FnMut(Piece<'_>) -> Result<()>,
) -> Result<()> {
    let mut round =
        Round { backend, layout, bands: Bands::new(), ends: Vec::new(), adler: Adler::NEW };
    for (number, picture) in pictures.iter().enumerate() {
        let whole = picture.rect;
        let row_bytes = layout.row_bytes(whole.width());
        let band_rows = (ROUND_BYTES / row_bytes).max(1);
        for top in (whole.top..whole.bottom).step_by(band_rows) {
            let rect = Rect { top, bottom: whole.bottom.min(top + band_rows as u32), ..whole };
            if round.bands.bytes + row_bytes * rect.height() as usize > ROUND_BYTES {
                round.finish(take)?;
            }
            let band = Scanlines { rect, has_row_above: top > whole.top, ..picture.clone() };
            round.bands.push(band, layout)?;
            round.ends.push(End { picture: number, is_final: rect.bottom == whole.bottom });
        }
    }
    round.finish(take)
}

/// The picture of a band, and whether it has no more.
struct End {
    picture: usize,
    is_final: bool,
}

struct Round<'a, B: PngWriting> {
    backend: &'a B,
    layout: &'a SampleLayout,
    bands: Bands<B::Frames>,
    ends: Vec<End>,
    /// Of the picture that is under way.
    adler: Adler,
}

impl<B: PngWriting> Round<'_, B> {
    /// Compresses its bands, and starts anew.
    fn finish(&mut self, take: &mut dyn FnMut(Piece<'_>) -> Result<()>) -> Result<()> {
        let bands = std::mem::replace(&mut self.bands, Bands::new());
        let ends = std::mem::take(&mut self.ends);
        if ends.is_empty() {
            return Ok(());
        }
        let (tokens, runs) = self.backend.find_tokens(&bands, self.layout)?;
        // Few tokens take over a byte.
        let likely_bytes = runs.iter().map(|run| run.tokens as usize + 64).sum();
        let out = BitWriter::with_capacity(likely_bytes);
        let mut outline = Outline { out, codes: Vec::new(), places: Vec::new() };
        let mut pieces = Vec::new();
        for ((_, band), end) in bands.each.iter().zip(&ends) {
            let start = outline.bytes();
            let runs = &runs[band.first_run as usize..][..band.runs().len()];
            outline.add_band(band, runs, end.is_final, &mut self.adler);
            pieces.push(start..outline.bytes());
        }

        let Outline { out, codes, places } = outline;
        let mut bytes = out.finish();
        self.backend.code_tokens(&tokens, &codes, &places, &mut bytes)?;
        for (((_, band), End { picture, .. }), piece) in bands.each.iter().zip(ends).zip(pieces) {
            take(Piece { picture, is_first: band.has_row_above == 0, bytes: &bytes[piece] })?;
        }
        Ok(())
    }
}

/// A round's output with gaps, and what is to go into them.
struct Outline {
    out: BitWriter,
    codes: Vec<DeflateCodes>,
    places: Vec<RunPlace>,
}

impl Outline {
    fn bytes(&self) -> usize {
        (self.out.position() / 8) as usize
    }

    /// It ends with a whole byte.
    fn add_band(&mut self, band: &PngBand, runs: &[RunSummary], is_final: bool, adler: &mut Adler) {
        if band.has_row_above == 0 {
            self.out.put_bytes(&ZLIB_HEADER);
            *adler = Adler::NEW;
        }
        let mut each_run = runs.iter().zip(band.runs());
        for block in blocks_of(runs) {
            block.put_header(is_final && block.runs.end == runs.len(), &mut self.out);
            for (run, bytes) in each_run.by_ref().take(block.runs.len()) {
                self.places.push(RunPlace {
                    first_bit: self.out.position(),
                    offset: band.offset + bytes.start as u32,
                    tokens: run.tokens,
                    codes: self.codes.len() as u32,
                    unused: 0,
                });
                self.out.put_zeros(block.bits_of(run));
                adler.add(run, bytes.len());
            }
            block.put_end(&mut self.out);
            self.codes.push(block.codes);
        }
        if is_final {
            return self.out.put_bytes(&adler.checksum().to_be_bytes());
        }
        // An empty block of stored bytes leads to a byte's end.
        self.out.put(0, 3);
        self.out.put_bytes(&[0, 0, 0xff, 0xff]);
    }
}

/// Adler-32: 1 plus the sum of the bytes, and the sum of what that was after each of them.
struct Adler {
    sum: u64,
    sum_of_sums: u64,
}

impl Adler {
    const NEW: Self = Self { sum: 1, sum_of_sums: 0 };

    fn add(&mut self, run: &RunSummary, bytes: usize) {
        self.sum_of_sums += self.sum * bytes as u64 + run.weighted_sum;
        self.sum_of_sums %= ADLER_MODULUS;
        self.sum = (self.sum + u64::from(run.sum)) % ADLER_MODULUS;
    }

    fn checksum(&self) -> u32 {
        (self.sum_of_sums << 16 | self.sum) as u32
    }
}
