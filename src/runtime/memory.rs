//! How a job reserves host memory before it allocates it.

use std::sync::Arc;

use super::{Account, Error, ErrorKind, Result, Stop};

#[derive(Clone, Default)]
pub(crate) struct Memory {
    pub account: Arc<Account>,
    pub(super) stop: Stop,
}

impl Memory {
    /// Waits until the budget has room, and then takes `bytes` more for the rest of the job.
    pub fn reserve(&self, bytes: u64) -> Result<()> {
        self.account.add(bytes, &self.stop)
    }

    /// Runs `work`, and then gives back all that it reserved.
    pub fn scoped<T>(&self, work: impl FnOnce() -> T) -> T {
        let before = self.account.held();
        let result = work();
        self.account.give_back(self.account.held().saturating_sub(before));
        result
    }

    /// Makes room for `count` more items, and reserves what the list grows by.
    pub fn grow<T>(&self, list: &mut Vec<T>, count: usize) -> Result<()> {
        let length = list.len().saturating_add(count);
        if length <= list.capacity() {
            return Ok(());
        }
        let capacity = length.max(list.capacity() + list.capacity() / 2);
        self.reserve(((capacity - list.capacity()) as u64).saturating_mul(size_of::<T>() as u64))?;
        list.try_reserve_exact(capacity - list.len())
            .map_err(|error| Error::caused(ErrorKind::OutOfMemory, error))
    }

    /// Adds to a list whose length a file decides.
    pub fn push<T>(&self, list: &mut Vec<T>, item: T) -> Result<()> {
        self.grow(list, 1).map(|()| list.push(item))
    }
}
