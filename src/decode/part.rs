//! A file that is only part of what a job reads: an overlay, or one of several that are joined.

use std::rc::Rc;
use std::sync::Arc;

use super::{Bytes, Selected, Source};
use crate::backend::Backend;
use crate::pixels::Selection;
use crate::runtime::{Need, Result, Runtime};
use crate::stream::{Boxed, Header};

/// It is held whole, so even a video's length is known.
#[derive(Clone)]
pub(crate) struct Part {
    pub header: Header,
    file: Arc<Vec<u8>>,
    selected: Selected<'static>,
}

impl Part {
    pub fn open(file: Arc<Vec<u8>>, runtime: &Runtime<'_>) -> Result<Self> {
        let source = || Source::of_held(Bytes::shared(file.clone()), runtime);
        let selected = source()?.select(Selection::ALL, runtime)?;
        let mut header = selected.header.clone();
        if header.is_live() {
            header = header.counted(source()?.info(runtime)?.delays.len());
        }
        Ok(Self { header, file, selected })
    }

    /// For a job whose batches have been halved `halvings` times.
    pub fn header_with(&self, halvings: u32) -> Header {
        let mut header = self.selected.header.clone();
        header.halvings = halvings;
        header
    }

    pub fn need(&self, halvings: u32) -> Need {
        self.selected.need(&self.header_with(halvings), 1)
    }

    pub fn decoding_time(&self) -> f64 {
        self.selected.decoding_time(self.header.shape().count)
    }

    pub fn stream<'a, B: Backend + 'a>(
        &self,
        backend: &Rc<B>,
        halvings: u32,
    ) -> Result<Boxed<'a, B>> {
        // Its headers' memory has been reserved, and their warnings given.
        let runtime = backend.runtime().already_reserved();
        let source = Source::of_held(Bytes::shared(self.file.clone()), &runtime)?;
        let mut selected = source.select(Selection::ALL, &runtime)?;
        selected.header.halvings = halvings;
        Ok(selected.stream(backend.clone(), None))
    }
}
