//! Finds a progressive JPEG's scans, and checks that they build on one another as they should.

use bytemuck::Zeroable;

use super::codes::Table;
use crate::backend::HuffmanCodes;

const PROGRESSIVE_FRAME: u8 = 0xc2;
const HUFFMAN_TABLES: u8 = 0xc4;
const FIRST_RESTART: u8 = 0xd0;
const END_OF_IMAGE: u8 = 0xd9;
const START_OF_SCAN: u8 = 0xda;
const QUANTISERS: u8 = 0xdb;
const RESTART_INTERVAL: u8 = 0xdd;
const COMMENT: u8 = 0xfe;
/// As in `libjpeg/shim.c`.
const MAX_SCANS: usize = 100;

pub struct Component {
    id: u8,
    /// Its blocks in each MCU, and the place of the first among those of all.
    pub across: usize,
    pub down: usize,
    pub first_slot: usize,
    /// Its blocks in the picture, without those that only fill an MCU.
    pub columns: usize,
    pub rows: usize,
}

pub struct Frame {
    pub components: Vec<Component>,
    pub mcus_across: usize,
    pub mcus_down: usize,
    pub mcu_blocks: usize,
}

pub struct Scan {
    /// Each component's place in the frame, and its codes. A refinement of DC has none.
    pub components: Vec<(usize, Option<Table>)>,
    /// The first and last coefficient, in zigzag order.
    pub first: u32,
    pub last: u32,
    pub is_refinement: bool,
    /// The lowest bit that it gives.
    pub shift: u32,
    /// MCUs from one restart marker to the next, or 0.
    pub restart_interval: usize,
    /// With no stuffing and no markers, and with zeros after it.
    pub data: Vec<u8>,
    /// Where in that each interval ends.
    pub ends: Vec<u32>,
}

/// What the markers so far have set.
#[derive(Default)]
struct State {
    /// For DC, and then for AC.
    codes: [[Option<HuffmanCodes>; 4]; 2],
    restart_interval: usize,
    /// For each component and coefficient, the lowest bit that has been given.
    lowest_bits: Vec<[Option<u32>; 64]>,
}

fn short(high: u8, low: u8) -> usize {
    u16::from_be_bytes([high, low]).into()
}

/// Also gives what follows the end marker.
pub fn parse(file: &[u8]) -> Option<(Frame, Vec<Scan>, &[u8])> {
    let mut rest = file.get(2..).filter(|rest| u32::try_from(rest.len()).is_ok())?;
    let mut state = State::default();
    let mut frame = None;
    let mut scans = Vec::new();
    while let &[0xff, marker, ref tail @ ..] = rest {
        if marker == END_OF_IMAGE {
            // Where the first coefficients lack bits, libjpeg smooths the picture.
            let is_whole = state.lowest_bits.iter().all(|bits| bits[..10] == [Some(0); 10]);
            return Some((frame?, scans, tail)).filter(|_| is_whole);
        }
        let &[high, low] = tail.first_chunk()?;
        let (segment, tail) = tail.split_at_checked(short(high, low))?;
        let segment = segment.get(2..)?;
        rest = tail;
        match (marker, &frame) {
            (PROGRESSIVE_FRAME, None) => {
                let found = frame.insert(Frame::parse(segment)?);
                state.lowest_bits = vec![[None; 64]; found.components.len()];
            }
            (HUFFMAN_TABLES, _) => state.read_codes(segment)?,
            (RESTART_INTERVAL, _) => {
                let &[high, low] = segment else { return None };
                state.restart_interval = short(high, low);
            }
            (START_OF_SCAN, Some(frame)) if scans.len() < MAX_SCANS => {
                let mut scan = state.read_scan_header(segment, frame)?;
                scan.unstuff(&mut rest)?;
                scans.push(scan);
            }
            (COMMENT, _) => {}
            // libjpeg has read these with the header.
            (QUANTISERS | 0xe0..=0xef, _) if scans.is_empty() => {}
            _ => return None,
        }
    }
    None
}

impl Frame {
    fn parse(segment: &[u8]) -> Option<Self> {
        let &[8, a, b, c, d, count @ (1 | 3), ref list @ ..] = segment else { return None };
        let (height, width) = (short(a, b), short(c, d));
        let list = list.as_chunks::<3>().0.get(..count.into())?;
        // A lone component is not interleaved, whatever its sampling factors say.
        let factors = |&[_, both, _]: &[u8; 3]| match count {
            1 => (1, 1),
            _ => (usize::from(both / 16), usize::from(both % 16)),
        };
        let most_across = list.iter().map(|it| factors(it).0).max().filter(|&most| most > 0)?;
        let most_down = list.iter().map(|it| factors(it).1).max().filter(|&most| most > 0)?;
        let mut frame = Self {
            components: Vec::new(),
            mcus_across: width.div_ceil(8 * most_across),
            mcus_down: height.div_ceil(8 * most_down),
            mcu_blocks: 0,
        };
        for entry in list {
            let (across, down) = factors(entry);
            let columns = (width * across).div_ceil(8 * most_across);
            let rows = (height * down).div_ceil(8 * most_down);
            if columns * rows == 0 || frame.components.iter().any(|other| other.id == entry[0]) {
                return None;
            }
            frame.components.push(Component {
                id: entry[0],
                across,
                down,
                first_slot: frame.mcu_blocks,
                columns,
                rows,
            });
            frame.mcu_blocks += across * down;
        }
        Some(frame).filter(|frame| frame.mcu_blocks <= 10)
    }
}

impl State {
    fn read_codes(&mut self, mut segment: &[u8]) -> Option<()> {
        while let Some(&which) = segment.split_off_first() {
            let mut codes = HuffmanCodes::zeroed();
            codes.counts.copy_from_slice(segment.split_off(..16)?);
            let count = codes.counts.iter().map(|&count| usize::from(count)).sum();
            codes.symbols.get_mut(..count)?.copy_from_slice(segment.split_off(..count)?);
            let class = self.codes.get_mut(usize::from(which / 16))?;
            *class.get_mut(usize::from(which % 16))? = Some(codes);
        }
        Some(())
    }

    fn read_scan_header(&mut self, segment: &[u8], frame: &Frame) -> Option<Scan> {
        let &[count @ 1..=3, ref list @ .., first, last, bits] = segment else { return None };
        let [first, last, bits_before, shift] = [first, last, bits / 16, bits % 16].map(u32::from);
        let is_dc = first == 0;
        let is_refinement = bits_before > 0;
        let is_sound = list.len() == 2 * usize::from(count)
            && if is_dc { last == 0 } else { count == 1 && (first..64).contains(&last) }
            && (!is_refinement || shift + 1 == bits_before)
            && shift <= 13;
        if !is_sound {
            return None;
        }
        let mut components: Vec<(usize, Option<Table>)> = Vec::new();
        for &[id, tables] in list.as_chunks().0 {
            let number = frame.components.iter().position(|component| component.id == id)?;
            let lowest_bits = &mut self.lowest_bits[number];
            let is_in_order = components.last().is_none_or(|&(before, _)| before < number)
                && (is_dc || lowest_bits[0].is_some());
            for lowest in &mut lowest_bits[first as usize..=last as usize] {
                if !is_in_order || lowest.replace(shift) != is_refinement.then_some(bits_before) {
                    return None;
                }
            }
            let table = match (is_dc, is_refinement) {
                (true, true) => None,
                (true, false) => {
                    let codes = self.codes[0].get(usize::from(tables / 16))?.as_ref()?;
                    Some(
                        Table::new(codes)
                            .filter(|_| codes.symbols.iter().all(|&size| size < 16))?,
                    )
                }
                (false, _) => {
                    Some(Table::new(self.codes[1].get(usize::from(tables % 16))?.as_ref()?)?)
                }
            };
            components.push((number, table));
        }
        let restart_interval = self.restart_interval;
        Some(Scan {
            components,
            first,
            last,
            is_refinement,
            shift,
            restart_interval,
            data: Vec::new(),
            ends: Vec::new(),
        })
    }
}

impl Scan {
    /// Takes its data from the start of `rest`.
    fn unstuff(&mut self, rest: &mut &[u8]) -> Option<()> {
        loop {
            self.data.extend(rest.split_off(..memchr::memchr(0xff, rest)?)?);
            match *rest.get(1)? {
                0 => self.data.push(0xff),
                code if code == FIRST_RESTART + (self.ends.len() % 8) as u8 => {
                    self.ends.push(self.data.len() as u32)
                }
                _ => break,
            }
            *rest = &rest[2..];
        }
        self.ends.push(self.data.len() as u32);
        self.data.extend([0; 8]);
        Some(())
    }
}
