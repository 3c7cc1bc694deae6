//! Photos and animations to lossy WebP, from bytes to bytes.

use frameseam::{Composite, Encoding, Format};

use crate::reading::conversion;
use crate::{Bench, Result};

/// `benches/vips-peers` has the same widths and qualities.
pub fn run(bench: &Bench, name: &str, file: &[u8]) -> Result<()> {
    let info = bench.oracle.info(file)?;
    let (mut widths, quality) =
        if info.delays.len() == 1 { (vec![400, 800, 1200], 80) } else { (vec![320], 75) };
    widths.iter_mut().for_each(|width| *width = info.width.min(*width));
    widths.dedup();
    let webp = Encoding::new(Format::WebP).quality(quality);
    for width in widths {
        let options = Composite::new().width(width);
        conversion(bench, name, &format!("to WebP of width {width}"), file, &options, webp)?;
    }
    Ok(())
}
