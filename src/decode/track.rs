//! The picture of a video file, which another program decodes. Its container lists every frame's
//! time, so a job treats it as it does an animation.

use std::any::Any;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use super::planes::{FrameLayout, Unpacking};
use super::{Content, Listing, Reader, Selected};
use crate::backend::Pixels;
use crate::options::ColorMatrix;
use crate::pixels::Selection;
use crate::runtime::{Need, Result, Runtime};
use crate::stream::{Boxed, Header, Picked};

/// Gives the video file that `reader` is at the start of. If it is none, the reader is left as it was.
/// The path is the reader's, if it has one.
pub(crate) type VideoOpener =
    fn(&mut Reader<'_>, Option<&Path>, &Runtime<'_>) -> Result<Option<Arc<dyn VideoFile>>>;

pub(crate) trait VideoFile: Any + Send + Sync {
    /// Lists the frames up to the end of `selection`. A `matrix` overrules the file's own.
    fn open(
        &self,
        selection: Selection,
        matrix: Option<ColorMatrix>,
        runtime: &Runtime<'_>,
    ) -> Result<(Listing, Track)>;
}

pub(crate) trait FrameDecoder {
    /// The frames with these `numbers`, which rise. A later call may go back.
    fn decode(&mut self, numbers: &[usize], runtime: &Runtime<'_>) -> Result<Vec<&[u8]>>;
}

/// Gives a decoder that will be asked for no frame from this number on.
type NewDecoder = dyn Fn(usize) -> Box<dyn FrameDecoder>;

pub(crate) struct Track {
    pub layout: FrameLayout,
    /// What a decoder holds besides the frames that it was last asked for.
    pub buffered_bytes: u64,
    pub new_decoder: Box<NewDecoder>,
}

/// A track, and what a job makes of its frames.
pub(crate) struct Reading {
    track: Track,
    unpacking: Unpacking,
}

impl Track {
    pub(super) fn select<'a>(
        self,
        listing: Listing,
        selection: Selection,
        runtime: &Runtime<'_>,
    ) -> Result<Selected<'a>> {
        let time = selection.among(&listing.timeline.delays)?.time;
        let (mut header, selection) = listing.select(selection, runtime)?;
        let unpacking = Unpacking::new(self.layout, &mut header);
        let content = Content::Track(Rc::new(Reading { track: self, unpacking }));
        Ok(Selected { time: Some(time), ..Selected::of_content(header, content, selection) })
    }
}

impl Reading {
    pub(super) fn need(&self, header: &Header) -> Need {
        self.unpacking.need(header) + Need::host(self.track.buffered_bytes)
    }

    pub(super) fn stream<'a, B: Pixels + 'a>(
        &self,
        backend: Rc<B>,
        header: Header,
        selection: Selection,
    ) -> Boxed<'a, B> {
        let mut decoder = (self.track.new_decoder)(selection.end);
        let unpacker = self.unpacking.on(&*backend);
        Box::new(Picked::new(header, selection, move |wanted: &[usize]| {
            let runtime = backend.runtime();
            let decoder = &mut *decoder;
            let frames = runtime.stage("read", move || decoder.decode(wanted, runtime))?;
            unpacker.unpack(&*backend, &frames)
        }))
    }
}
