//! Where a job's result goes, and what Python gets for it.

use std::path::PathBuf;
use std::time::Duration;

use frameseam::image::DynamicImage;
use frameseam::{Atlas, Encoding, Info, Job, Mask, Outcome, Sheet, Warning};
use numpy::{IntoPyArray, PyArrayMethods};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::device::DeviceArray;
use crate::options::{Guide, Picture, parse};
use crate::report::{Failure, Result};

#[pyclass(frozen, module = "_frameseam.native")]
pub struct Ending(Kind);

enum Kind {
    File(Encoding),
    Saved(Encoding, PathBuf),
    /// With the name that the atlas gives the sheet.
    Sheet(Sheet, Encoding, String),
    Frames,
    DeviceFrames,
    Info,
    SeamMap,
    Uv,
    Mask,
    Weights,
}

#[pymethods]
impl Ending {
    /// One that has no options.
    #[new]
    fn new(name: &str) -> Result<Self> {
        Ok(Self(match name {
            "frames" => Kind::Frames,
            "device_frames" => Kind::DeviceFrames,
            "info" => Kind::Info,
            "seam_map" => Kind::SeamMap,
            "uv" => Kind::Uv,
            "mask" => Kind::Mask,
            "weights" => Kind::Weights,
            _ => return Err(Failure::options(format!("no job ends in `{name}`"))),
        }))
    }

    #[staticmethod]
    fn file(encoding: &Bound<'_, PyAny>) -> Result<Self> {
        Ok(Self(Kind::File(parse(encoding)?)))
    }

    #[staticmethod]
    fn saved(encoding: &Bound<'_, PyAny>, path: PathBuf) -> Result<Self> {
        Ok(Self(Kind::Saved(parse(encoding)?, path)))
    }

    #[staticmethod]
    fn sheet(layout: &Bound<'_, PyAny>, encoding: &Bound<'_, PyAny>, name: String) -> Result<Self> {
        Ok(Self(Kind::Sheet(parse(layout)?, parse(encoding)?, name)))
    }

    /// The usual name of a format that may go by others.
    #[staticmethod]
    fn format_named(name: &str) -> Result<String> {
        let format = name.parse::<frameseam::Format>();
        Ok(format.map_err(|error| Failure::options(format!("format: {error}")))?.to_string())
    }
}

pub enum Made {
    Nothing,
    File(Vec<u8>),
    Sheet(Vec<u8>, String),
    Frames(Vec<u8>, [usize; 4], Vec<Duration>),
    DeviceFrames(DeviceArray, Vec<Duration>),
    Info(Info),
    Uv(Vec<u16>, [usize; 3]),
    Guide(Picture),
}

pub type Finished = frameseam::Result<(Made, Vec<Warning>)>;

pub fn finished<T>(
    outcome: Outcome<T>,
    make: impl FnOnce(T) -> frameseam::Result<Made>,
) -> Finished {
    Ok((make(outcome.value)?, outcome.warnings))
}

impl Ending {
    pub fn finish<R>(&self, job: Job<'_, R>) -> Finished {
        match &self.0 {
            Kind::File(encoding) => finished(job.encode(*encoding)?, |file| Ok(Made::File(file))),
            Kind::Saved(encoding, path) => {
                finished(job.save(*encoding, path)?, |()| Ok(Made::Nothing))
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
            Kind::SeamMap => finished(job.seam_map()?, |map| map.to_png().map(Made::File)),
            Kind::Uv => {
                // The map is known before any frame is made.
                let Outcome { uv, warnings, .. } = job.uv(true).pull()?.outcome();
                Ok((uv.map_or(Made::Nothing, uv_array), warnings))
            }
            Kind::Mask => finished(job.frames()?, |frames| {
                Ok(Made::Guide(Picture::Mask(Mask::from(&frames[0]))))
            }),
            Kind::Weights => {
                finished(job.weights()?, |weights| Ok(Made::Guide(Picture::Importance(weights))))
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
            Self::Info(Info { format, width, height, plays, delays, .. }) => {
                (format, width, height, plays, milliseconds(delays)).into_py_any(py)
            }
            Self::Uv(samples, shape) => samples.into_pyarray(py).reshape(shape)?.into_py_any(py),
            Self::Guide(picture) => Guide(picture).into_py_any(py),
        }
    }
}
