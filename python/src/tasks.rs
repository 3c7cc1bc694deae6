//! The jobs of a call that takes many sources, and what is said of them afterwards.

use std::sync::Arc;

use frameseam::{Cancel, Job, Outcome, Warning};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::report::{self, Failure, Result};
use crate::request::Request;
use crate::source::Source;

/// A job but for its ending.
pub type Task = (Py<Source>, Py<Request>);
/// A task's number, its exception if it failed, and its warnings.
pub type Note<'py> = (usize, Option<Py<PyAny>>, Vec<Bound<'py, PyAny>>);
/// How a task has fared.
pub type Fate = frameseam::Result<Vec<Warning>>;

#[pyclass(frozen, module = "_frameseam.native")]
#[derive(Clone)]
pub struct Tasks(Arc<Vec<Task>>);

#[pymethods]
impl Tasks {
    /// Bytes, paths and arrays of a file's bytes get `request`. For any other source, `prepare` is
    /// called with its number and the source, and gives its task.
    #[new]
    fn new(
        sources: &Bound<'_, PyAny>,
        request: &Bound<'_, Request>,
        prepare: &Bound<'_, PyAny>,
    ) -> PyResult<Self> {
        let task = |(number, source): (usize, PyResult<Bound<'_, PyAny>>)| -> PyResult<Task> {
            let source = source?;
            match Source::of_file(&source) {
                Some(file) => Ok((Py::new(source.py(), file)?, request.clone().unbind())),
                None => prepare.call1((number, source))?.extract(),
            }
        };
        Ok(Self(Arc::new(sources.try_iter()?.enumerate().map(task).collect::<PyResult<_>>()?)))
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }
}

impl Tasks {
    pub fn request(&self, number: usize) -> &Request {
        self.0[number].1.get()
    }

    pub fn jobs(
        &self,
        engine: &frameseam::Engine,
        cancel: Option<&Cancel>,
    ) -> Result<Vec<Job<'_>>> {
        let jobs = self.0.iter().map(|(source, request)| {
            let source = source.get();
            Ok(request.get().apply(source.describe_to(engine.job(source.input()?)), cancel))
        });
        jobs.collect()
    }

    /// One for each task that has failed or warned.
    pub fn notes<'py>(&self, py: Python<'py>, fates: Vec<Fate>) -> PyResult<Vec<Note<'py>>> {
        let mut notes = Vec::new();
        for (number, (fate, (source, _))) in fates.into_iter().zip(&*self.0).enumerate() {
            let source = source.get();
            match fate {
                Ok(warnings) if warnings.is_empty() => {}
                Ok(warnings) => {
                    notes.push((number, None, report::warnings(py, &warnings, source.path())?))
                }
                Err(error) => notes.push((number, Some(exception(py, error, source)?), Vec::new())),
            }
        }
        Ok(notes)
    }
}

pub fn fate<T>(result: frameseam::Result<Outcome<T>>) -> Fate {
    result.map(|outcome| outcome.warnings)
}

/// For a job on `source`.
pub fn exception(py: Python<'_>, error: frameseam::Error, source: &Source) -> PyResult<Py<PyAny>> {
    let failure = Failure::from(error);
    PyErr::from(match source.path() {
        Some(path) => failure.about(path.display()),
        None => failure,
    })
    .into_py_any(py)
}
