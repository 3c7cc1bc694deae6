//! The GPU's side of the VP8 writer.

use super::driver::Buffer;
use super::vp8_modes::Macroblocks;
use super::{Canvas, Cuda, GpuFrames, on_the_queue, vp8_changes, vp8_code, vp8_modes};
use crate::backend::params::{Vp8Change, Vp8Quality, Vp8Statistics, Vp8Tables, Vp8Tolerance};
use crate::backend::{Patches, Vp8Header, Vp8Writing};
use crate::pixels::Shape;
use crate::runtime::Result;

impl Vp8Writing for Cuda<'_> {
    type Squares = Canvas;
    type Changed = Buffer<u8>;
    type Macroblocks = Macroblocks;

    on_the_queue! {
        fn new_squares(size: Shape) -> Canvas => Canvas::new;
        fn find_changed_squares(squares: &mut Canvas, frames: &GpuFrames, tolerance: Vp8Tolerance) -> (Buffer<u8>, Vec<Vp8Change>)
            => vp8_changes::find;
        fn choose_modes(patches: &Patches<'_, GpuFrames, Buffer<u8>>, quality: &Vp8Quality, tables: &Vp8Tables) -> (Macroblocks, Vec<Vp8Statistics>)
            => vp8_modes::choose;
        fn alpha_planes(macroblocks: &Macroblocks, patches: &[usize]) -> Vec<Vec<u8>> => vp8_modes::alpha_planes;
        fn code_partitions(macroblocks: &Macroblocks, headers: Vec<Vp8Header>) -> Vec<[Vec<u8>; 2]> => vp8_code::code;
    }
}
