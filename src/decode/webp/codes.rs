//! Counts the sets of Huffman codes in lossless WebP data.
//!
//! libwebp builds tables for every set, which may take 2,000 times the set's bytes, and a picture may
//! have 65,536. It has no limit on memory, and does not say how many there are. Their number follows
//! the transforms, so those are read and passed over. Where libwebp would fail, this gives `None`.

use crate::pixels::Shape;

const SIGNATURE: u32 = 0x2f;
const HEADER_BYTES: usize = 5;
/// Green's symbols are levels, then lengths of copies, and then places in a cache.
const LEVELS: u32 = 256;
const LENGTHS: u32 = 24;
const DISTANCES: u32 = 40;
const LONGEST_CODE: usize = 15;
/// The order in which the code for code lengths gives its own.
const LENGTH_ORDER: [usize; 19] =
    [17, 18, 0, 1, 2, 3, 4, 5, 16, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];

/// The size that a `VP8L` chunk's data begins with, and whether the picture uses alpha.
pub(super) fn header(data: &[u8]) -> Option<(Shape, bool)> {
    let mut bits = Bits { data, at: 0 };
    bits.take(8).filter(|&signature| signature == SIGNATURE)?;
    let size = Shape::still(bits.take(14)? + 1, bits.take(14)? + 1);
    let uses_alpha = bits.take(1)? == 1;
    let _version = bits.take(3).filter(|&version| version == 0)?;
    Some((size, uses_alpha))
}

/// In a `VP8L` chunk's data.
pub(super) fn sets_in_picture(data: &[u8]) -> Option<u32> {
    let (size, _) = header(data)?;
    Bits { data: &data[HEADER_BYTES..], at: 0 }.sets(size)
}

/// In an `ALPH` chunk's data, for a picture of `size`.
pub(super) fn sets_in_alpha(data: &[u8], size: Shape) -> Option<u32> {
    const LOSSLESS: u8 = 1;
    let (_, data) = data.split_first().filter(|(method, _)| *method & 3 == LOSSLESS)?;
    Bits { data, at: 0 }.sets(size)
}

/// A canonical Huffman code.
struct Code {
    /// How many symbols have each length.
    counts: [u32; LONGEST_CODE + 1],
    /// In the order of their codes. A lone one takes no bits.
    symbols: Vec<u32>,
}

impl Code {
    fn of_lengths(lengths: &[u32]) -> Option<Self> {
        let mut symbols: Vec<u32> =
            (0..lengths.len() as u32).filter(|&at| lengths[at as usize] > 0).collect();
        symbols.sort_by_key(|&symbol| lengths[symbol as usize]);
        let mut counts = [0; _];
        symbols.iter().for_each(|&symbol| counts[lengths[symbol as usize] as usize] += 1);
        (!symbols.is_empty()).then_some(Self { counts, symbols })
    }
}

/// Each byte's lowest bit comes first.
struct Bits<'a> {
    data: &'a [u8],
    at: usize,
}

impl Bits<'_> {
    fn take(&mut self, count: u32) -> Option<u32> {
        (0..count).try_fold(0, |value, place| {
            let bit = self.data.get(self.at / 8)? >> (self.at % 8) & 1;
            self.at += 1;
            Some(value | u32::from(bit) << place)
        })
    }

    fn flag(&mut self) -> Option<bool> {
        self.take(1).map(|bit| bit == 1)
    }

    fn symbol(&mut self, code: &Code) -> Option<u32> {
        if let [only] = code.symbols[..] {
            return Some(only);
        }
        // Its place among the codes of the length so far, and the symbols with shorter ones.
        let (mut place, mut passed) = (0, 0);
        for &count in &code.counts[1..] {
            place = 2 * place + self.take(1)?;
            if place < count {
                return Some(code.symbols[(passed + place) as usize]);
            }
            place -= count;
            passed += count;
        }
        None
    }

    fn code(&mut self, alphabet: u32) -> Option<Code> {
        let is_simple = self.flag()?;
        if !is_simple {
            return Code::of_lengths(&self.lengths(alphabet as usize)?);
        }
        let has_two = self.flag()?;
        let first_bits = if self.flag()? { 8 } else { 1 };
        let mut code = Code { counts: [0; _], symbols: vec![self.take(first_bits)?] };
        if has_two {
            code.symbols.push(self.take(8)?);
            code.counts[1] = 2;
        }
        Some(code)
    }

    fn lengths(&mut self, alphabet: usize) -> Option<Vec<u32>> {
        let mut own = [0; LENGTH_ORDER.len()];
        for &symbol in &LENGTH_ORDER[..4 + self.take(4)? as usize] {
            own[symbol] = self.take(3)?;
        }
        let code = Code::of_lengths(&own)?;
        let mut left = alphabet as u32;
        if self.flag()? {
            let bits = 2 + 2 * self.take(3)?;
            left = 2 + self.take(bits)?;
        }
        let mut lengths = Vec::new();
        let mut last = 8;
        while lengths.len() < alphabet && left > 0 {
            left -= 1;
            let (length, times) = match self.symbol(&code)? {
                16 => (last, 3 + self.take(2)?),
                17 => (0, 3 + self.take(3)?),
                18 => (0, 11 + self.take(7)?),
                length => (length, 1),
            };
            last = if length > 0 { length } else { last };
            lengths.resize(lengths.len() + times as usize, length);
        }
        Some(lengths)
    }

    fn cache_places(&mut self) -> Option<u32> {
        if self.flag()? {
            self.take(4).filter(|&bits| bits <= 11).map(|bits| 1 << bits)
        } else {
            Some(0)
        }
    }

    /// A copy's length or distance, from its symbol and the bits that follow.
    fn extent(&mut self, symbol: u32) -> Option<u32> {
        if symbol < 4 {
            return Some(symbol + 1);
        }
        let extra = (symbol - 2) / 2;
        Some(((2 + symbol % 2) << extra) + self.take(extra)? + 1)
    }

    /// Passes over a small picture, and gives the highest number that its red and green make. Copies
    /// and the cache only repeat pixels, so none need be kept.
    fn highest_in(&mut self, pixels: usize) -> Option<u32> {
        let greens = LEVELS + LENGTHS + self.cache_places()?;
        let green = self.code(greens)?;
        let [red, blue, alpha] = [self.code(LEVELS)?, self.code(LEVELS)?, self.code(LEVELS)?];
        let distance = self.code(DISTANCES)?;
        let mut highest = 0;
        let mut done = 0;
        while done < pixels {
            let start = self.at;
            let symbol = self.symbol(&green)?;
            done += 1;
            if symbol < LEVELS {
                highest = highest.max(self.symbol(&red)? << 8 | symbol);
                self.symbol(&blue).and(self.symbol(&alpha))?;
            } else if symbol < LEVELS + LENGTHS {
                done += self.extent(symbol - LEVELS)? as usize - 1;
                self.symbol(&distance)
                    .filter(|&far| far < DISTANCES)
                    .and_then(|far| self.extent(far))?;
            }
            // If a pixel takes no bits, all the rest are the same.
            if self.at == start {
                break;
            }
        }
        Some(highest)
    }

    /// The same, for a picture with a pixel for each square of one of `size`.
    fn highest_in_squares(&mut self, size: Shape) -> Option<u32> {
        let side = 4 << self.take(3)?;
        self.highest_in(
            Shape::still(size.width.div_ceil(side), size.height.div_ceil(side)).pixels(),
        )
    }

    fn sets(&mut self, mut size: Shape) -> Option<u32> {
        const SUBTRACT_GREEN: u32 = 2;
        const PALETTE: u32 = 3;
        let mut seen = [false; 4];
        while self.flag()? {
            let kind =
                self.take(2).filter(|&kind| !std::mem::replace(&mut seen[kind as usize], true))?;
            match kind {
                SUBTRACT_GREEN => {}
                PALETTE => {
                    let colours = self.take(8)? + 1;
                    self.highest_in(colours as usize)?;
                    let to_a_pixel = match colours {
                        ..=2 => 8,
                        3..=4 => 4,
                        5..=16 => 2,
                        _ => 1,
                    };
                    size.width = size.width.div_ceil(to_a_pixel);
                }
                _ => _ = self.highest_in_squares(size)?,
            }
        }
        self.cache_places()?;
        if self.flag()? { Some(self.highest_in_squares(size)? + 1) } else { Some(1) }
    }
}

#[cfg(test)]
mod tests {
    use super::sets_in_picture;

    #[test]
    fn what_libwebp_writes_is_read_to_its_count() {
        let photo = common::Image::decode(include_bytes!("../../../samples/coffee.jpg"));
        let sets = |mask: u8| {
            let mut image = photo.clone();
            image.pixels.iter_mut().for_each(|pixel| (0..3).for_each(|c| pixel[c] &= mask));
            let file = common::webp::written(&image, |config| config.lossless = 1);
            sets_in_picture(&file[20..]).unwrap()
        };
        // With a predictor, with a palette, and with several indices to a pixel.
        for mask in [0xff, 0xe0, 0x80] {
            assert!((2..100).contains(&sets(mask)), "{mask}: {}", sets(mask));
        }
        assert_eq!(sets(0), 1);
    }
}
