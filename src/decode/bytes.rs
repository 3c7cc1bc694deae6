//! A file that is held whole.

use std::ops::{Deref, Range};
use std::sync::Arc;

/// The caller's bytes, or part of those that a reader gave. Clones share them.
#[derive(Clone)]
pub(crate) enum Bytes<'a> {
    Borrowed(&'a [u8]),
    Owned(Arc<Vec<u8>>, Range<usize>),
}

impl Bytes<'_> {
    pub fn owned(bytes: Vec<u8>) -> Self {
        Self::shared(Arc::new(bytes))
    }

    pub fn shared(bytes: Arc<Vec<u8>>) -> Self {
        let all = 0..bytes.len();
        Self::Owned(bytes, all)
    }

    pub fn part(&self, part: Range<usize>) -> Self {
        match self {
            Self::Borrowed(bytes) => Self::Borrowed(&bytes[part]),
            Self::Owned(bytes, own) => {
                Self::Owned(bytes.clone(), own.start + part.start..own.start + part.end)
            }
        }
    }

    /// What [`Self::to_static`] allocates.
    pub fn bytes_to_make_static(&self) -> u64 {
        if let Self::Borrowed(bytes) = self { bytes.len() as u64 } else { 0 }
    }

    /// The same bytes, for work that may outlive the job.
    pub fn to_static(&self) -> Bytes<'static> {
        match self {
            Self::Borrowed(bytes) => Bytes::owned(bytes.to_vec()),
            Self::Owned(bytes, own) => Bytes::Owned(bytes.clone(), own.clone()),
        }
    }
}

impl Deref for Bytes<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Borrowed(bytes) => bytes,
            Self::Owned(bytes, own) => &bytes[own.clone()],
        }
    }
}

impl AsRef<[u8]> for Bytes<'_> {
    fn as_ref(&self) -> &[u8] {
        self
    }
}
