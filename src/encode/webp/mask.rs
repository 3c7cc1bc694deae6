//! Alpha that is only ever 0 or 255, in the lossless format of RFC 9649.
//!
//! Most frames of an animation have such a mask, for their holes. libwebp would take longer over it than
//! a GPU takes over all the rest. Here it is a palette of two colours, so eight pixels share a byte, and
//! each byte is stored, copied from the row above, or repeated.

use crate::encode::prefix::{BitWriter, CodedLengths, LengthOrder, PrefixCode};

/// The symbols of green: a byte, or the top bits of a copy's length.
const BYTES: usize = 256;
const GREEN_SYMBOLS: usize = BYTES + 24;
const MAX_COPY: usize = 4096;
/// To store fewer bytes takes no more bits than to copy them.
const MIN_COPY: usize = 3;
const COLOUR_INDEXING: u32 = 3;

enum Token {
    Byte(u8),
    Copy { length: usize, is_from_left: bool },
}

/// A length's symbol, and how many of its low bits follow that.
fn length_symbol(length: usize) -> (usize, u32) {
    let extra_bits = (length - 1).max(2).ilog2() - 1;
    (BYTES + 2 * extra_bits as usize + ((length - 1) >> extra_bits), extra_bits)
}

/// The first pixel is the lowest bit, and each row starts a byte.
fn pack(plane: &[u8], width: usize) -> Vec<u8> {
    let byte_of = |eight: [u8; 8]| {
        let own_bits = u64::from_le_bytes(eight) & 0x8040_2010_0804_0201;
        (own_bits.wrapping_mul(0x0101_0101_0101_0101) >> 56) as u8
    };
    let mut packed = Vec::with_capacity(plane.len() / width * width.div_ceil(8));
    for row in plane.chunks(width) {
        let (whole, rest) = row.as_chunks();
        packed.extend(whole.iter().map(|&eight| byte_of(eight)));
        if let Some(&last) = rest.last() {
            packed.push(byte_of(std::array::from_fn(|at| *rest.get(at).unwrap_or(&last))));
        }
    }
    packed
}

fn tokens(packed: &[u8], row_bytes: usize) -> Vec<Token> {
    let mut tokens = Vec::new();
    let mut at = 0;
    while at < packed.len() {
        let matching = |back: usize| match at.checked_sub(back) {
            Some(from) => {
                let pairs = packed[at..].iter().zip(&packed[from..]).take(MAX_COPY);
                pairs.take_while(|(here, there)| here == there).count()
            }
            None => 0,
        };
        let above = matching(row_bytes);
        let left = matching(1);
        let length = above.max(left);
        if length < MIN_COPY {
            tokens.push(Token::Byte(packed[at]));
            at += 1;
        } else {
            tokens.push(Token::Copy { length, is_from_left: left > above });
            at += length;
        }
    }
    tokens
}

/// Describes a code whose only symbol is 0, which then takes no bits.
fn put_code_of_zero(out: &mut BitWriter) {
    out.put(0b0001, 4);
}

/// Describes a code in which a bit chooses between 0 and `other`.
fn put_code_of_zero_and(out: &mut BitWriter, other: u8) {
    out.put(0b0011, 4);
    out.put(other.into(), 8);
}

/// Describes any code (RFC 9649, section 3.7.2).
fn put_code(out: &mut BitWriter, code: &PrefixCode) {
    const ORDER: LengthOrder = [17, 18, 0, 1, 2, 3, 4, 5, 16, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];
    let lengths = CodedLengths::new(&code.lengths, &ORDER);
    // It is not one of the simple codes above.
    out.put(0, 1);
    lengths.put_code(out);
    // Every symbol's length follows.
    out.put(0, 1);
    lengths.put_lengths(out);
}

/// The two colours, as a picture of its own. Only their green counts.
fn put_palette(out: &mut BitWriter) {
    out.put(1, 1);
    out.put(COLOUR_INDEXING, 2);
    out.put(2 - 1, 8);
    // No colour cache.
    out.put(0, 1);
    put_code_of_zero_and(out, 255);
    (0..4).for_each(|_| put_code_of_zero(out));
    out.put(0b10, 2);
}

/// `None` if the plane has other values.
pub(super) fn bitstream(plane: &[u8], width: usize) -> Option<Vec<u8>> {
    // Those two values become 1 and 0.
    if plane.iter().fold(0, |all, alpha| all | alpha.wrapping_add(1)) > 1 {
        return None;
    }
    let tokens = tokens(&pack(plane, width), width.div_ceil(8));
    let symbol = |token: &Token| match *token {
        Token::Byte(byte) => byte.into(),
        Token::Copy { length, .. } => length_symbol(length).0,
    };
    let mut counts = [0; GREEN_SYMBOLS];
    tokens.iter().for_each(|token| counts[symbol(token)] += 1);
    let green = PrefixCode::fitted(&counts);

    let mut out = BitWriter::default();
    put_palette(&mut out);
    // No more transforms, no colour cache, and one set of codes.
    out.put(0, 3);
    put_code(&mut out, &green);
    // Red, blue and alpha. The first two distances are the pixel above and the one to the left.
    (0..3).for_each(|_| put_code_of_zero(&mut out));
    put_code_of_zero_and(&mut out, 1);
    for token in &tokens {
        out.put_symbol(&green, symbol(token));
        if let Token::Copy { length, is_from_left } = *token {
            out.put(length as u32 - 1, length_symbol(length).1);
            out.put(is_from_left.into(), 1);
        }
    }
    Some(out.finish())
}
