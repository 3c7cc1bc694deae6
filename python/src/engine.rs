//! An engine, and the calls that run jobs on it.

use std::io::Cursor;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use frameseam::request::EngineOptions;
use frameseam::{Cancel, ErrorKind, Job, Outcome, PoolStats};
use numpy::{IntoPyArray, PyArray1};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::device::DeviceArray;
use crate::ending::{Ending, Finished, Made, finished};
use crate::fork::{Local, between_forks};
use crate::keywords;
use crate::report::{self, Failure, Result};
use crate::request::{Form, Request};
use crate::source::Source;
use crate::stop::{self, Awake, Stop};

/// A job but for its ending.
type Task = (Py<Source>, Py<Request>);
/// A job's result or its exception, and its warnings.
type Report<'py> = (Py<PyAny>, Vec<Bound<'py, PyAny>>);

#[pyclass(frozen, module = "_frameseam.native")]
pub struct Engine {
    engine: Local<frameseam::Engine>,
    awake: Awake,
}

impl Engine {
    pub fn get(&self) -> Result<frameseam::Engine> {
        let message = "the engine is that of the process that this one was forked from";
        self.engine.get().cloned().ok_or_else(|| Failure::new(ErrorKind::Internal, message))
    }
}

#[pymethods]
impl Engine {
    #[new]
    fn new(py: Python<'_>, settings: &Bound<'_, PyDict>, gpu: u32) -> Result<Self> {
        let options: EngineOptions = keywords::parse("engine", settings)?.get("engine")?;
        // A process that is forked, or is told how many threads it may have, is likely one of many.
        let is_alone = options.threads.is_none() && has_the_global_pool();
        let build = || {
            let mut builder = options.builder().device(gpu);
            if options.threads.is_none() && !is_alone {
                let pool = rayon::ThreadPoolBuilder::new().build();
                let pool = pool.map_err(|error| Failure::new(ErrorKind::OutOfMemory, error))?;
                builder = builder.thread_pool(Arc::new(pool));
            }
            Ok(builder.build()?)
        };
        let engine = py.detach(|| between_forks(build))?;
        let awake = if is_alone { Awake::BRIEFLY } else { Awake::NEVER };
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
        let (source, request) = task;
        let named = source.clone_ref(py);
        let result = stop::run(py, stop, self.awake, move |cancel| {
            let (source, request, ending) = (source.get(), request.get(), ending.get());
            Ok(match source.parts() {
                None => ending
                    .finish(request.apply(source.describe_to(engine.job(source.input()?)), cancel)),
                Some(files) => {
                    let job = engine.join(files.iter().map(Cursor::new), source.delay);
                    ending.finish(request.apply(source.describe_to(job), cancel))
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
            let jobs = tasks.iter().map(|(source, request)| {
                let source = source.get();
                Ok(request.get().apply(source.describe_to(engine.job(source.input()?)), cancel))
            });
            run(&engine, jobs.collect::<Result<_>>()?)
        })?;
        let reports = results.into_iter().zip(named.iter());
        let reports = reports.map(|(result, (source, _))| report(py, result, source.get()));
        Ok((value, reports.collect::<PyResult<_>>()?))
    }
}

/// The pools that engines share by default start only once. So they are for the first process that
/// asks, and not for its children.
fn has_the_global_pool() -> bool {
    static OWNER: AtomicU32 = AtomicU32::new(0);
    let process = std::process::id();
    OWNER.compare_exchange(0, process, Relaxed, Relaxed).err().is_none_or(|owner| owner == process)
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
            let exception = PyErr::from(match source.path() {
                Some(path) => Failure::from(error).about(path.display()),
                None => Failure::from(error),
            });
            Ok((exception.into_py_any(py)?, Vec::new()))
        }
    }
}

/// A GPU's name, memory, compute capability and multiprocessors.
type Card = (String, u64, (u32, u32), u32);

#[pyfunction]
pub fn devices(py: Python<'_>) -> Result<Vec<Card>> {
    let all = py.detach(|| between_forks(|| Ok(frameseam::devices()?)))?;
    let card = |gpu: frameseam::Device| (gpu.name, gpu.memory, gpu.capability, gpu.multiprocessors);
    Ok(all.into_iter().map(card).collect())
}

#[pyfunction]
pub fn download_dinov2(py: Python<'_>, stop: Option<&Stop>) -> PyResult<PathBuf> {
    stop::run(py, stop, Awake::NEVER, |_| Ok(frameseam::download_dinov2(|_, _| {})?))
}
