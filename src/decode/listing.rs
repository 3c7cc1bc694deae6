//! What the headers say of an input whose frames can all be counted beforehand.

use std::sync::Arc;

use crate::model::{
    ColorInfo, Depth, Error, Info, Limits, Result, Selection, Shape, Timeline, Watch,
};
use crate::stream::{Header, Timing};

pub(crate) struct Listing {
    pub format: String,
    pub size: Shape,
    pub timeline: Timeline,
    pub depth: Depth,
    pub color: ColorInfo,
    /// What is wrong with the file's structure, if it is still usable.
    pub damage: Option<String>,
}

impl Listing {
    pub fn new(format: &str, size: Shape, timeline: Timeline) -> Self {
        Self {
            format: format.into(),
            size: size.times(1),
            timeline,
            depth: Depth::Eight,
            color: ColorInfo::default(),
            damage: None,
        }
    }

    /// Refuses an input that has no frame, or is over the limits.
    pub fn check(&self, limits: &Limits) -> Result<()> {
        let count = self.timeline.delays.len();
        if count == 0 {
            return Err(no_frame(self.damage.as_deref()));
        }
        limits.check_input(self.size.times(count))
    }

    pub fn info(self) -> Info {
        Info {
            format: self.format,
            width: self.size.width,
            height: self.size.height,
            plays: self.timeline.plays,
            delays: self.timeline.durations(),
        }
    }

    /// Reports any damage. Gives the header of the selected frames, and exactly which they are.
    pub fn select(self, selection: Selection, watch: &Watch<'_>) -> Result<(Header, Selection)> {
        if let Some(damage) = self.damage {
            watch.damaged(damage)?;
        }
        let (selection, delays) = selection.among(&self.timeline.delays)?;
        let mut header = Header::new(self.size, Timing::Listed(delays.into()), self.timeline.plays);
        header.depth = self.depth;
        header.color = Arc::new(self.color);
        Ok((header, selection))
    }
}

pub(super) fn no_frame(damage: Option<&str>) -> Error {
    let cause = damage.map(|damage| format!(": {damage}")).unwrap_or_default();
    Error::input(format!("the file has no frame{cause}"))
}
