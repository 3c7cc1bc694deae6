//! Stretches frames whose pixels are not square, such as a fax's, so that they look as they should.

use std::rc::Rc;

use crate::backend::Pixels;
use crate::pixels::{Filter, Resize, Shape};
use crate::runtime::Need;
use crate::stream::{Boxed, Header, map_frames};

/// What a resampling's tables take, for each column and row that it makes.
const TAP_BYTES: u64 = 64;

/// What [`stream`] takes, for frames that are decoded at the size `stored`.
pub(super) fn need(stored: Shape, squared: &Header) -> Need {
    if stored == squared.size {
        return Need::default();
    }
    let sides = u64::from(squared.size.width) + u64::from(squared.size.height);
    // The frames may be transposed before and after.
    squared.frames_in_hand(1) * 3 + Need::host(TAP_BYTES * sides)
}

/// Gives the frames of `stored` the size of `squared`.
pub(super) fn stream<'a, B: Pixels + 'a>(
    stored: Boxed<'a, B>,
    backend: Rc<B>,
    squared: Header,
) -> Boxed<'a, B> {
    let Some(how) = Resize::stretch(stored.header().size, squared.size, Filter::Auto) else {
        return stored;
    };
    map_frames(stored, squared, move |frames| {
        backend.stage("resize", || backend.resize(&frames, &how))
    })
}
