//! Pictures and what describes them: geometry, time, colour and the maths of resizing.

mod color;
mod density;
mod frame;
mod geometry;
mod importance;
mod limits;
mod metadata;
mod orientation;
mod picture;
mod pixmap;
mod placeholders;
mod raster;
mod resize;
mod seam_map;
mod selection;
mod time;

pub use color::Color;
pub(crate) use color::{
    Channels, Cicp, ColorInfo, Conversion, Curves, Gain, Space, srgb_from_light, xyz_from_lab,
};
pub(crate) use density::Density;
pub use frame::{Frame, Info};
pub(crate) use geometry::{Rect, Shape, whole};
pub use importance::Importance;
pub(crate) use importance::{Extents, Face, Region, RegionKind};
pub(crate) use metadata::Metadata;
pub(crate) use orientation::Orientation;
pub(crate) use picture::{Depth, Picture, Row, Rows, blank_rows};
pub(crate) use pixmap::{Pixmap, Samples};
pub use placeholders::Placeholders;
pub use raster::PixelFormat;
pub(crate) use raster::Raster;
pub(crate) use resize::{
    Axis, Filtering, FixedAxis, FixedPass, FixedResize, Layout, Pass, Resampling, Resize, Shrink,
    Span, WEIGHT_BITS, Warp,
};
pub use resize::{Edge, Filter, FilterLike, Fit, Transform};
pub use seam_map::SeamMap;
pub(crate) use selection::{Excerpt, Interval, Selection};
pub(crate) use time::{Clock, Delay, Pace, Rate, Timeline};
