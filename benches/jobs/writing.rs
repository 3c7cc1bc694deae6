//! Photos to JPEG, PNG, lossy WebP and AVIF, and animations to APNG and lossy WebP, from bytes to bytes.

use frameseam::{Composite, Encoding, Format};

use crate::reading::conversion;
use crate::{Bench, Result};

/// `benches/vips-peers` has the same widths and qualities.
pub fn run(bench: &Bench, name: &str, file: &[u8], format: Format) -> Result<()> {
    let info = bench.oracle.info(file)?;
    let (mut widths, quality) = match (format, info.delays.len()) {
        (Format::Avif, 1) => (vec![400, 800, 1200], 55),
        (Format::Avif | Format::Jpeg, 2..) => return Ok(()),
        (_, 1) => (vec![400, 800, 1200], 80),
        _ => (vec![320], 75),
    };
    widths.iter_mut().for_each(|width| *width = info.width.min(*width));
    widths.dedup();
    let encoding = Encoding::new(format).quality(quality);
    for width in widths {
        let options = Composite::new().width(width);
        conversion(
            bench,
            name,
            &format!("to {format} of width {width}"),
            file,
            &options,
            encoding,
        )?;
    }
    Ok(())
}
