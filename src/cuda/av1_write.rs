//! The GPU's side of the AV1 writer.

use super::av1_modes::Blocks;
use super::{Cuda, GpuFrames, av1_code, av1_modes, on_the_queue};
use crate::backend::params::{Av1Distribution, Av1Tables};
use crate::backend::{Av1Settings, Av1Writing, Digits};
use crate::runtime::Result;

impl Av1Writing for Cuda<'_> {
    type Blocks = Blocks;

    on_the_queue! {
        fn choose_blocks(frames: &GpuFrames, settings: Av1Settings<'_>) -> (Blocks, bool)
            => av1_modes::choose;
        fn code_tiles(blocks: &Blocks, distributions: &[Av1Distribution], tables: &Av1Tables) -> Vec<Digits>
            => av1_code::code;
    }
}
