//! The CPU's side of the PNG writer.

use rayon::prelude::*;

use super::frames::HostFrames;
use super::{Cpu, changes, deflate, png_filter, png_reduce};
use crate::backend::params::{DeflateCodes, Reduction, RunPlace, RunSummary};
use crate::backend::{Bands, Drawing, PngWriting, SampleLayout};
use crate::runtime::Result;

impl PngWriting for Cpu<'_> {
    /// Of each run.
    type Tokens = Vec<Vec<u16>>;

    fn diffuse_errors(&self, frame: &HostFrames, to: &Reduction) -> Result<HostFrames> {
        self.run(|runtime| png_reduce::diffuse_errors(frame, to, runtime))
    }

    fn reduce_frames(
        &self,
        frames: &HostFrames,
        last: Option<&HostFrames>,
        to: &Reduction,
    ) -> Result<HostFrames> {
        self.run(|runtime| png_reduce::reduce_frames(frames, last, to, runtime))
    }

    fn are_colourful(&self, drawings: &[Drawing<HostFrames>]) -> Result<Vec<bool>> {
        self.run(|_| Ok(drawings.par_iter().map(changes::is_colourful).collect()))
    }

    fn find_tokens(
        &self,
        bands: &Bands<HostFrames>,
        layout: &SampleLayout,
    ) -> Result<(Self::Tokens, Vec<RunSummary>)> {
        self.run(|runtime| {
            let of_each = bands.each.par_iter().map(|(scanlines, band)| {
                let bytes = png_filter::filter_rows(scanlines, layout, runtime)?;
                deflate::find_tokens(&bytes, band, layout.hashed_bytes(), runtime)
            });
            Ok(of_each.collect::<Result<Vec<_>>>()?.into_iter().flatten().unzip())
        })
    }

    fn code_tokens(
        &self,
        tokens: &Self::Tokens,
        codes: &[DeflateCodes],
        places: &[RunPlace],
        out: &mut [u8],
    ) -> Result<()> {
        self.run(|runtime| deflate::code_tokens(tokens, codes, places, out, runtime))
    }
}
