//! Grids, and kernels launched on them.

use bytemuck::Pod;
use cust::sys;

use super::{Kernel, Queue};
use crate::backend::params::{THREADS, TILE_HEIGHT, TILE_WIDTH};
use crate::pixels::Shape;
use crate::runtime::Result;

#[derive(Clone, Copy)]
pub(crate) struct Launch {
    pub grid: [u32; 3],
    pub threads: u32,
    /// The blocks wait for one another, so all must be resident at once.
    pub cooperative: bool,
}

impl Launch {
    pub fn of(grid: [u32; 3]) -> Self {
        Self { grid, threads: THREADS, cooperative: false }
    }

    /// A thread for each of `items`.
    pub fn flat(items: usize) -> Self {
        Self::of([items.div_ceil(THREADS as usize) as u32, 1, 1])
    }

    /// A thread for each pixel, in tiles, with a layer for each frame.
    pub fn tiles(shape: Shape) -> Self {
        Self::of([
            shape.width.div_ceil(TILE_WIDTH),
            shape.height.div_ceil(TILE_HEIGHT),
            shape.count as u32,
        ])
    }
}

impl Queue<'_> {
    /// # Safety
    /// Every address in `params` must be good for what the kernel does with it on this grid.
    pub unsafe fn launch<P: Pod>(
        &self,
        kernel: &Kernel<P>,
        launch: Launch,
        mut params: P,
    ) -> Result<()> {
        let function = self.context().function(kernel, &self.runtime)?;
        let Launch { grid: [x, y, z], threads, cooperative } = launch;
        let stream = self.stream();
        let arguments = &mut (&raw mut params).cast();
        // SAFETY: the kernel takes one `P`, and the caller vouches for its contents.
        self.call("launch a kernel", || unsafe {
            match cooperative {
                true => sys::cuLaunchCooperativeKernel(
                    function, x, y, z, threads, 1, 1, 0, stream, arguments,
                ),
                false => sys::cuLaunchKernel(
                    function,
                    x,
                    y,
                    z,
                    threads,
                    1,
                    1,
                    0,
                    stream,
                    arguments,
                    std::ptr::null_mut(),
                ),
            }
        })
    }
}
