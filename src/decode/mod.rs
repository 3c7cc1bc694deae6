//! Bytes to a still, or to an animation's patches. Nothing here knows of backends.

pub mod apng;
pub mod gif;
pub mod layers;
pub mod still;
pub mod webp;

use crate::input::{Data, Input};
use crate::model::{ColorInfo, Error, Info, Limits, Result, Shape, Timeline, within};

/// An input whose headers have been read and found within the limits.
pub(crate) struct Source<'a> {
    pub format: String,
    pub shape: Shape,
    pub timeline: Timeline,
    pub color: ColorInfo,
    pub content: Content<'a>,
    /// What is wrong with the file's structure, if it is still usable.
    pub damage: Option<String>,
}

pub(crate) enum Content<'a> {
    Gif(gif::Gif<'a>),
    Apng(&'a [u8]),
    WebP(Vec<webp::WebPFrame<'a>>),
    Still(&'a [u8]),
    Rgba(&'a [u8]),
    #[cfg(feature = "cuda")]
    Device(&'a crate::DeviceFrames),
}

impl<'a> Source<'a> {
    pub fn open(input: Input<'a>, limits: &Limits) -> Result<Self> {
        let steady = |count: usize| Timeline {
            delays: vec![input.delay; count],
            plays: u32::from(count == 1),
        };
        let source = match input.data {
            Data::Encoded(bytes) => Self::sniff(bytes, limits)?,
            Data::Rgba(shape, pixels) => {
                limits.check_input(shape)?;
                if pixels.is_empty() || pixels.len() % shape.bytes() != 0 {
                    let (given, each) = (pixels.len(), shape.bytes());
                    return Err(Error::input(format!(
                        "{given} bytes are not whole {shape} RGBA frames of {each} bytes"
                    )));
                }
                let shape = shape.times(pixels.len() / shape.bytes());
                limits.check_input(shape)?;
                Self::new("rgba", shape, steady(shape.count), Content::Rgba(pixels))
            }
            #[cfg(feature = "cuda")]
            Data::Device(frames) => {
                limits.check_input(frames.shape)?;
                let timeline =
                    frames.timeline.clone().unwrap_or_else(|| steady(frames.shape.count));
                Self::new("rgba", frames.shape, timeline, Content::Device(frames))
            }
        };
        if source.shape.count == 0 {
            let cause = source.damage.map(|damage| format!(": {damage}")).unwrap_or_default();
            return Err(Error::input(format!("the file has no frame{cause}")));
        }
        limits.check_input(source.shape)?;
        Ok(source)
    }

    fn new(format: &str, shape: Shape, timeline: Timeline, content: Content<'a>) -> Self {
        let shape = shape.times(timeline.delays.len());
        Self {
            format: format.into(),
            shape,
            timeline,
            color: ColorInfo::default(),
            content,
            damage: None,
        }
    }

    fn sniff(bytes: &'a [u8], limits: &Limits) -> Result<Self> {
        within(bytes.len() as u64, limits.input_bytes, "bytes", || {
            "the input has at least".into()
        })?;
        if bytes.is_empty() {
            Err(Error::input("the input is empty"))
        } else if bytes.starts_with(b"GIF8") {
            gif::open(bytes, limits)
        } else if let Some(source) = webp::open(bytes, limits)? {
            Ok(source)
        } else {
            apng::upgrade(still::open(bytes, limits)?, bytes, limits)
        }
    }

    pub fn info(self) -> Info {
        let (width, height) = self.shape.size();
        Info {
            format: self.format,
            width,
            height,
            plays: self.timeline.plays,
            delays: self.timeline.durations(),
        }
    }
}
