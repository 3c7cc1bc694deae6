//! Reads past the parts of the video usability information that a still does not need. Section E.2.

use super::Parsed;
use super::bits::Bits;

/// From just after the colours.
pub(super) fn skip_rest(bits: &mut Bits<'_>, sub_layers: u32) -> Parsed<()> {
    // The place of chroma samples.
    if bits.flag()? {
        bits.skip_codes(2)?;
    }
    bits.skip(3)?;
    // A window to display.
    if bits.flag()? {
        bits.skip_codes(4)?;
    }
    // Timing.
    if bits.flag()? {
        bits.skip(64)?;
        if bits.flag()? {
            bits.skip_codes(1)?;
        }
        if bits.flag()? {
            skip_buffering_model(bits, sub_layers)?;
        }
    }
    // Restrictions on the stream.
    if bits.flag()? {
        bits.skip(3)?;
        bits.skip_codes(5)?;
    }
    Ok(())
}

/// Section E.2.2.
fn skip_buffering_model(bits: &mut Bits<'_>, sub_layers: u32) -> Parsed<()> {
    let models = bits.number(2)?.count_ones();
    let has_sub_pictures = models > 0 && bits.flag()?;
    if models > 0 {
        bits.skip(if has_sub_pictures { 46 } else { 23 })?;
    }
    for _ in 0..=sub_layers {
        let has_fixed_rate = bits.flag()? || bits.flag()?;
        bits.skip_codes(has_fixed_rate.into())?;
        let has_low_delay = !has_fixed_rate && bits.flag()?;
        let buffers = if has_low_delay { 1 } else { bits.unsigned(31)? + 1 };
        for _ in 0..models * buffers {
            bits.skip_codes(if has_sub_pictures { 4 } else { 2 })?;
            bits.skip(1)?;
        }
    }
    Ok(())
}
