//! A file's Huffman codes, as the tables that the kernels look them up in.

use crate::backend::HuffmanCodes;
use crate::backend::params::{
    ADVANCE_SHIFT, Address, HuffmanTable, LONG_OFFSET, MIDDLE_OFFSET, NO_CODE, SIXTEEN_ZEROS,
    SIZE_SHIFT,
};
use crate::cpu::libjpeg::Component;
use crate::cuda::arena::{Arena, Room};
use crate::runtime::Result;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Dc,
    Ac,
}

impl Kind {
    /// The length of a symbol's value, and the coefficients that it covers.
    fn interpret(self, symbol: u8) -> (u8, u8) {
        match (self, symbol % 16) {
            (Self::Dc, size) => (size, 1),
            (Self::Ac, 0) if symbol != SIXTEEN_ZEROS => (0, 64),
            (Self::Ac, size) => (size, symbol / 16 + 1),
        }
    }
}

/// Those that an arena has. Most files have the same few.
#[derive(Default)]
pub(super) struct Tables(Vec<(Kind, HuffmanCodes, Address<HuffmanTable>)>);

impl Tables {
    /// The most that one picture's take.
    pub fn room() -> Room {
        Room { staged: 6 * Room::staged::<HuffmanTable>(1).staged, scratch: 0 }
    }

    /// For each of three components, its tables for DC and for AC. `None` if some codes do not fit,
    /// which can only be if they leave many bit patterns unused.
    pub fn of(
        &mut self,
        components: &[Component],
        arena: &mut Arena,
    ) -> Result<Option<[Address<HuffmanTable>; 6]>> {
        let mut addresses = [Address::NULL; 6];
        let codes =
            components.iter().cycle().flat_map(|it| [(Kind::Dc, &it.dc), (Kind::Ac, &it.ac)]);
        for (address, (kind, codes)) in addresses.iter_mut().zip(codes) {
            if let Some(known) = self.0.iter().find(|known| known.0 == kind && known.1 == *codes) {
                *address = known.2;
                continue;
            }
            if !fill(codes, kind, &mut arena.unstaged(1)?[0]) {
                return Ok(None);
            }
            *address = arena.keep(1);
            self.0.push((kind, codes.clone(), *address));
        }
        Ok(Some(addresses))
    }
}

/// Says whether the codes fit.
fn fill(codes: &HuffmanCodes, kind: Kind, table: &mut HuffmanTable) -> bool {
    let mut filled = 0;
    for code in codes.iter() {
        let (size, advance) = kind.interpret(code.symbol);
        let length = code.length as u16 + u16::from(size);
        let meaning = length | u16::from(size) << SIZE_SHIFT | u16::from(advance) << ADVANCE_SHIFT;
        let next_code = ((code.bits + 1) << (16 - code.length)) as i32;
        let end = place(next_code);
        if end == place(next_code - 1) {
            return false;
        }
        table.meanings[filled..end].fill(meaning);
        filled = end;
    }
    table.meanings[filled..].fill(NO_CODE);
    true
}

fn place(next_16_bits: i32) -> usize {
    let middle = next_16_bits / 8 + MIDDLE_OFFSET;
    (next_16_bits / 64).max(middle).max(next_16_bits + LONG_OFFSET) as usize
}
