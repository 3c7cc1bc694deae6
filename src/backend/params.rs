//! The constants and parameter structs of the `params.cuh` files in `kernels/`, which document them.

// Some are read only by the kernels.
#![allow(dead_code)]

use std::marker::PhantomData;

use bytemuck::{Pod, Zeroable};

use crate::pixels::Rect;

/// A texture object's handle.
pub(crate) type Texture = u64;

include!(concat!(env!("OUT_DIR"), "/params.rs"));

/// Where a kernel finds items of type `T`.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub(crate) struct Address<T>(u64, PhantomData<T>);

impl<T> Address<T> {
    pub const NULL: Self = Self::from_raw(0);

    pub const fn from_raw(address: u64) -> Self {
        Self(address, PhantomData)
    }

    pub fn raw(self) -> u64 {
        self.0
    }

    /// The address that lies `items` further on.
    pub fn add(self, items: usize) -> Self {
        Self::from_raw(self.0 + (items * size_of::<T>()) as u64)
    }

    /// The address that lies `items` further back. There need be no memory there.
    pub fn sub(self, items: usize) -> Self {
        Self::from_raw(self.0.wrapping_sub((items * size_of::<T>()) as u64))
    }

    pub fn cast<U>(self) -> Address<U> {
        Address::from_raw(self.0)
    }
}
