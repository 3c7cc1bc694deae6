//! One small palette for a whole animation. It takes a pass over all frames.

use super::palettes::{Palettes, Sampled, union};
use crate::backend::{Alpha, Backend, Drawing};
use crate::runtime::Result;
use crate::stream::Output;

/// Reads `output`, and rewinds it.
pub(super) fn fit<B: Backend>(output: &mut Output<'_, B>, size: usize) -> Result<Palettes> {
    let backend = output.backend.clone();
    let mut sampled = Sampled::new(&*backend)?;
    // All colours so far, while they fit.
    let mut exact = Some(Vec::new());
    let mut last = None;
    while let Some(batch) = output.next(None)? {
        let drawings = Drawing::in_turn(&batch.frames, &mut last, Alpha::Binary);
        let colours = backend.stage("find colours", || backend.find_colours(&drawings, false))?;
        for own in &colours {
            exact = exact.zip(own.exact.as_deref()).and_then(|(all, own)| union(all, own, size));
        }
        let pixels = colours.iter().map(|own| u64::from(own.pixels)).sum();
        backend.stage("palettes", || sampled.add(&drawings, pixels))?;
    }
    output.rewind()?;
    backend.stage("palettes", || match exact {
        Some(colours) => Palettes::only::<B>(colours, None),
        // The transparent entry takes a place, unless that would leave only one colour.
        None => Palettes::only(sampled.fit(&[], (size - 1).max(2), 1)?, Some(&sampled)),
    })
}
