//! A file that is held whole.

use std::ops::Deref;
use std::sync::Arc;

/// The caller's bytes, or those that a reader gave. Clones share them.
#[derive(Clone)]
pub(crate) enum Bytes<'a> {
    Borrowed(&'a [u8]),
    Owned(Arc<Vec<u8>>),
}

impl Bytes<'_> {
    /// The same bytes, for work that may outlive the job.
    pub fn to_static(&self) -> Bytes<'static> {
        match self {
            Self::Borrowed(bytes) => Bytes::Owned(Arc::new(bytes.to_vec())),
            Self::Owned(bytes) => Bytes::Owned(bytes.clone()),
        }
    }
}

impl Deref for Bytes<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Borrowed(bytes) => bytes,
            Self::Owned(bytes) => bytes,
        }
    }
}

impl AsRef<[u8]> for Bytes<'_> {
    fn as_ref(&self) -> &[u8] {
        self
    }
}
