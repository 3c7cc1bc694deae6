//! What a part of a job may hold in host memory, whatever its pixels show.

use std::ops::{Add, AddAssign, Mul};

pub(crate) const KIB: u64 = 1 << 10;
pub(crate) const MIB: u64 = 1 << 20;

/// In bytes.
#[derive(Clone, Copy, Default)]
pub(crate) struct Need {
    pub on_cpu: u64,
    pub on_gpu: u64,
}

impl Need {
    /// For what the host holds with either backend.
    pub fn host(bytes: u64) -> Self {
        Self { on_cpu: bytes, on_gpu: bytes }
    }

    /// For what the GPU holds instead, if there is one.
    pub fn backend(bytes: u64) -> Self {
        Self { on_cpu: bytes, on_gpu: 0 }
    }

    /// For what the host holds only if there is a GPU.
    pub fn beside_gpu(bytes: u64) -> Self {
        Self { on_cpu: 0, on_gpu: bytes }
    }

    /// For parts that do not hold their memory at the same time.
    pub fn max(self, other: Self) -> Self {
        self.zip(other, u64::max)
    }

    fn zip(self, other: Self, join: fn(u64, u64) -> u64) -> Self {
        Self { on_cpu: join(self.on_cpu, other.on_cpu), on_gpu: join(self.on_gpu, other.on_gpu) }
    }
}

impl Add for Need {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.zip(other, u64::saturating_add)
    }
}

impl AddAssign for Need {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Mul<u64> for Need {
    type Output = Self;

    fn mul(self, times: u64) -> Self {
        self.zip(Self::host(times), u64::saturating_mul)
    }
}
