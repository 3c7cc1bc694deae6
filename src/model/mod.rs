//! What every layer speaks of: pixels, geometry, time, colour, options, limits, errors and
//! cancellation. Nothing here does I/O or knows of a backend.

mod budget;
mod capacity;
mod color;
mod density;
mod device;
mod error;
mod frame;
mod geometry;
mod importance;
mod limits;
mod metadata;
mod need;
mod options;
mod orientation;
mod picture;
mod pixmap;
mod raster;
mod resize;
mod seam_map;
mod selection;
mod temporary;
mod threads;
mod time;
mod watch;

pub(crate) use budget::{Account, Budget};
pub(crate) use capacity::{Capacity, Spaces};
pub use color::Color;
pub(crate) use color::{
    Channels, Cicp, ColorInfo, Conversion, Gain, Space, srgb_from_light, xyz_from_lab,
};
pub(crate) use density::Density;
pub(crate) use device::GpuSettings;
pub use device::{Device, GpuState, Lzw, MemoryStats, PoolStats};
pub(crate) use error::contain;
pub use error::{Error, ErrorKind, Result, Warning, WarningKind};
pub use frame::{Frame, Info};
pub(crate) use geometry::{Rect, Shape};
pub(crate) use importance::{Extents, Face};
pub use importance::{Importance, Subjects};
pub use limits::Limits;
pub(crate) use limits::within;
pub(crate) use metadata::Metadata;
pub(crate) use need::{KIB, MIB, Need};
pub use options::{
    Area, Axes, Clips, ColorMatrix, ColorMode, Composite, Decoding, Dtype, Edge, Encoding, Energy,
    Filter, Fit, Flip, Format, Gravity, Length, Mask, Method, Operation, Overlay, Retime, Rotation,
    Seamcarve, Sheet, Subsampling, Temporal, View,
};
pub(crate) use options::{
    Elements, Marks, Protection, Seconds, Spacing, choices, grey_level, parsed, text_option, whole,
};
pub(crate) use orientation::Orientation;
pub(crate) use picture::{Depth, Picture, Row, Rows, blank_rows};
pub(crate) use pixmap::{Pixmap, Samples};
pub use raster::PixelFormat;
pub(crate) use raster::Raster;
pub(crate) use resize::{Axis, Layout, Pass, Resampling, Resize, Shrink, Span, Warp};
pub use seam_map::SeamMap;
pub(crate) use selection::{Excerpt, Interval, Selection};
pub(crate) use temporary::{TemporaryShare, TemporarySpace};
pub(crate) use threads::{Check, Task, Threads, new_pool};
pub(crate) use time::{Clock, Delay, Pace, Rate, Timeline};
pub use watch::Cancel;
pub(crate) use watch::{POLL, Watch};
