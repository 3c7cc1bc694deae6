//! The orders in which a block's coefficients are coded, and their contexts. Sections 6.5.3 to 6.5.5
//! and 9.3.4.2.5.

use std::sync::LazyLock;

#[derive(Clone, Copy, PartialEq)]
pub enum Scan {
    Diagonal,
    Horizontal,
    Vertical,
}

/// A square of up to 8x8.
pub struct Order {
    /// The column and row of each step.
    pub places: [[u8; 2]; 64],
    /// The step for each row and column.
    pub steps: [[u8; 8]; 8],
}

pub struct Tables {
    /// For squares with sides of 1, 2, 4 and 8.
    pub orders: [Order; 4],
    /// For each step in a group of 4x4, the context of its significance. The first four rows are for
    /// a group of a larger block, by whether the groups on its right (1) and below it (2) have
    /// coefficients. The last is for a block of 4x4.
    pub contexts: [[u8; 16]; 5],
}

impl Scan {
    pub fn tables(self) -> &'static Tables {
        static ALL: LazyLock<[Tables; 3]> =
            LazyLock::new(|| [Scan::Diagonal, Scan::Horizontal, Scan::Vertical].map(Scan::make));
        &ALL[self as usize]
    }

    fn make(self) -> Tables {
        /// Table 9-50, row by row.
        const IN_SMALL_BLOCK: [u8; 16] = [0, 1, 4, 5, 2, 3, 4, 5, 6, 6, 8, 8, 7, 7, 8, 8];
        let orders = [1, 2, 4, 8].map(|side| self.order(side));
        let context = |kind: usize, [x, y]: [u8; 2]| match kind {
            0 => u8::from(x + y == 0) + u8::from(x + y < 3),
            1 => 2_u8.saturating_sub(y),
            2 => 2_u8.saturating_sub(x),
            3 => 2,
            _ => IN_SMALL_BLOCK[usize::from(4 * y + x)],
        };
        let row = |kind: usize| std::array::from_fn(|step| context(kind, orders[2].places[step]));
        Tables { contexts: std::array::from_fn(row), orders }
    }

    fn order(self, side: u8) -> Order {
        let mut all: Vec<[u8; 2]> = (0..side * side).map(|at| [at % side, at / side]).collect();
        all.sort_by_key(|&[x, y]| match self {
            Self::Diagonal => (x + y, x),
            Self::Horizontal => (y, x),
            Self::Vertical => (x, y),
        });
        let mut order = Order { places: [[0; 2]; 64], steps: [[0; 8]; 8] };
        for (step, [x, y]) in all.into_iter().enumerate() {
            order.places[step] = [x, y];
            order.steps[usize::from(y)][usize::from(x)] = step as u8;
        }
        order
    }
}
