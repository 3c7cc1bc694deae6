//! Writes GIFs byte by byte, odd ones included, and models how they must look.

use std::collections::HashMap;

use super::*;

/// When the encoder clears its table.
#[derive(Clone, Copy, Default)]
pub enum Clears {
    #[default]
    WhenFull,
    /// Not even at the start, so the table freezes.
    Never,
    Every(usize),
}

#[derive(Clone, Default)]
pub struct Patch {
    pub at: (u16, u16),
    pub size: (u16, u16),
    /// In the order in which they are stored.
    pub indices: Vec<u8>,
    pub palette: Option<Vec<Pixel>>,
    pub transparent: Option<u8>,
    pub disposal: u8,
    pub delay: u16,
    pub interlaced: bool,
    pub clears: Clears,
    pub no_end_code: bool,
    /// Written after the indices' codes.
    pub extra_code: Option<usize>,
}

impl Patch {
    pub fn row(left: u16, indices: &[u8]) -> Self {
        let size = (indices.len() as u16, 1);
        Self { at: (left, 0), size, indices: indices.to_vec(), ..Self::default() }
    }

    pub fn dispose(self, disposal: u8) -> Self {
        Self { disposal, ..self }
    }

    fn lzw(&self) -> Vec<u8> {
        let min_size =
            self.indices.iter().map(|&index| 8 - index.leading_zeros()).fold(2, u32::max);
        let clear = 1 << min_size;
        // Each code, with its number since the last clear code.
        let (mut codes, mut table, mut number) = (Vec::new(), HashMap::new(), 0);
        let mut put = |code: usize, number: &mut usize| {
            codes.push((code as u32, (clear + 1 + *number).max(clear + 2).ilog2().min(11) + 1));
            *number = if code == clear { 0 } else { *number + 1 };
        };
        if !matches!(self.clears, Clears::Never) {
            put(clear, &mut number);
        }
        let mut rest = self.indices.iter().map(|&index| usize::from(index)).peekable();
        while let Some(mut code) = rest.next() {
            while let Some(&longer) = rest.peek().and_then(|&next| table.get(&(code, next))) {
                code = longer;
                rest.next();
            }
            if let Some(&next) = rest.peek().filter(|_| clear + 2 + number < 4096) {
                table.insert((code, next), clear + 2 + number);
            }
            put(code, &mut number);
            if match self.clears {
                Clears::WhenFull => clear + 2 + number > 4096,
                Clears::Never => false,
                Clears::Every(codes) => number == codes,
            } {
                put(clear, &mut number);
                table.clear();
            }
        }
        let end_code = (!self.no_end_code).then_some(clear + 1);
        self.extra_code.into_iter().chain(end_code).for_each(|code| put(code, &mut number));
        let bytes = pack_bits(&codes);
        let blocks = bytes.chunks(255).flat_map(|block| [&[block.len() as u8], block].concat());
        [min_size as u8].into_iter().chain(blocks).chain([0]).collect()
    }

    pub fn bytes(&self) -> Vec<u8> {
        let control = [self.disposal << 2 | u8::from(self.transparent.is_some())];
        let (flags, palette) = palette(self.palette.as_deref());
        [
            &[0x21, 0xf9, 4][..],
            &control,
            &self.delay.to_le_bytes(),
            &[self.transparent.unwrap_or(0), 0, b','],
            [self.at.0, self.at.1, self.size.0, self.size.1].map(u16::to_le_bytes).as_flattened(),
            &[flags | u8::from(self.interlaced) << 6],
            &palette,
            &self.lzw(),
        ]
        .concat()
    }
}

/// A palette's length must be a power of two.
fn palette(colours: Option<&[Pixel]>) -> (u8, Vec<u8>) {
    colours.map_or((0, Vec::new()), |colours| {
        (
            0x80 | (colours.len().ilog2() - 1) as u8,
            colours.iter().flat_map(|c| &c[..3]).copied().collect(),
        )
    })
}

#[derive(Clone)]
pub struct Gif {
    pub size: (u16, u16),
    pub palette: Option<Vec<Pixel>>,
    /// Blocks before the first patch.
    pub preamble: Vec<u8>,
    pub patches: Vec<Patch>,
}

pub fn loop_block(name: &[u8; 11], repeats: u16) -> Vec<u8> {
    [&[0x21, 0xff, 11][..], name, &[3, 1], &repeats.to_le_bytes(), &[0]].concat()
}

impl Gif {
    /// Four pixels wide and one high. Indices 0 to 3 are red, green, blue and white.
    pub fn strip(patches: impl Into<Vec<Patch>>) -> Self {
        let palette = Some(vec![RED, GREEN, BLUE, WHITE]);
        Self { size: (4, 1), palette, preamble: Vec::new(), patches: patches.into() }
    }

    pub fn random(rng: &mut Rng, longest: u16) -> Self {
        let colours = |rng: &mut Rng| {
            (0..2 << rng.u8(..8)).map(|_| (rng.u32(..) | 255 << 24).to_le_bytes()).collect()
        };
        let size = (rng.u16(1..=longest), rng.u16(1..=longest));
        let patch = |rng: &mut Rng| {
            let (own, most, change) = (
                (rng.u16(..=size.0 + 3), rng.u16(..=size.1 + 3)),
                255 >> rng.u8(..8),
                1 << rng.u8(..9),
            );
            let mut index = 0;
            let next = |_| {
                index = if rng.u32(..change) == 0 { rng.u8(..=most) } else { index };
                index
            };
            Patch {
                indices: (0..u32::from(own.0) * u32::from(own.1)).map(next).collect(),
                at: (rng.u16(..=size.0 / 2), rng.u16(..=size.1 / 2)),
                size: own,
                palette: rng.bool().then(|| colours(rng)),
                transparent: rng.bool().then(|| rng.u8(..=most)),
                disposal: rng.u8(..8),
                delay: rng.u16(..12),
                interlaced: rng.bool(),
                clears: [
                    Clears::WhenFull,
                    Clears::Never,
                    Clears::Every(1 << rng.u8(..9)),
                    Clears::Every(rng.usize(1..70)),
                ][rng.usize(..4)],
                no_end_code: rng.bool(),
                extra_code: None,
            }
        };
        let patches = (0..rng.usize(1..8)).map(|_| patch(rng)).collect();
        let palette = (rng.u8(..8) > 0).then(|| colours(rng));
        Self { size, palette, preamble: Vec::new(), patches }
    }

    pub fn bytes(&self) -> Vec<u8> {
        let (flags, palette) = palette(self.palette.as_deref());
        let patches: Vec<u8> = self.patches.iter().flat_map(Patch::bytes).collect();
        let size = [self.size.0, self.size.1].map(u16::to_le_bytes);
        [
            &b"GIF89a"[..],
            size.as_flattened(),
            &[flags, 1, 0],
            &palette,
            &self.preamble,
            &patches,
            b";",
        ]
        .concat()
    }

    /// The frames, drawn in the plainest way.
    pub fn model(&self) -> Image {
        let first = &self.patches[0];
        let (width, height) = (
            self.size.0.max(first.at.0 + first.size.0),
            self.size.1.max(first.at.1 + first.size.1),
        );
        let mut canvas = vec![CLEAR; usize::from(width) * usize::from(height)];
        let mut pixels = Vec::new();
        for patch in &self.patches {
            let passes: &[(u16, usize)] =
                if patch.interlaced { &[(0, 8), (4, 8), (2, 4), (1, 2)] } else { &[(0, 1)] };
            let rows = passes.iter().flat_map(|&(start, step)| (start..patch.size.1).step_by(step));
            let places =
                rows.flat_map(|y| (0..patch.size.0).map(move |x| (patch.at.0 + x, patch.at.1 + y)));
            let mut after = canvas.clone();
            for (i, (x, y)) in places.enumerate().filter(|(_, (x, y))| *x < width && *y < height) {
                let at = usize::from(y) * usize::from(width) + usize::from(x);
                if let Some(&index) =
                    patch.indices.get(i).filter(|&&index| Some(index) != patch.transparent)
                {
                    let palette = patch.palette.as_ref().or(self.palette.as_ref());
                    canvas[at] = palette
                        .and_then(|colours| colours.get(usize::from(index)).copied())
                        .unwrap_or(BLACK);
                }
                after[at] = match patch.disposal {
                    2 => CLEAR,
                    3 | 4 => after[at],
                    _ => canvas[at],
                };
            }
            pixels.extend(std::mem::replace(&mut canvas, after));
        }
        Image { width: width.into(), height: height.into(), pixels }
    }
}

/// A square animation that starts almost transparent, and gains a few opaque pixels in each frame.
pub fn filling_in(rng: &mut Rng, side: u32, frames: u32) -> Image {
    let arrivals = Vec::from_iter((0..side * side).map(|_| rng.u32(..frames)));
    Image::film(side, side, frames, |x, y, frame| {
        let has_arrived = arrivals[(y * side + x) as usize] <= frame;
        if has_arrived { [(4 * x) as u8 & 0xe0, 90, 0, 255] } else { CLEAR }
    })
}
