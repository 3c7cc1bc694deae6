//! Python's dictionaries as the library's options, by their one schema.

use std::collections::BTreeMap;
use std::time::Duration;

use frameseam::{
    Area, Cancel, Clips, Composite, Decoding, Dtype, Encoding, Importance, Job, Limits, Mask,
    Overlay, Retime, SeamMap, Seamcarve, Sheet,
};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pythonize::{Depythonizer, pythonize};
use schemars::schema_for;
use serde::de::{Deserialize, DeserializeOwned, Deserializer};
use serde_json::Value;

use crate::report::{Failure, Result};
use crate::settings::Settings;

/// Options go by way of JSON, which is stricter than Python: there the text "no" is true.
pub fn parse<T: DeserializeOwned>(options: &Bound<'_, PyAny>) -> Result<T> {
    let json: Value = named(&mut Depythonizer::from_object(options))?;
    named(json)
}

/// Deserializes, with an error that names its option.
fn named<'de, T: Deserialize<'de>>(from: impl Deserializer<'de>) -> Result<T> {
    serde_path_to_error::deserialize(from).map_err(|error| {
        match error.path().to_string().rsplit('.').next() {
            None | Some("") => Failure::options(error.inner()),
            Some(name) => Failure::options(format!("{name}: {}", error.inner())),
        }
    })
}

/// The JSON schema of each group of options.
#[pyfunction]
pub fn schemas(py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
    let all = [
        ("composite", schema_for!(Composite)),
        ("seamcarve", schema_for!(Seamcarve)),
        ("overlay", schema_for!(Overlay)),
        ("retime", schema_for!(Retime)),
        ("decoding", schema_for!(Decoding)),
        ("encoding", schema_for!(Encoding)),
        ("sheet", schema_for!(Sheet)),
        ("clips", schema_for!(Clips)),
        ("engine", schema_for!(Settings)),
    ];
    Ok(pythonize(py, &BTreeMap::from(all))?)
}

/// A picture that steers an operation. It does not go through the schema, where it would be a list
/// with a number for each pixel.
#[pyclass(frozen, module = "_frameseam.native")]
pub struct Guide(pub Picture);

pub enum Picture {
    /// Faces and subjects, as they will be found.
    Auto,
    Mask(Mask),
    Importance(Importance),
    SeamMap(SeamMap),
}

#[pymethods]
impl Guide {
    /// `None` unless the text is `auto` or a rectangle.
    #[staticmethod]
    fn of_text(text: &str) -> Option<Self> {
        if text.eq_ignore_ascii_case("auto") {
            return Some(Self(Picture::Auto));
        }
        text.parse::<Area>().ok().map(|area| Self(Picture::Mask(area.into())))
    }

    #[staticmethod]
    fn of_seam_map(py: Python<'_>, file: &[u8]) -> Result<Self> {
        Ok(Self(Picture::SeamMap(py.detach(|| SeamMap::from_png(file, &Limits::default()))?)))
    }
}

/// Each comes with the name of its option.
type Guides = Vec<(String, Py<Guide>)>;

#[pyclass(frozen, module = "_frameseam.native")]
pub struct Operation(frameseam::Operation);

fn unfit(option: &str) -> Failure {
    Failure::options(format!("{option}: expected a picture or a rectangle WxH+X+Y"))
}

#[pymethods]
impl Operation {
    #[staticmethod]
    fn composite(options: &Bound<'_, PyAny>, guides: Guides) -> Result<Self> {
        let mut options: Composite = parse(options)?;
        for (name, guide) in &guides {
            let Picture::Importance(importance) = &guide.get().0 else { return Err(unfit(name)) };
            options = options.importance(importance);
        }
        Ok(Self(options.into()))
    }

    #[staticmethod]
    fn seamcarve(options: &Bound<'_, PyAny>, guides: Guides) -> Result<Self> {
        let mut options: Seamcarve = parse(options)?;
        for (name, guide) in &guides {
            options = match (name.as_str(), &guide.get().0) {
                ("protect", Picture::Auto) => options.protect_auto(true),
                ("protect", Picture::Mask(mask)) => options.protect(mask.clone()),
                ("remove", Picture::Mask(mask)) => options.remove(mask.clone()),
                (_, Picture::Importance(importance)) => options.importance(importance),
                (_, Picture::SeamMap(map)) => options.reuse(map),
                _ => return Err(unfit(name)),
            };
        }
        Ok(Self(options.into()))
    }

    /// What follows a link's own operation. An overlay is its options and its file.
    #[staticmethod]
    fn effects(
        timing: &Bound<'_, PyAny>,
        overlay: Option<(Bound<'_, PyAny>, PyBackedBytes)>,
    ) -> Result<Vec<Self>> {
        let overlay = match overlay {
            Some((options, file)) => Some(parse::<Overlay>(&options)?.file(&file[..])),
            None => None,
        };
        Ok(parse::<Retime>(timing)?.around(overlay).into_iter().map(Self).collect())
    }
}

/// The form of a tensor of clips.
#[pyclass(frozen, module = "_frameseam.native")]
pub struct Form {
    pub clips: Clips,
    pub dtype: Dtype,
}

#[pymethods]
impl Form {
    #[new]
    fn new(options: &Bound<'_, PyAny>) -> PyResult<Self> {
        Ok(Self { clips: parse(options)?, dtype: parse(&options.get_item("dtype")?)? })
    }

    /// Of one clip.
    #[getter]
    fn shape(&self) -> [usize; 4] {
        self.clips.shape()
    }

    #[getter]
    fn dtype(&self) -> String {
        self.dtype.to_string()
    }
}

/// All of a job but its input and its ending.
#[pyclass(frozen, module = "_frameseam.native")]
pub struct Plan {
    operations: Vec<frameseam::Operation>,
    decoding: Decoding,
    timeout: Option<Duration>,
}

#[pymethods]
impl Plan {
    #[new]
    fn new(
        operations: Vec<Py<Operation>>,
        decoding: &Bound<'_, PyAny>,
        timeout: Option<&Bound<'_, PyAny>>,
    ) -> Result<Self> {
        let seconds = |given: &Bound<'_, PyAny>| {
            let time = given.extract().ok().and_then(|time| Duration::try_from_secs_f64(time).ok());
            time.ok_or_else(|| Failure::options("timeout: expected a number of seconds"))
        };
        Ok(Self {
            operations: operations.iter().map(|operation| operation.get().0.clone()).collect(),
            decoding: parse(decoding)?,
            timeout: timeout.map(seconds).transpose()?,
        })
    }
}

impl Plan {
    pub fn apply<'a, R>(&self, job: Job<'a, R>, cancel: Option<&Cancel>) -> Job<'a, R> {
        let job = job.then_all(self.operations.iter().cloned()).decoding(self.decoding.clone());
        let job = self.timeout.into_iter().fold(job, Job::timeout_once_started);
        cancel.into_iter().fold(job, Job::cancel_on)
    }
}
