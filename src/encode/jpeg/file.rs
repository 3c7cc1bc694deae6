//! The bytes of a JPEG file: its segments, and its scans' bits with their stuffing.

use std::iter::once;

use super::codes::ScanCodes;
use super::quality::Quantiser;
use crate::backend::Bits;
use crate::backend::params::JpegWriteScan;
use crate::decode::jpeg::metadata::{
    APP0, APP1, APP2, APP13, JFIF_PREFIX, PROFILE_PREFIX, START_OF_SCAN, XMP_PREFIX,
};
use crate::decode::metadata::{exif, iptc};
use crate::encode::metadata::{OutputMetadata, warn_of_loss};
use crate::options::Subsampling;
use crate::pixels::Shape;
use crate::runtime::Runtime;

const BASELINE_FRAME: u8 = 0xc0;
const PROGRESSIVE_FRAME: u8 = 0xc2;
const HUFFMAN_TABLES: u8 = 0xc4;
const QUANTISERS: u8 = 0xdb;

/// The most that a segment holds.
const SEGMENT_BYTES: usize = 65_533;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Samples {
    Grey,
    Colour(Subsampling),
}

impl Samples {
    pub fn mcu_blocks(self) -> u32 {
        match self {
            Self::Grey => 1,
            Self::Colour(Subsampling::Full) => 3,
            Self::Colour(Subsampling::Quarter) => 6,
        }
    }

    pub fn has(self, component: u32) -> bool {
        (component as usize) < self.components().len()
    }

    /// For each component: its number, its blocks across and down an MCU, and its tables.
    fn components(self) -> &'static [[u8; 3]] {
        match self {
            Self::Grey => &[[1, 0x11, 0]],
            Self::Colour(Subsampling::Full) => &[[1, 0x11, 0], [2, 0x11, 1], [3, 0x11, 1]],
            Self::Colour(Subsampling::Quarter) => &[[1, 0x22, 0], [2, 0x11, 1], [3, 0x11, 1]],
        }
    }
}

pub(super) struct File {
    bytes: Vec<u8>,
    /// The scan's last bits, fewer than 32, are the lowest of `pending`.
    pending: u64,
    pending_count: usize,
}

impl File {
    /// With all that describes the picture but is no part of it.
    pub fn start(metadata: &OutputMetadata, runtime: &Runtime<'_>) -> Self {
        let mut file = Self { bytes: vec![0xff, 0xd8], pending: 0, pending_count: 0 };
        file.jfif(metadata.dpi);
        file.metadata(metadata, runtime);
        file.profile(metadata.profile(), runtime);
        file
    }

    /// Both sides fit in 16 bits.
    pub fn frame_header(
        &mut self,
        size: Shape,
        samples: Samples,
        quantisers: &[Quantiser; 2],
        is_progressive: bool,
    ) {
        let components = samples.components();
        let tables = (0..).zip(quantisers).take(components.len());
        let tables = tables.flat_map(|(number, quantiser)| once(number).chain(quantiser.steps));
        self.segment(QUANTISERS, &[&tables.collect::<Vec<_>>()]);
        let marker = if is_progressive { PROGRESSIVE_FRAME } else { BASELINE_FRAME };
        let depth = [8];
        let sides = [size.height, size.width].map(|side| (side as u16).to_be_bytes());
        let count = [components.len() as u8];
        self.segment(marker, &[&depth, &sides.concat(), &count, &components.concat()]);
    }

    pub fn start_scan(&mut self, samples: Samples, scan: &JpegWriteScan, codes: &ScanCodes) {
        let mut tables = Vec::new();
        for (number, table) in &codes.tables {
            tables.push(*number);
            tables.extend(table.counts);
            tables.extend(table.iter().map(|code| code.symbol));
        }
        self.segment(HUFFMAN_TABLES, &[&tables]);

        let components = match scan.first {
            0 => samples.components(),
            _ => &samples.components()[scan.component as usize..][..1],
        };
        // A component names its DC table and its AC table, or 0 for a kind that the scan lacks.
        let kinds = 0x10 * u8::from(scan.first == 0) + u8::from(scan.last > 0);
        let in_scan = components.iter().flat_map(|&[number, _, tables]| [number, kinds * tables]);
        let count = [components.len() as u8];
        let with_all_bits = [scan.first as u8, scan.last as u8, 0];
        self.segment(START_OF_SCAN, &[&count, &in_scan.collect::<Vec<_>>(), &with_all_bits]);
    }

    fn segment(&mut self, marker: u8, parts: &[&[u8]]) {
        let length = 2 + parts.iter().map(|part| part.len()).sum::<usize>();
        self.bytes.extend([0xff, marker]);
        self.bytes.extend((length as u16).to_be_bytes());
        parts.iter().for_each(|part| self.bytes.extend_from_slice(part));
    }

    fn jfif(&mut self, dpi: Option<f64>) {
        const VERSION: [u8; 2] = [1, 1];
        const NO_THUMBNAIL: [u8; 2] = [0, 0];
        // With no unit, two equal densities say only that the pixels are square.
        let is_per_inch = [u8::from(dpi.is_some())];
        let density = dpi.map_or(1, |dpi| (dpi.round() as u16).max(1)).to_be_bytes();
        self.segment(
            APP0,
            &[JFIF_PREFIX, &VERSION, &is_per_inch, &density, &density, &NO_THUMBNAIL],
        );
    }

    fn metadata(&mut self, metadata: &OutputMetadata, runtime: &Runtime<'_>) {
        let kinds =
            [("EXIF", exif::PREFIX, &metadata.exif_bytes()), ("XMP", XMP_PREFIX, &metadata.xmp)];
        for (name, prefix, bytes) in kinds.into_iter().filter(|(.., bytes)| !bytes.is_empty()) {
            if prefix.len() + bytes.len() <= SEGMENT_BYTES {
                self.segment(APP1, &[prefix, bytes]);
            } else {
                warn_of_loss(&format!("{name}, which is too large for a JPEG,"), runtime);
            }
        }
        if !metadata.iptc.is_empty() {
            let resource = iptc::as_resource(&metadata.iptc);
            for part in resource.chunks(SEGMENT_BYTES - iptc::JPEG_PREFIX.len()) {
                self.segment(APP13, &[iptc::JPEG_PREFIX, part]);
            }
        }
    }

    fn profile(&mut self, profile: &[u8], runtime: &Runtime<'_>) {
        let parts = profile.chunks(SEGMENT_BYTES - PROFILE_PREFIX.len() - 2);
        let Ok(count) = u8::try_from(parts.len()) else {
            return warn_of_loss("colour profile, which is too large for a JPEG,", runtime);
        };
        for (number, part) in (1..=count).zip(parts) {
            self.segment(APP2, &[PROFILE_PREFIX, &[number, count], part]);
        }
    }

    /// Continues the scan.
    pub fn add(&mut self, Bits { words, count }: Bits<'_>) {
        self.bytes.reserve(count / 8);
        words[..count / 32].iter().for_each(|&word| self.push(word, 32));
        if let rest @ 1.. = count % 32 {
            self.push(words[count / 32] >> (32 - rest), rest);
        }
    }

    #[inline(always)]
    fn push(&mut self, bits: u32, count: usize) {
        self.pending = self.pending << count | u64::from(bits);
        self.pending_count += count;
        if self.pending_count >= 32 {
            self.pending_count -= 32;
            self.stuff(&((self.pending >> self.pending_count) as u32).to_be_bytes());
        }
    }

    /// A zero follows each 0xff, which would otherwise begin a marker.
    #[inline(always)]
    fn stuff(&mut self, bytes: &[u8]) {
        if bytes.iter().all(|&byte| byte != 0xff) {
            return self.bytes.extend_from_slice(bytes);
        }
        for &byte in bytes {
            self.bytes.push(byte);
            self.bytes.extend((byte == 0xff).then_some(0));
        }
    }

    pub fn end_scan(&mut self) {
        let count = std::mem::take(&mut self.pending_count);
        let padded_with_ones = !(!self.pending << (32 - count)) as u32;
        self.stuff(&padded_with_ones.to_be_bytes()[..count.div_ceil(8)]);
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.bytes.extend([0xff, 0xd9]);
        self.bytes
    }
}
