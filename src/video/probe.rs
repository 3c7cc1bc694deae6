//! What `ffprobe` says of a file and its tracks.

use std::collections::BTreeMap;
use std::io::BufReader;
use std::process::Command;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::process::{self, Process};
use crate::runtime::{Error, Result, Runtime};

/// ffprobe leaves out what it does not know, and gives times and fractions as text.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Probe {
    pub streams: Vec<Stream>,
    pub format: Format,
    pub chapters: Vec<IgnoredAny>,
    pixel_formats: Vec<PixelFormat>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Format {
    pub start_time: String,
    pub duration: String,
    pub tags: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Stream {
    pub index: usize,
    pub codec_type: String,
    pub codec_name: String,
    pub codec_tag_string: String,
    pub time_base: String,
    pub start_time: String,
    pub duration: String,
    pub tags: BTreeMap<String, String>,
    pub disposition: Disposition,

    pub width: u32,
    pub height: u32,
    pub sample_aspect_ratio: String,
    pub r_frame_rate: String,
    pub pix_fmt: String,
    pub color_range: String,
    pub color_space: String,
    pub color_primaries: String,
    pub color_transfer: String,
    pub chroma_location: String,
    pub side_data_list: Vec<SideData>,

    pub channels: u32,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Disposition {
    pub default: u8,
    attached_pic: u8,
}

/// How a picture is to be turned and cropped, which ffmpeg does as it decodes.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct SideData {
    pub rotation: f64,
    pub crop_top: u32,
    pub crop_bottom: u32,
    pub crop_left: u32,
    pub crop_right: u32,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct PixelFormat {
    name: String,
    pub nb_components: u32,
    pub log2_chroma_w: u32,
    pub log2_chroma_h: u32,
    pub flags: PixelFlags,
    pub components: Vec<Component>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct PixelFlags {
    pub rgb: u8,
    pub palette: u8,
    pub alpha: u8,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Component {
    pub bit_depth: u32,
}

impl Probe {
    /// `command` runs ffprobe on the file.
    pub fn run(mut command: Command, runtime: &Runtime<'_>) -> Result<Self> {
        let (report, its_end) = process::pipe()?;
        command.args(["-show_streams", "-show_format", "-show_chapters", "-show_pixel_formats"]);
        command.args(["-of", "json"]).stdout(its_end);
        let mut process = Process::start(command)?;
        let read = || Ok(serde_json::from_reader(BufReader::new(report)));
        let probe = runtime.workers.abandonable_wait(read)?;
        process.finish(runtime)?.of_reading()?;
        probe.map_err(|error| Error::input(format!("ffprobe's report cannot be read: {error}")))
    }

    pub fn tracks<'p>(&'p self, kind: &'p str) -> impl Iterator<Item = &'p Stream> {
        self.streams.iter().filter(move |stream| stream.codec_type == kind)
    }

    /// The first video track that is no cover picture. ffmpeg calls it `V:0`.
    pub fn picture(&self) -> Result<&Stream> {
        let picture = self.tracks("video").find(|stream| stream.disposition.attached_pic == 0);
        picture.ok_or_else(|| Error::input("it has no video track"))
    }

    pub fn pixel_format(&self, name: &str) -> Option<&PixelFormat> {
        self.pixel_formats.iter().find(|format| format.name == name)
    }
}

impl Stream {
    pub fn tag(&self, name: &str) -> Option<&str> {
        let mut tags = self.tags.iter();
        tags.find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    /// Its language's code. Anything else in that tag could be private.
    pub fn language(&self) -> Option<&str> {
        let is_code =
            |tag: &&str| tag.len() <= 3 && tag.bytes().all(|byte| byte.is_ascii_lowercase());
        self.tag("language").filter(is_code)
    }

    /// Its codec's name, or the container's code for one that ffmpeg does not know.
    pub fn codec(&self) -> &str {
        match self.codec_name.as_str() {
            "" | "unknown" => &self.codec_tag_string,
            name => name,
        }
    }
}

/// From `30000/1001` or `4:3`. `None` if it has a 0, which stands for one that is unknown.
pub(super) fn fraction(text: &str) -> Option<(u32, u32)> {
    let (above, below) = text.split_once(['/', ':'])?;
    Some((above.parse().ok()?, below.parse().ok()?))
        .filter(|&(above, below)| above > 0 && below > 0)
}

/// From `6.021` or `00:00:06.021`.
pub(super) fn seconds(text: &str) -> Option<f64> {
    let time =
        text.split(':').try_fold(0.0, |sum, part| Some(60.0 * sum + part.parse::<f64>().ok()?));
    time.filter(|time| time.is_finite())
}
