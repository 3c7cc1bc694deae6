//! Inputs with several pictures and no timing: a TIFF's pages, a HEIF's items, or files that follow
//! one another. A job reads the first, unless it names frames. Then each page is a frame.

use std::rc::Rc;
use std::sync::Arc;

use super::metadata::directory::Tagged;
use super::{Bytes, Content, Listing, Selected, concatenated, file, heif, jpeg, square, tiff};
use crate::backend::Backend;
use crate::pixels::{Conversion, Delay, Density, Depth, Selection, Timeline};
use crate::runtime::{Error, ErrorKind, Limit, Need, Result, Runtime};
use crate::stream::{Header, Timing};

/// The list of pages takes memory, even if only the first is read.
const MAX_PAGES: u64 = 1 << 20;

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
    all: Vec<Page<'a>>,
    /// The headers of the first.
    pub first: (Listing, Content<'a>),
    /// What hides further pages.
    damage: Option<String>,
    /// A JPEG, which may be several. Searching it would take a tenth of a thumbnail's time on a GPU,
    /// so unless frames are named that is left to its reader, which finds its end anyway.
    unsearched: Option<Bytes<'a>>,
}

impl<'a> Page<'a> {
    fn open(&self, runtime: &Runtime<'_>) -> Result<(Listing, Content<'a>)> {
        let still = |(listing, still)| (listing, Content::Still(still));
        let (listing, content) = match self.clone() {
            Self::File(file) => file::open(file, runtime)?,
            Self::Tiff(file, offset) => still(tiff::open(file, offset, runtime)?),
            Self::Heif(file, item) => still(heif::open(file, item, runtime)?),
        };
        listing.check(&runtime.limits).map(|()| (listing, content))
    }

    /// Makes `all` describe this page too, and gives what it takes to load it.
    fn admit(&self, all: &mut Listing, runtime: &Runtime<'_>) -> Result<Need> {
        runtime.memory.scoped(|| {
            let before = runtime.memory.account.held();
            let (listing, content) = self.open(runtime)?;
            admit(all, &listing)?;
            let metadata = Need::host(runtime.memory.account.held() - before);
            Ok(metadata + loading(&listing, &content))
        })
    }

    /// Its picture, as one of the frames that `all` describes.
    pub(super) fn load<B: Backend + 'a>(&self, backend: &Rc<B>, all: &Header) -> Result<B::Frames> {
        // The job has reserved what the most costly page takes.
        let page = self.open(&backend.runtime().already_reserved())?;
        let selected = Selected::of_listing(page, Selection::FIRST, backend.runtime())?;
        let header = &selected.header;
        let conversion = (header.color.space != all.color.space)
            .then(|| Conversion::or_warn(&header.color.space, header.depth, backend.runtime()));
        let batch = selected.stream(backend.clone(), None).next(1)?;
        let frames = batch.ok_or_else(|| Error::internal("a page has no picture"))?.frames;
        backend.narrow(&super::convert(&**backend, frames, conversion.flatten().as_ref())?)
    }
}

/// What it takes to load a page as one of several.
fn loading(listing: &Listing, content: &Content<'_>) -> Need {
    let mut header = Header::new(listing.size, Timing::Listed([Delay::DEFAULT].into()), 1);
    header.depth = listing.depth;
    // It may be converted to sRGB.
    let squared = header.resized(listing.squared_size(), true);
    content.need(&header, 1) + square::need(header.size, &squared) + squared.frames_in_hand(0)
}

/// Adds the pages of one file, and gives any damage that hides further ones.
fn list<'a>(
    file: Bytes<'a>,
    pages: &mut Vec<Page<'a>>,
    runtime: &Runtime<'_>,
) -> Result<Option<String>> {
    let mut add = |page: Page<'a>| {
        Limit::new(MAX_PAGES, "pages").check(pages.len() as u64 + 1, "the input has at least")?;
        runtime.stop.check().and_then(|()| runtime.memory.push(pages, page))
    };
    if let Some(tagged) = Tagged::open(&file) {
        return tiff::pages(tagged, |offset| add(Page::Tiff(file.clone(), offset)));
    }
    if heif::is_heif(&file) && !heif::animation::is_animated(&file) {
        let items = runtime.memory.scoped(|| heif::pages(&file, runtime))?;
        items.into_iter().try_for_each(|item| add(Page::Heif(file.clone(), item)))?;
    } else {
        add(Page::File(file))?;
    }
    Ok(None)
}

impl<'a> Pages<'a> {
    pub fn open(input: Bytes<'a>, runtime: &Runtime<'_>) -> Result<Self> {
        let Some((listing, photo)) = jpeg::open(&input, runtime)? else {
            return Self::listed(input, runtime);
        };
        listing.check(&runtime.limits)?;
        Ok(Self {
            all: [Page::File(input.clone())].into(),
            first: (listing, Content::Jpeg(photo)),
            damage: None,
            unsearched: Some(input),
        })
    }

    fn listed(input: Bytes<'a>, runtime: &Runtime<'_>) -> Result<Self> {
        let mut all = Vec::new();
        let mut damage = None;
        for file in concatenated::files(input) {
            match list(file, &mut all, runtime) {
                Err(error) if all.is_empty() || error.kind() != ErrorKind::BadInput => {
                    return Err(error);
                }
                found => damage = damage.or(found.unwrap_or_else(|error| Some(error.to_string()))),
            }
        }
        Ok(Self { first: all[0].open(runtime)?, all, damage, unsearched: None })
    }

    pub fn select(mut self, selection: Selection, runtime: &Runtime<'_>) -> Result<Selected<'a>> {
        if let Some(input) = self.unsearched.take().filter(|_| selection.is_named) {
            self = Self::listed(input, runtime)?;
        }
        self.damage.take().map_or(Ok(()), |damage| runtime.report.damaged(damage))?;
        let count = self.all.len();
        let is_animation = self.first.0.timeline.delays.len() > 1;
        if count > 1 && selection.is_named && !is_animation {
            return self.into_frames(selection, runtime);
        }
        warn_of_others(count, !is_animation, runtime);
        Selected::of_listing(self.first, selection, runtime)
    }

    /// The frames end before the first page that cannot be one of them.
    fn into_frames(self, mut selection: Selection, runtime: &Runtime<'_>) -> Result<Selected<'a>> {
        runtime.memory.reserve(3 * (size_of::<Delay>() * self.all.len()) as u64)?;
        let delays = vec![Delay::DEFAULT; self.all.len()];
        let kept = selection.among(&delays)?.selection;
        let before = runtime.memory.account.held();
        let first = self.all[kept.start].open(runtime);
        let (mut listing, content) =
            first.map_err(|error| error.about(format!("page {}", kept.start)))?;
        let mut count = 1;
        let mut need =
            Need::host(runtime.memory.account.held() - before) + loading(&listing, &content);
        for page in (kept.start..kept.end).step_by(kept.step).skip(1) {
            runtime.stop.check()?;
            match self.all[page].admit(&mut listing, runtime) {
                Ok(own) => need = need.max(own),
                Err(cause) if matches!(cause.kind(), ErrorKind::BadInput | ErrorKind::Limit) => {
                    let message = format!("page {page} and those after it are left out: {cause}");
                    runtime.report.ignored(message);
                    selection.end = selection.start + (page - kept.start);
                    break;
                }
                Err(error) => return Err(error),
            }
            count += 1;
            runtime.limits.check_input(listing.squared_size().times(count))?;
        }
        if count == 1 {
            return Selected::of_listing((listing, content), Selection::FIRST, runtime);
        }
        // Each page makes its own pixels square.
        listing.metadata.dpi = listing.density.and_then(Density::dpi);
        let listing = Listing {
            size: listing.squared_size(),
            density: None,
            timeline: Timeline::looping(delays),
            depth: Depth::Eight,
            ..listing
        };
        Selected::of_listing(
            (listing, Content::Pages(Arc::new(self.all), need)),
            selection,
            runtime,
        )
    }
}

/// For a job that reads the first of `count` pages.
pub(super) fn warn_of_others(count: usize, are_stills: bool, runtime: &Runtime<'_>) {
    if count > 1 {
        let advice = if are_stills { "; `frames=0..` makes each page a frame" } else { "" };
        let message = format!("only the first of {count} pages is read{advice}");
        runtime.report.ignored(message);
    }
}

/// Makes `all` describe `page` too.
fn admit(all: &mut Listing, page: &Listing) -> Result<()> {
    let size = all.squared_size();
    if page.squared_size() != size || page.timeline.delays.len() > 1 {
        return Err(Error::input(format!("it is not a still of {size}, so read it alone")));
    }
    all.is_lossy &= page.is_lossy;
    all.color.admit(&page.color);
    Ok(())
}
