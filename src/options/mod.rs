//! A job's options. Each is a serde type with a JSON schema, and has its flag's name there, with
//! underscores. A field's doc comment is its help text in every front end, and its setter's in Rust.

mod area;
mod audio;
mod background;
mod clips;
mod composite;
mod decoding;
mod effects;
mod images;
mod mask;
mod overlay;
mod place;
mod retime;
mod seamcarve;
mod sheet;
mod text;
mod values;
mod yuv;

pub use area::Area;
pub(crate) use audio::Audio;
pub(crate) use background::Background;
pub use clips::{Axes, Clips, Dtype};
pub(crate) use clips::{Elements, Picks, Spacing};
pub use composite::{Composite, Flip, Rotation};
pub(crate) use decoding::Seconds;
pub use decoding::{ColorMode, Decoding};
pub use effects::Effects;
#[cfg(feature = "serve")]
pub(crate) use effects::{MAX_BLUR_SIGMA, MAX_SHARPEN_SIGMA};
pub(crate) use images::key_of;
pub use images::{CropRounding, ImageAxes, Images};
pub use mask::Mask;
pub(crate) use mask::{AUTO, Marks, Protection, grey_level};
pub(crate) use overlay::File;
pub use overlay::Overlay;
pub use place::Gravity;
pub(crate) use place::{Focus, Position};
pub use retime::Retime;
pub use seamcarve::{Energy, Method, Seamcarve, Subjects, Temporal, View};
pub use sheet::Sheet;
pub use text::Text;
pub(crate) use values::FrameRate;
pub use values::Length;
pub use yuv::{ColorMatrix, Subsampling};
