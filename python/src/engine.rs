//! An engine, and the calls that run jobs on it.

use std::io::Cursor;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use frameseam::{Backend, Cancel, EngineBuilder, ErrorKind, Job, Limits, Lzw, Outcome, PoolStats};
use numpy::{IntoPyArray, PyArray1};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::device::DeviceArray;
use crate::ending::{Ending, Finished, Made, finished};
use crate::fork::{Local, between_forks};
use crate::options::{Form, Plan, parse};
use crate::report::{self, Failure, Result};
use crate::source::Source;
use crate::stop::{self, Stop};

/// How an engine is set up
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Where the work runs; auto takes whichever finishes sooner
    backend: Backend,
    #[schemars(skip)]
    gpu: u32,
    /// Where the CUDA backend decodes GIF data
    lzw: Lzw,
    /// Threads for the work on the host; by default one for each core
    threads: Option<usize>,
    /// A folder with DINOv2's model.safetensors; by default Hugging Face's cache
    model_dir: Option<PathBuf>,
    /// Bytes of an input
    max_input_bytes: Option<u64>,
    /// Pixels in one input frame
    max_frame_pixels: Option<u64>,
    /// Frames in an input
    max_frames: Option<u64>,
    /// Pixels in all frames of an input or an output
    max_total_pixels: Option<u64>,
    /// Pixels in one output frame or sheet
    max_output_pixels: Option<u64>,
    /// Bytes of a file or of frames in host memory
    max_output_bytes: Option<u64>,
    /// Pixels searched, over all seams
    max_carve_work: Option<u64>,
    /// Bytes of host memory for all of the engine's jobs
    max_memory: Option<u64>,
    /// Bytes of GPU memory for all of the engine's jobs and results; by default half of the card's
    max_device_memory: Option<u64>,
}

impl Settings {
    fn limits(&self) -> Limits {
        let mut limits = Limits::default();
        for (limit, given) in [
            (&mut limits.input_bytes, self.max_input_bytes),
            (&mut limits.stream_bytes, self.max_input_bytes),
            (&mut limits.frame_pixels, self.max_frame_pixels),
            (&mut limits.frames, self.max_frames),
            (&mut limits.total_pixels, self.max_total_pixels),
            (&mut limits.output_pixels, self.max_output_pixels),
            (&mut limits.output_bytes, self.max_output_bytes),
            (&mut limits.carve_work, self.max_carve_work),
        ] {
            *limit = given.unwrap_or(*limit);
        }
        limits
    }

    fn build(self) -> Result<frameseam::Engine> {
        let builder = frameseam::Engine::builder();
        let builder = builder.backend(self.backend).device(self.gpu).lzw(self.lzw);
        let builder = builder.limits(self.limits());
        let builder = self.model_dir.into_iter().fold(builder, EngineBuilder::model_dir);
        let builder = self.max_memory.into_iter().fold(builder, EngineBuilder::host_memory);
        let builder =
            self.max_device_memory.into_iter().fold(builder, EngineBuilder::device_memory);
        let builder = match self.threads {
            Some(count) => builder.threads(count),
            None if has_the_global_pool() => builder,
            None => {
                let pool = rayon::ThreadPoolBuilder::new().build();
                let pool = pool.map_err(|error| Failure::new(ErrorKind::OutOfMemory, error))?;
                builder.thread_pool(Arc::new(pool))
            }
        };
        Ok(builder.build()?)
    }
}

/// The pools that engines share by default start only once. So they are for the first process that
/// asks, and not for its children.
fn has_the_global_pool() -> bool {
    static OWNER: AtomicU32 = AtomicU32::new(0);
    let process = std::process::id();
    OWNER.compare_exchange(0, process, Relaxed, Relaxed).err().is_none_or(|owner| owner == process)
}

/// A job but for its ending.
type Task = (Py<Source>, Py<Plan>);
/// A job's result or its exception, and its warnings.
type Report<'py> = (Py<PyAny>, Vec<Bound<'py, PyAny>>);

#[pyclass(frozen, module = "_frameseam.native")]
pub struct Engine(Local<frameseam::Engine>);

impl Engine {
    fn get(&self) -> Result<frameseam::Engine> {
        let message = "the engine is that of the process that this one was forked from";
        self.0.get().cloned().ok_or_else(|| Failure::new(ErrorKind::Internal, message))
    }
}

#[pymethods]
impl Engine {
    #[new]
    fn new(py: Python<'_>, settings: &Bound<'_, PyAny>) -> Result<Self> {
        let settings: Settings = parse(settings)?;
        py.detach(|| between_forks(|| settings.build())).map(|engine| Self(Local::new(engine)))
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
        let result = stop::run(py, stop, move |cancel| {
            let (source, plan, ending) = (source.get(), plan.get(), ending.get());
            Ok(match source.parts() {
                None => ending.finish(plan.apply(engine.job(source.input()?), cancel)),
                Some(files) => {
                    let job = engine.join(files.iter().map(Cursor::new), source.delay);
                    ending.finish(plan.apply(job, cancel))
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
        let (value, results) = stop::run(py, stop, move |cancel: Option<&Cancel>| {
            let jobs = tasks.iter().map(|(source, plan)| {
                Ok(plan.get().apply(engine.job(source.get().input()?), cancel))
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
    stop::run(py, stop, |_| Ok(frameseam::download_dinov2(|_, _| {})?))
}
