//! An engine, and the calls that run jobs on it.

use std::io::Cursor;
use std::path::PathBuf;
use std::sync::Arc;

use frameseam::{Cancel, ErrorKind, Job, Outcome, PoolStats};
use numpy::{IntoPyArray, PyArray1};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::device::DeviceArray;
use crate::ending::{Ending, Finished, Made, finished};
use crate::fork::{Local, between_forks};
use crate::options::{Form, Plan, parse};
use crate::report::{self, Failure, Result};
use crate::settings::Settings;
use crate::source::Source;
use crate::stop::{self, Awake, Stop};

/// A job but for its ending.
type Task = (Py<Source>, Py<Plan>);
/// A job's result or its exception, and its warnings.
type Report<'py> = (Py<PyAny>, Vec<Bound<'py, PyAny>>);

#[pyclass(frozen, module = "_frameseam.native")]
pub struct Engine {
    engine: Local<frameseam::Engine>,
    awake: Awake,
}

impl Engine {
    fn get(&self) -> Result<frameseam::Engine> {
        let message = "the engine is that of the process that this one was forked from";
        self.engine.get().cloned().ok_or_else(|| Failure::new(ErrorKind::Internal, message))
    }
}

#[pymethods]
impl Engine {
    #[new]
    fn new(py: Python<'_>, settings: &Bound<'_, PyAny>) -> Result<Self> {
        let settings: Settings = parse(settings)?;
        let awake = settings.awake();
        let engine = py.detach(|| between_forks(|| settings.build()))?;
        Ok(Self { engine: Local::new(engine), awake })
    }

    /// Runs one job.
    fn run<'py>(
        &self,
        py: Python<'py>,
        task: Task,
        ending: Py<Ending>,
        stop: Option<&Stop>,
    ) -> PyResult<Report<'py>> {
        let engine = self.get()?;
        let (source, plan) = task;
        let named = source.clone_ref(py);
        let result = stop::run(py, stop, self.awake, move |cancel| {
            let (source, plan, ending) = (source.get(), plan.get(), ending.get());
            Ok(match source.parts() {
                None => ending
                    .finish(plan.apply(source.describe_to(engine.job(source.input()?)), cancel)),
                Some(files) => {
                    let job = engine.join(files.iter().map(Cursor::new), source.delay);
                    ending.finish(plan.apply(source.describe_to(job), cancel))
                }
            })
        })?;
        report(py, result, named.get())
    }

    /// Runs many, side by side.
    fn batch<'py>(
        &self,
        py: Python<'py>,
        tasks: Vec<Task>,
        ending: Py<Ending>,
        stop: Option<&Stop>,
    ) -> PyResult<Vec<Report<'py>>> {
        let run = move |engine: &frameseam::Engine, jobs: Vec<Job<'_>>| {
            Ok(((), engine.batch(jobs, |job| ending.get().finish(job))))
        };
        self.run_all(py, tasks, stop, run).map(|((), reports)| reports)
    }

    /// Gives the bytes of a tensor in host memory.
    fn clips<'py>(
        &self,
        py: Python<'py>,
        tasks: Vec<Task>,
        form: Py<Form>,
        stop: Option<&Stop>,
    ) -> PyResult<(Bound<'py, PyArray1<u8>>, Vec<Report<'py>>)> {
        let (tensor, reports) = self.run_all(py, tasks, stop, move |engine, jobs| {
            let form = &form.get().clips;
            // This checks the form before its tensor is allocated.
            engine.clips([], form, &mut [])?;
            let bytes = form.bytes().saturating_mul(jobs.len());
            let mut tensor = bytemuck::try_zeroed_vec::<u8>(bytes).map_err(|()| {
                Failure::new(ErrorKind::OutOfMemory, format!("the clips need {bytes} bytes"))
            })?;
            let results = engine.clips(jobs, form, &mut tensor)?;
            Ok((tensor, results.into_iter().map(written).collect()))
        })?;
        Ok((tensor.into_pyarray(py), reports))
    }

    fn device_clips<'py>(
        &self,
        py: Python<'py>,
        tasks: Vec<Task>,
        form: Py<Form>,
        stop: Option<&Stop>,
    ) -> PyResult<(DeviceArray, Vec<Report<'py>>)> {
        self.run_all(py, tasks, stop, move |engine, jobs| {
            let (tensor, results) = engine.device_clips(jobs, &form.get().clips)?;
            let tensor = DeviceArray::of_clips(tensor, results.len(), form.get());
            Ok((tensor, results.into_iter().map(written).collect()))
        })
    }

    /// Bytes in use and idle: in device memory, and in pinned memory.
    fn memory(&self, py: Python<'_>) -> Result<[(u64, u64); 2]> {
        let engine = self.get()?;
        let stats = py.detach(|| between_forks(|| Ok(engine.memory())))?;
        Ok([stats.device, stats.pinned].map(|PoolStats { in_use, idle, .. }| (in_use, idle)))
    }

    fn trim(&self, py: Python<'_>) -> Result<()> {
        let engine = self.get()?;
        py.detach(|| {
            between_forks(|| {
                engine.trim();
                Ok(())
            })
        })
    }
}

impl Engine {
    /// `run` gives what the jobs have made together, and how each has finished.
    fn run_all<'py, T: Send + 'static>(
        &self,
        py: Python<'py>,
        tasks: Vec<Task>,
        stop: Option<&Stop>,
        run: impl FnOnce(&frameseam::Engine, Vec<Job<'_>>) -> Result<(T, Vec<Finished>)>
        + Send
        + 'static,
    ) -> PyResult<(T, Vec<Report<'py>>)> {
        let engine = self.get()?;
        let tasks = Arc::new(tasks);
        let named = tasks.clone();
        let (value, results) = stop::run(py, stop, self.awake, move |cancel: Option<&Cancel>| {
            let jobs = tasks.iter().map(|(source, plan)| {
                let source = source.get();
                Ok(plan.get().apply(source.describe_to(engine.job(source.input()?)), cancel))
            });
            run(&engine, jobs.collect::<Result<_>>()?)
        })?;
        let reports = results.into_iter().zip(named.iter());
        let reports = reports.map(|(result, (source, _))| report(py, result, source.get()));
        Ok((value, reports.collect::<PyResult<_>>()?))
    }
}

fn written(result: frameseam::Result<Outcome<()>>) -> Finished {
    finished(result?, |()| Ok(Made::Nothing))
}

fn report<'py>(py: Python<'py>, result: Finished, source: &Source) -> PyResult<Report<'py>> {
    match result {
        Ok((made, warnings)) => {
            Ok((made.into_python(py)?, report::warnings(py, &warnings, source.path())?))
        }
        Err(error) => {
            let exception = PyErr::from(Failure::from(error).about(source.path()));
            Ok((exception.into_py_any(py)?, Vec::new()))
        }
    }
}

/// A GPU's name, memory, compute capability and multiprocessors.
type Card = (String, u64, (u32, u32), u32);

#[pyfunction]
pub fn devices(py: Python<'_>) -> Result<Vec<Card>> {
    let all = py.detach(|| between_forks(|| Ok(frameseam::devices()?)))?;
    Ok(all
        .into_iter()
        .map(|gpu| (gpu.name, gpu.memory, gpu.capability, gpu.multiprocessors))
        .collect())
}

#[pyfunction]
pub fn download_dinov2(py: Python<'_>, stop: Option<&Stop>) -> PyResult<PathBuf> {
    stop::run(py, stop, Awake::NEVER, |_| Ok(frameseam::download_dinov2(|_, _| {})?))
}
