//! Inputs with several pictures and no timing: a TIFF's pages, a HEIF's items, or files that follow
//! one another. A job reads the first, unless it names frames. Then each page is a frame.

use std::rc::Rc;
use std::sync::Arc;

use super::metadata::directory::Tagged;
use super::{Bytes, Content, Kept, Listing, Selected, concatenated, file, heif, tiff};
use crate::backend::Backend;
use crate::model::{
    Conversion, Delay, Depth, Error, Limits, Result, Selection, Space, Timeline, WarningKind,
    Watch, within,
};
use crate::stream::Header;

/// The list of pages takes memory, even if only the first is read.
const MOST_PAGES: u64 = 1 << 20;

#[derive(Clone)]
pub(crate) enum Page<'a> {
    File(Bytes<'a>),
    /// With the offset of its directory.
    Tiff(Bytes<'a>, u64),
    /// With the number of its item.
    Heif(Bytes<'a>, u32),
}

/// There is at least one.
pub(crate) struct Pages<'a> {
    all: Arc<[Page<'a>]>,
    /// The headers of the first.
    pub first: (Listing, Content<'a>),
    /// What hides further pages.
    damage: Option<String>,
    limits: Limits,
}

impl<'a> Page<'a> {
    fn open(&self, limits: &Limits) -> Result<(Listing, Content<'a>)> {
        let still = |(listing, still)| (listing, Content::Still(still));
        let (listing, content) = match self.clone() {
            Self::File(file) => file::open(file, limits)?,
            Self::Tiff(file, offset) => still(tiff::open(file, offset, limits)?),
            Self::Heif(file, item) => still(heif::open(file, item, limits)?),
        };
        listing.check(limits).map(|()| (listing, content))
    }

    /// Its picture, as one of the frames that `all` describes.
    pub(super) fn load<B: Backend + 'a>(
        &self,
        backend: &Rc<B>,
        all: &Header,
        limits: Limits,
    ) -> Result<B::Frames> {
        let (listing, content) = self.open(&limits)?;
        let (header, selection) = listing.select(Selection::FIRST, backend.watch())?;
        let conversion = (header.color.space != all.color.space)
            .then(|| Conversion::or_warn(&header.color.space, header.depth, backend.watch()));
        let selected = Selected { header, frames: Kept::Listed(content, selection) };
        let batch = selected.stream(backend.clone(), limits, None).next(1)?;
        let frames = batch.ok_or_else(|| Error::internal("a page has no picture"))?.frames;
        backend.narrow(&super::convert(&**backend, frames, conversion.flatten().as_ref())?)
    }
}

fn files(mut stream: Bytes<'_>) -> Result<Vec<Page<'_>>> {
    let mut pages = Vec::new();
    while let Some(length) = concatenated::first_length(&stream) {
        pages.push(Page::File(stream.part(0..length)));
        stream = stream.part(length..stream.len());
        within(pages.len() as u64, MOST_PAGES, "pages", || "the input has at least".into())?;
    }
    pages.push(Page::File(stream));
    Ok(pages)
}

impl<'a> Pages<'a> {
    pub fn open(file: Bytes<'a>, limits: &Limits) -> Result<Self> {
        let (all, damage) = if let Some(tagged) = Tagged::open(&file) {
            let (offsets, damage) = tiff::pages(tagged)?;
            (offsets.into_iter().map(|offset| Page::Tiff(file.clone(), offset)).collect(), damage)
        } else if heif::is_heif(&file) {
            (
                heif::pages(&file)?
                    .into_iter()
                    .map(|item| Page::Heif(file.clone(), item))
                    .collect(),
                None,
            )
        } else {
            (files(file)?, None)
        };
        Ok(Self { first: all[0].open(limits)?, all: all.into(), damage, limits: *limits })
    }

    pub fn select(mut self, selection: Selection, watch: &Watch<'_>) -> Result<Selected<'a>> {
        self.damage.take().map_or(Ok(()), |damage| watch.damaged(damage))?;
        let count = self.all.len();
        let is_animation = self.first.0.timeline.delays.len() > 1;
        if count > 1 && selection.is_named && !is_animation {
            return self.into_frames(selection, watch);
        }
        if count > 1 {
            let advice = if is_animation { "" } else { "; `--frames 0..` makes each a frame" };
            watch.warn(
                WarningKind::Ignored,
                format!("only the first of {count} pages is read{advice}"),
            );
        }
        Selected::of_listing(self.first, selection, watch)
    }

    fn into_frames(self, selection: Selection, watch: &Watch<'_>) -> Result<Selected<'a>> {
        let delays = vec![Delay::DEFAULT; self.all.len()];
        let (kept, kept_delays) = selection.among(&delays)?;
        let open = |page: usize| {
            self.all[page].open(&self.limits).map_err(|error| error.about(format!("page {page}")))
        };
        let (mut listing, content) = open(kept.start)?;
        if kept_delays.len() == 1 {
            return Selected::of_listing((listing, content), Selection::FIRST, watch);
        }
        self.limits.check_input(listing.size.times(kept_delays.len()))?;
        for page in (kept.start..kept.end).step_by(kept.step) {
            watch.check()?;
            let (other, _) = open(page)?;
            if other.size != listing.size || other.timeline.delays.len() > 1 {
                return Err(Error::options(format!(
                    "page {page} is not a still of {}, like page {}, so they cannot be frames together; read them one by one",
                    listing.size, kept.start
                )));
            }
            listing.color.grey &= other.color.grey;
            listing.color.no_alpha &= other.color.no_alpha;
            if other.color.space != listing.color.space {
                listing.color.space = Space::default();
            }
        }
        let listing =
            Listing { timeline: Timeline::looping(delays), depth: Depth::Eight, ..listing };
        Selected::of_listing((listing, Content::Pages(self.all)), selection, watch)
    }
}
