//! Faxes and black-and-white scans, to rows with a 1 for black.
//!
//! Two crates share the work. `hayro-ccitt` reads every kind, but stumbles on the empty runs that
//! some scanners write in Group 4. `fax` does not, but has no two-dimensional Group 3.

use hayro_ccitt::{DecodeSettings, Decoder, DecoderContext, EncodingMode};

use super::compression::Outcome;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fax {
    /// Group 3's runs, with each row on a byte of its own and no code for its end.
    Aligned,
    Group3 {
        is_2d: bool,
    },
    Group4,
}

/// `out` is whole rows, and zeroed. Gives how much of it was filled.
pub(super) fn decode(kind: Fax, stored: &[u8], width: u32, out: &mut [u8]) -> (usize, Outcome) {
    let row_bytes = width.div_ceil(8) as usize;
    let height = out.len() / row_bytes;
    let mut rows = Rows { out, row_bytes, filled: 0, x: 0 };
    let outcome = match (kind, u16::try_from(width)) {
        (Fax::Group4, Ok(width)) => group_4(stored, width, height, &mut rows),
        _ => any_kind(kind, stored, width, height, &mut rows),
    };
    (rows.filled, outcome)
}

fn group_4(stored: &[u8], width: u16, height: usize, rows: &mut Rows<'_>) -> Outcome {
    use fax::decoder::{DecodeStatus, Group4Decoder};
    const FAULT: &str = "it has a bad fax code";
    let bytes = stored.iter().copied().map(Ok::<u8, std::convert::Infallible>);
    let mut decoder = Group4Decoder::new(bytes, width)?;
    for _ in 0..height {
        if decoder.advance().map_err(|_| FAULT)? == DecodeStatus::End {
            break;
        }
        let mut is_white = true;
        for &change in decoder.transition().iter().chain([&width]) {
            rows.push_run(is_white, usize::from(change.min(width)).saturating_sub(rows.x));
            is_white = !is_white;
        }
        rows.next_line();
    }
    Ok(())
}

fn any_kind(kind: Fax, stored: &[u8], width: u32, height: usize, rows: &mut Rows<'_>) -> Outcome {
    let mut context = DecoderContext::new(DecodeSettings {
        columns: width,
        rows: height as u32,
        end_of_block: true,
        end_of_line: matches!(kind, Fax::Group3 { .. }),
        rows_are_byte_aligned: kind == Fax::Aligned,
        encoding: match kind {
            Fax::Aligned | Fax::Group3 { is_2d: false } => EncodingMode::Group3_1D,
            // Each row says how it is coded, so `k` does not matter.
            Fax::Group3 { is_2d: true } => EncodingMode::Group3_2D { k: 1 },
            Fax::Group4 => EncodingMode::Group4,
        },
        invert_black: false,
    });
    hayro_ccitt::decode(stored, rows, &mut context)?;
    Ok(())
}

struct Rows<'a> {
    out: &'a mut [u8],
    row_bytes: usize,
    /// The bytes of the rows that are done, and the pixels of the next.
    filled: usize,
    x: usize,
}

impl Rows<'_> {
    fn push_run(&mut self, is_white: bool, length: usize) {
        let run = self.x..self.x + length;
        self.x = run.end;
        let Some(row) = self.out[self.filled..].get_mut(..self.row_bytes).filter(|_| !is_white)
        else {
            return;
        };
        for x in run.start..run.end.min(8 * row.len()) {
            row[x / 8] |= 0x80 >> (x % 8);
        }
    }
}

impl Decoder for Rows<'_> {
    fn push_pixel(&mut self, is_white: bool) {
        self.push_run(is_white, 1);
    }

    fn push_pixel_chunk(&mut self, is_white: bool, bytes: u32) {
        self.push_run(is_white, 8 * bytes as usize);
    }

    fn next_line(&mut self) {
        self.filled = self.out.len().min(self.filled + self.row_bytes);
        self.x = 0;
    }
}
