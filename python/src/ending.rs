//! Where a job's result goes, and what Python gets for it.

use std::path::PathBuf;
use std::time::Duration;

use frameseam::image::DynamicImage;
use frameseam::request::{self, Description, FileType, Output};
use frameseam::{Atlas, Encoding, Info, Job, Outcome, Placeholders, Sheet, Warning};
use numpy::{IntoPyArray, PyArrayMethods};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::device::DeviceArray;
use crate::keywords;
use crate::report::{Failure, Result};
use crate::request::Request;

#[pyclass(frozen, module = "_frameseam.native")]
pub struct Ending {
    kind: Kind,
    /// For the options that it makes no use of.
    warnings: Vec<Warning>,
}

enum Kind {
    /// With its settings, and its path if it is to be saved.
    File(FileType, Box<request::Request>, Option<PathBuf>),
    /// With the name that the atlas gives the sheet.
    Sheet(Sheet, Encoding, String),
    Frames,
    DeviceFrames,
    Info,
    Placeholders,
    SeamMap,
    Uv,
}

#[pymethods]
impl Ending {
    /// One that has no options.
    #[new]
    fn new(request: &Request, name: &str) -> Result<Self> {
        let (kind, made) = match name {
            "frames" => (Kind::Frames, "frames"),
            "device_frames" => (Kind::DeviceFrames, "frames"),
            "info" => (Kind::Info, "info"),
            "placeholders" => (Kind::Placeholders, "placeholders"),
            "seam_map" => (Kind::SeamMap, "a seam map"),
            "uv" => (Kind::Uv, "a UV map"),
            _ => return Err(Failure::options(format!("no job ends in {name:?}"))),
        };
        Ok(Self { kind, warnings: request.request.unused_options(&[Output::Other(made)]) })
    }

    /// With no `path`, it gives the file's bytes.
    #[staticmethod]
    fn file(
        request: &Request,
        format: &str,
        options: &Bound<'_, PyDict>,
        path: Option<PathBuf>,
    ) -> Result<Self> {
        let (request, format) = complete(request, "file", format, options)?;
        let warnings = request.unused_options(&[format.into()]);
        Ok(Self { kind: Kind::File(format, request.into(), path), warnings })
    }

    #[staticmethod]
    fn sheet(
        request: &Request,
        format: &str,
        options: &Bound<'_, PyDict>,
        name: String,
    ) -> Result<Self> {
        let (request, format) = complete(request, "sheet", format, options)?;
        let format = format.of_sheet()?;
        let name = if name.is_empty() { format!("sheet.{format}") } else { name };
        let kind =
            Kind::Sheet(request.sheet(true)?.unwrap_or_default(), request.encoding(format), name);
        Ok(Self { kind, warnings: request.unused_options(&[Output::Stills(format)]) })
    }
}

pub fn parse_format(name: &str) -> Result<FileType> {
    name.parse().map_err(|error| Failure::from(error).about("`format`"))
}

/// A job's request with the options of its last call, and the format that the call names.
fn complete(
    job: &Request,
    call: &str,
    format: &str,
    options: &Bound<'_, PyDict>,
) -> Result<(request::Request, FileType)> {
    let format = parse_format(format)?;
    let own = request::Request::new(&keywords::parse(call, options)?)?;
    Ok((job.request.then(&own)?, format))
}

pub enum Made {
    Nothing,
    File(Vec<u8>),
    Sheet(Vec<u8>, String),
    Frames(Vec<u8>, [usize; 4], Vec<Duration>),
    DeviceFrames(DeviceArray, Vec<Duration>),
    Info(Info),
    Placeholders(Placeholders),
    Uv(Vec<u16>, [usize; 3]),
}

pub type Finished = frameseam::Result<(Made, Vec<Warning>)>;

fn finished<T>(outcome: Outcome<T>, make: impl FnOnce(T) -> frameseam::Result<Made>) -> Finished {
    Ok((make(outcome.value)?, outcome.warnings))
}

impl Ending {
    /// Whether it only reads headers.
    pub fn is_quick(&self) -> bool {
        matches!(self.kind, Kind::Info)
    }

    pub fn finish<R>(&self, job: Job<'_, R>) -> Finished {
        let (made, warnings) = self.run(job)?;
        Ok((made, [&self.warnings[..], &warnings].concat()))
    }

    fn run<R>(&self, job: Job<'_, R>) -> Finished {
        match &self.kind {
            Kind::File(format, request, None) => {
                finished(request.encode(job, *format)?, |file| Ok(Made::File(file)))
            }
            Kind::File(format, request, Some(path)) => {
                finished(request.save(job, *format, path)?, |()| Ok(Made::Nothing))
            }
            Kind::Sheet(layout, encoding, name) => {
                let mut file = Vec::new();
                let outcome = job.sheet(*layout, *encoding, &mut file)?;
                finished(outcome, |atlas: Atlas| Ok(Made::Sheet(file, atlas.to_json(name))))
            }
            Kind::Frames => {
                let outcome = job.packed_frames()?;
                let shape = [outcome.frames, outcome.height as usize, outcome.width as usize, 4];
                finished(outcome, |(pixels, delays)| Ok(Made::Frames(pixels, shape, delays)))
            }
            Kind::DeviceFrames => finished(job.device_frames()?, |frames| {
                let delays = frames.delays();
                Ok(Made::DeviceFrames(DeviceArray::of_frames(frames)?, delays))
            }),
            Kind::Info => Ok((Made::Info(job.info()?), Vec::new())),
            Kind::Placeholders => finished(job.placeholders()?, |it| Ok(Made::Placeholders(it))),
            Kind::SeamMap => finished(job.seam_map()?, |map| map.to_png().map(Made::File)),
            Kind::Uv => {
                // The map is known before any frame is made.
                let Outcome { uv, warnings, .. } = job.uv(true).pull()?.outcome();
                Ok((uv.map_or(Made::Nothing, uv_array), warnings))
            }
        }
    }
}

fn uv_array(map: DynamicImage) -> Made {
    let (height, width) = (map.height() as usize, map.width() as usize);
    match map.has_alpha() {
        true => Made::Uv(map.into_rgba16().into_raw(), [height, width, 4]),
        false => Made::Uv(map.into_rgb16().into_raw(), [height, width, 3]),
    }
}

fn milliseconds(delays: Vec<Duration>) -> Vec<f64> {
    delays.into_iter().map(|delay| delay.as_nanos() as f64 / 1e6).collect()
}

impl Made {
    /// Arrays take over their memory.
    pub fn into_python(self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        match self {
            Self::Nothing => Ok(py.None()),
            Self::File(file) => file.into_py_any(py),
            Self::Sheet(file, atlas) => (file, atlas).into_py_any(py),
            Self::Frames(pixels, shape, delays) => {
                (pixels.into_pyarray(py).reshape(shape)?, milliseconds(delays)).into_py_any(py)
            }
            Self::DeviceFrames(array, delays) => (array, milliseconds(delays)).into_py_any(py),
            Self::Info(info) => {
                let delays = milliseconds(info.delays.clone());
                let Description { format, width, height, frames, plays, has_alpha, .. } =
                    info.into();
                (format, width, height, plays, delays, frames, has_alpha).into_py_any(py)
            }
            Self::Placeholders(it) => {
                (it.thumbhash, it.blurhash, it.dominant_color).into_py_any(py)
            }
            Self::Uv(samples, shape) => samples.into_pyarray(py).reshape(shape)?.into_py_any(py),
        }
    }
}
