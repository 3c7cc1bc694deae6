//! What the headers say of an input whose frames can all be counted beforehand.

use std::sync::Arc;

use super::metadata::exif;
use crate::pixels::{
    Channels, Cicp, ColorInfo, Density, Depth, Excerpt, Info, Metadata, Orientation, Rate,
    Selection, Shape, Space, Timeline,
};
use crate::runtime::{Error, Limits, Result, Runtime};
use crate::stream::{Header, Timing};

/// A profile is parsed into tables of floats, and goes into the output.
const PROFILE_COPIES: u64 = 12;
/// Metadata is held as it came, as it will be written, and in the output.
const METADATA_COPIES: u64 = 4;

/// To be called before a profile, or other metadata, is copied out of a file.
pub(super) fn reserve_metadata(
    profile: usize,
    metadata: usize,
    runtime: &Runtime<'_>,
) -> Result<()> {
    runtime.memory.reserve(PROFILE_COPIES * profile as u64 + METADATA_COPIES * metadata as u64)
}

pub(crate) struct Listing {
    pub format: String,
    /// Upright, as is the density.
    pub size: Shape,
    pub density: Option<Density>,
    pub is_lossy: bool,
    pub timeline: Timeline,
    /// A video's typical rate.
    pub rate: Option<Rate>,
    pub depth: Depth,
    pub color: ColorInfo,
    pub metadata: Metadata,
    /// What is in the file but will have no effect.
    pub ignored: Vec<String>,
    /// What is wrong with the file's structure, if it is still usable.
    pub damage: Option<String>,
}

impl Listing {
    pub fn new(format: &str, size: Shape, timeline: Timeline) -> Self {
        Self {
            format: format.into(),
            size: size.times(1),
            density: None,
            is_lossy: false,
            timeline,
            rate: None,
            depth: Depth::Eight,
            color: ColorInfo::default(),
            metadata: Metadata::default(),
            ignored: Vec::new(),
            damage: None,
        }
    }

    /// Takes what the file says of its colours, once it is known whether they are grey. A profile
    /// that is broken, or for other samples, is left out.
    pub fn set_space(&mut self, mut space: Space) {
        let fits = match space.channels() {
            Some(Channels::Grey) => self.color.grey,
            other => other == Some(Channels::Rgb),
        };
        if let Some(profile) = space.icc.take_if(|_| !fits) {
            self.ignore_profile(&profile);
        }
        if space.cicp.take_if(|cicp| !cicp.is_known()).is_some() {
            self.ignored.push("the colour code points are unknown, so they are ignored".into());
        }
        space.icc = space.icc.or_else(|| space.cicp.and_then(Cicp::to_icc));
        self.color.space = space;
    }

    /// For a picture made of inks: `profile`, if it describes those.
    pub fn inks(&mut self, profile: Option<Vec<u8>>) -> Option<Arc<Space>> {
        let profile = profile?;
        if Channels::of(&profile) != Some(Channels::Cmyk) {
            self.ignore_profile(&profile);
            return None;
        }
        Some(Arc::new(Space::of_profile(Some(profile))))
    }

    fn ignore_profile(&mut self, profile: &[u8]) {
        let fault = match Channels::of(profile) {
            Some(_) => "is for another kind of picture",
            None => "is broken",
        };
        self.ignored.push(format!("the colour profile {fault}, so it is ignored"));
    }

    /// Takes the orientation from its EXIF, as [`Self::turn`] does.
    pub(super) fn turn_by_exif(&mut self, runtime: &Runtime<'_>) -> Orientation {
        self.turn(exif::orientation(&self.metadata.exif), runtime)
    }

    /// Makes its size and density the upright ones, unless the job wants pixels as they are stored.
    /// Gives the orientation that they are to have.
    pub(super) fn turn(&mut self, orientation: Orientation, runtime: &Runtime<'_>) -> Orientation {
        if runtime.ignores_orientation {
            self.density = self.density.filter(|density| density.is_square());
            return Orientation::default();
        }
        self.size = orientation.upright(self.size);
        self.density = self.density.map(|density| density.upright(orientation));
        orientation
    }

    /// Its size once its pixels are square.
    pub fn squared_size(&self) -> Shape {
        self.density.map_or(self.size, |density| density.squared(self.size))
    }

    /// Refuses an input that has no frame, or is over the limits.
    pub fn check(&self, limits: &Limits) -> Result<()> {
        let count = self.timeline.delays.len();
        if count == 0 {
            return Err(no_frame(self.damage.as_deref()));
        }
        limits.check_input(self.size.times(count))?;
        limits.check_input(self.squared_size().times(count))
    }

    pub fn info(self) -> Info {
        let Shape { width, height, .. } = self.squared_size();
        Info {
            has_alpha: !self.color.no_alpha,
            is_lossy: self.is_lossy,
            format: self.format,
            width,
            height,
            plays: self.timeline.plays,
            delays: self.timeline.durations(),
        }
    }

    /// Reports any damage. Gives the header of the selected frames, and exactly which they are.
    pub fn select(
        self,
        selection: Selection,
        runtime: &Runtime<'_>,
    ) -> Result<(Header, Selection)> {
        if let Some(damage) = self.damage {
            runtime.report.damaged(damage)?;
        }
        self.ignored.into_iter().for_each(|message| runtime.report.ignored(message));
        let Excerpt { selection, delays, frames, .. } = selection.among(&self.timeline.delays)?;
        let timing = match self.rate {
            Some(rate) => Timing::Counted(rate.stepped(selection.step), delays.into()),
            None => Timing::Listed(delays.into()),
        };
        let mut header = Header::new(self.size, timing, self.timeline.plays);
        header.is_timed = frames.len() > 1;
        header.is_lossy = self.is_lossy;
        header.depth = self.depth;
        header.color = Arc::new(self.color);
        let own_dpi = self.density.and_then(Density::dpi).or(self.metadata.dpi);
        let dpi = own_dpi.or_else(|| exif::dpi(&self.metadata.exif));
        header.metadata = Arc::new(Metadata { dpi, ..self.metadata });
        Ok((header, selection))
    }
}

pub(super) fn no_frame(damage: Option<&str>) -> Error {
    let cause = damage.map(|damage| format!(": {damage}")).unwrap_or_default();
    Error::input(format!("the file has no frame{cause}"))
}
