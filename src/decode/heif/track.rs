//! The tracks of an animated AVIF, from the boxes of ISO/IEC 14496-12.

use std::ops::Range;
use std::time::Duration;

use heic_rs::boxes::{BoxHeader, BoxIter};
use heic_rs::meta::iprp::{Association, Properties};
use heic_rs::props::{ItemProps, gather};
use heic_rs::reader::Reader;

use super::broken;
use crate::pixels::{Delay, Shape};
use crate::runtime::{Result, Runtime};

/// In a sample entry: where its width and height are, and where its own boxes begin.
const ENTRY_SIZE_AT: usize = 24;
const ENTRY_BYTES: usize = 78;
/// A sample entry has a handful.
const MAX_PROPERTIES: usize = 64;
/// What a fault in a box is said to be in.
const WHAT: &str = "a track";

fn boxes(bytes: &[u8]) -> impl Iterator<Item = BoxHeader<'_>> {
    BoxIter::new(bytes).map_while(|found| found.ok())
}

/// The contents of the box at the end of a path of nested boxes.
fn find<'a>(bytes: &'a [u8], path: &[&[u8; 4]]) -> Option<&'a [u8]> {
    path.iter().try_fold(bytes, |bytes, name| Some(boxes(bytes).find(|it| it.is(name))?.payload))
}

/// A box that begins with a version and flags.
struct FullBox<'a> {
    version: u8,
    flags: u32,
    fields: Reader<'a>,
}

impl<'a> FullBox<'a> {
    fn find(bytes: &'a [u8], path: &[&[u8; 4]]) -> Option<Self> {
        let mut fields = Reader::new(find(bytes, path)?);
        let (version, flags) = fields.full_box(WHAT).ok()?;
        Some(Self { version, flags, fields })
    }

    fn word(&mut self) -> Option<u32> {
        self.fields.u32(WHAT).ok()
    }

    /// Version 1 has twice as many bytes for one.
    fn time(&mut self) -> Option<u64> {
        self.fields.uint(if self.version == 1 { 8 } else { 4 }, WHAT).ok()
    }

    /// Passes over when it was made and changed.
    fn after_dates(mut self) -> Option<Self> {
        self.time().and(self.time()).map(|_| self)
    }

    /// Rows of big-endian words, which follow their number.
    fn table<const N: usize>(mut self) -> Option<impl Iterator<Item = [u32; N]> + use<'a, N>> {
        let count = self.word()? as usize;
        let rows = self.fields.rest().as_chunks::<4>().0.as_chunks::<N>().0;
        Some(rows.iter().take(count).map(|row| row.map(u32::from_be_bytes)))
    }
}

/// A track of AV1 pictures.
pub(super) struct Track<'a> {
    /// Its `trak` box, and the sample table in that.
    whole: &'a [u8],
    table: &'a [u8],
    pub id: u32,
    pub size: Shape,
    /// The boxes of its sample entry.
    entry: &'a [u8],
}

impl<'a> Track<'a> {
    pub fn all(file: &'a [u8]) -> impl Iterator<Item = Self> {
        let tracks = boxes(find(file, &[b"moov"]).unwrap_or_default()).filter(|it| it.is(b"trak"));
        tracks.filter_map(|track| Self::open(track.payload))
    }

    fn open(whole: &'a [u8]) -> Option<Self> {
        let table = find(whole, &[b"mdia", b"minf", b"stbl"])?;
        let entry = find(find(table, &[b"stsd"])?.get(8..)?, &[b"av01"])?;
        let (fixed, entry) = entry.split_first_chunk::<ENTRY_BYTES>()?;
        let side = |at: usize| u32::from(u16::from_be_bytes([fixed[at], fixed[at + 1]]));
        let size = Shape::still(side(ENTRY_SIZE_AT), side(ENTRY_SIZE_AT + 2));
        let id = FullBox::find(whole, &[b"tkhd"])?.after_dates()?.word()?;
        Some(Self { whole, table, id, size, entry })
    }

    /// The track that it refers to in that way.
    pub fn link(&self, kind: &[u8; 4]) -> Option<u32> {
        Some(u32::from_be_bytes(*find(self.whole, &[b"tref", kind])?.first_chunk()?))
    }

    /// Whether it is alpha, if it is auxiliary at all. It may be a map of depths instead.
    pub fn may_be_alpha(&self) -> bool {
        find(self.entry, &[b"auxi"]).is_none_or(|kind| kind.ends_with(b":alpha\0"))
    }

    pub fn settings(&self) -> Result<BoxHeader<'a>> {
        BoxIter::new(self.entry).require(b"av1C", "av1C").map_err(broken)
    }

    /// Its sample entry has the boxes that an item has as properties.
    pub fn properties(&self) -> Result<ItemProps<'a>> {
        let boxes: Vec<_> = boxes(self.entry).take(MAX_PROPERTIES).collect();
        let all = (1..=boxes.len() as u16).map(|index| Association { index, essential: false });
        gather(&Properties { assoc: vec![(self.id, all.collect())], boxes }, self.id)
            .map_err(broken)
    }

    /// How many samples it claims.
    pub fn count(&self) -> usize {
        let count = || {
            let mut sizes = FullBox::find(self.table, &[b"stsz"])?;
            sizes.word().and(sizes.word())
        };
        count().unwrap_or(0) as usize
    }

    /// 0 is for ever. Browsers also repeat one that has no edit list.
    pub fn plays(&self) -> u32 {
        const REPEATS: u32 = 1;
        let plays = || {
            let mut edits = FullBox::find(self.whole, &[b"edts", b"elst"])?;
            if edits.flags & REPEATS == 0 {
                return Some(1);
            }
            let once = edits.word().and(edits.time()).filter(|&once| once > 0)?;
            let mut header = FullBox::find(self.whole, &[b"tkhd"])?.after_dates()?;
            let endless = if header.version == 1 { u64::MAX } else { u32::MAX.into() };
            let in_all = header.word().and(header.word()).and(header.time())?;
            u32::try_from(in_all.div_ceil(once)).ok().filter(|_| in_all != endless)
        };
        plays().unwrap_or(0)
    }

    /// It never ends. A sample that its tables leave out gets the usual delay.
    pub fn delays(&self) -> impl Iterator<Item = Delay> {
        let listed = || {
            let ticks = FullBox::find(self.whole, &[b"mdia", b"mdhd"])?.after_dates()?.word()?;
            let runs = FullBox::find(self.table, &[b"stts"])?.table()?;
            Some(runs.flat_map(move |[count, length]| {
                let seconds = Duration::from_secs(length.into()).checked_div(ticks);
                std::iter::repeat_n(Delay::from_file(seconds.unwrap_or_default()), count as usize)
            }))
        };
        listed().into_iter().flatten().chain(std::iter::repeat(Delay::DEFAULT))
    }

    fn sample_sizes(&self) -> Option<Box<dyn Iterator<Item = u32> + 'a>> {
        let mut sizes = FullBox::find(self.table, &[b"stsz"])?;
        Some(match sizes.word()? {
            0 => Box::new(sizes.table()?.map(|[size]| size)),
            common => Box::new(std::iter::repeat_n(common, self.count())),
        })
    }

    fn chunk_offsets(&self) -> Option<Box<dyn Iterator<Item = u64> + 'a>> {
        if let Some(offsets) = FullBox::find(self.table, &[b"stco"]) {
            return Some(Box::new(offsets.table()?.map(|[offset]| offset.into())));
        }
        let offsets = FullBox::find(self.table, &[b"co64"])?.table()?;
        Some(Box::new(offsets.map(|[high, low]| u64::from(high) << 32 | u64::from(low))))
    }

    /// Where each sample lies in the file, up to the first that is not all there. Its count must have
    /// been held to the limits.
    pub fn samples(&self, file_bytes: usize, runtime: &Runtime<'_>) -> Result<Vec<Range<usize>>> {
        let mut samples = Vec::new();
        let runs = FullBox::find(self.table, &[b"stsc"]).and_then(FullBox::table::<3>);
        let (Some(mut sizes), Some(offsets), Some(runs)) =
            (self.sample_sizes(), self.chunk_offsets(), runs)
        else {
            return Ok(samples);
        };
        let mut runs = runs.peekable();
        let mut in_a_chunk = 0;
        for (chunk, mut start) in (1..).zip(offsets) {
            while let Some([_, count, _]) = runs.next_if(|&[first, ..]| first <= chunk) {
                in_a_chunk = count as usize;
            }
            for size in sizes.by_ref().take(in_a_chunk) {
                let end = start.saturating_add(size.into());
                if end > file_bytes as u64 {
                    return Ok(samples);
                }
                runtime.memory.push(&mut samples, start as usize..end as usize)?;
                start = end;
            }
        }
        Ok(samples)
    }
}
