//! Loading a tensor of stills: at once, or on a thread of its own.

use frameseam::{Area, Cancel, Images, Outcome, Transform};
use numpy::{IntoPyArray, PyArray2, PyArray3, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::device::DeviceArray;
use crate::engine::zeroed_tensor;
use crate::keywords;
use crate::out::Out;
use crate::report::{Failure, Result};
use crate::request::Request;
use crate::stop::Background;
use crate::tasks::{Note, Tasks, fate};

/// The numbers in a row of [`Loaded::into_python`]'s table.
const TABLE_COLUMNS: usize = 11;

/// The form of a tensor of stills.
#[pyclass(frozen, module = "_frameseam.native")]
pub struct ImageForm(pub Images);

#[pymethods]
impl ImageForm {
    /// Also gives the request that the other options make.
    #[staticmethod]
    fn parse(options: &Bound<'_, PyDict>) -> Result<(Self, Request)> {
        let arguments = keywords::parse("images", options)?;
        Ok((Self(arguments.get("images")?), Request::of_settings(&arguments)?))
    }

    /// The same form for one batch. A box is its left, top, width and height.
    fn for_batch(
        &self,
        boxes: Option<PyReadonlyArray2<'_, u32>>,
        flips: Option<PyReadonlyArray1<'_, bool>>,
        keys: Option<PyReadonlyArray1<'_, u64>>,
    ) -> Result<Self> {
        let mut form = self.0.clone();
        if let Some(boxes) = boxes {
            let boxes = boxes.as_slice().map_err(Failure::options)?.as_chunks().0;
            form = form
                .boxes(boxes.iter().map(|&[x, y, width, height]| Area::new(x, y, width, height)));
        }
        if let Some(flips) = flips {
            form = form.flips(flips.as_array().iter().copied());
        }
        if let Some(keys) = keys {
            form = form.keys(keys.as_array().iter().copied());
        }
        Ok(Self(form))
    }

    #[getter]
    fn dtype(&self) -> String {
        self.0.element_type().to_string()
    }

    #[getter]
    fn lacks_size(&self) -> bool {
        self.0.lacks_size()
    }
}

/// Where a tensor goes.
pub enum Target {
    NewOnHost,
    NewOnGpu,
    Callers(Out),
}

enum Tensor {
    Host(Vec<u8>),
    Device(DeviceArray),
    /// It is given back, to be let go of by a thread that has the GIL.
    Callers(Out),
}

pub struct Loaded {
    tensor: Tensor,
    shape: Vec<usize>,
    results: Vec<frameseam::Result<Outcome<Transform>>>,
    tasks: Tasks,
}

/// The new tensor or `None`, its shape, the table of placements, their matrices, and the notes.
pub type LoadedParts<'py> =
    (Py<PyAny>, Vec<usize>, Bound<'py, PyArray2<i64>>, Bound<'py, PyArray3<f64>>, Vec<Note<'py>>);

pub fn load(
    engine: &frameseam::Engine,
    tasks: Tasks,
    form: Images,
    target: Target,
    cancel: Option<&Cancel>,
) -> Result<Loaded> {
    let jobs = tasks.jobs(engine, cancel)?;
    let form = engine.size_images(&jobs, &form)?;
    let shape = Vec::from_iter([jobs.len()].into_iter().chain(form.shape()));
    let (tensor, results) = match target {
        Target::NewOnHost => {
            let mut tensor = zeroed_tensor(form.bytes(), jobs.len())?;
            let results = engine.images(jobs, &form, &mut tensor)?;
            (Tensor::Host(tensor), results)
        }
        Target::NewOnGpu => {
            let (tensor, results) = engine.device_images(jobs, &form)?;
            (
                Tensor::Device(DeviceArray::of_clips(tensor, shape.clone(), form.element_type())),
                results,
            )
        }
        Target::Callers(mut out) => {
            let results = out.fill(engine, jobs, form)?;
            (Tensor::Callers(out), results)
        }
    };
    Ok(Loaded { tensor, shape, results, tasks })
}

impl Loaded {
    /// A row of the table has the source's height and width, the crop, the place of that in the
    /// image, and whether it is flipped. That of a source that has failed is all zeros.
    pub fn into_python(self, py: Python<'_>) -> PyResult<LoadedParts<'_>> {
        let count = self.results.len();
        let transforms =
            || self.results.iter().map(|result| result.as_ref().ok().map(|it| it.value));
        let table = Vec::from_iter(transforms().flat_map(|it| it.map_or([0; TABLE_COLUMNS], row)));
        let matrices = Vec::from_iter(
            transforms().flat_map(|it| it.map(|it| it.matrix()).unwrap_or_default()),
        );
        let tensor = match self.tensor {
            Tensor::Host(bytes) => bytes.into_pyarray(py).into_py_any(py)?,
            Tensor::Device(array) => array.into_py_any(py)?,
            Tensor::Callers(_out) => py.None(),
        };
        Ok((
            tensor,
            self.shape,
            table.into_pyarray(py).reshape([count, TABLE_COLUMNS])?,
            matrices.into_flattened().into_pyarray(py).reshape([count, 2, 3])?,
            self.tasks.notes(py, self.results.into_iter().map(fate).collect())?,
        ))
    }
}

fn row(transform: Transform) -> [i64; TABLE_COLUMNS] {
    let [source_width, source_height] = transform.source.map(i64::from);
    let [left, top, crop_width, crop_height] = transform.crop.map(i64::from);
    let [x, y] = transform.offset;
    let [width, height] = transform.scaled.map(i64::from);
    let is_flipped = transform.is_flipped.into();
    [
        source_height,
        source_width,
        left,
        top,
        crop_width,
        crop_height,
        x,
        y,
        width,
        height,
        is_flipped,
    ]
}

/// A tensor that is being loaded. Dropping it stops the work.
#[pyclass(module = "_frameseam.native")]
pub struct Pending(pub Background<Loaded>);

#[pymethods]
impl Pending {
    /// It gives its result once.
    fn wait<'py>(&mut self, py: Python<'py>) -> PyResult<LoadedParts<'py>> {
        self.0.wait(py)?.into_python(py)
    }
}
