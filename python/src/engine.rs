//! An engine, and the calls that run jobs on it.

use std::io::Cursor;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use frameseam::request::EngineOptions;
use frameseam::{Cancel, ErrorKind, Job, PoolStats};
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::device::DeviceArray;
use crate::ending::{Ending, parse_format};
use crate::fork::{Local, between_forks};
use crate::images::{self, ImageForm, LoadedParts, Pending, Target};
use crate::keywords::{self, Permissions};
use crate::out::Out;
use crate::report::{self, Failure, Result};
use crate::request::Form;
use crate::stop::{self, Awake, Background, Stop};
use crate::tasks::{Fate, Note, Task, Tasks, exception, fate};

/// One for each task, or `None` if that failed.
type Files = Vec<Option<Vec<u8>>>;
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
        let settings = keywords::parse("engine", settings)?;
        let options: EngineOptions = settings.get("engine")?;
        let Permissions { no_video } = settings.get("permissions")?;
        // A process that is forked, or is told how many threads it may have, is likely one of many.
        let is_alone = options.threads.is_none() && has_the_global_pool();
        let build = || {
            let mut builder = options.builder().device(gpu).video(!no_video);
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
        let run = if ending.get().is_quick() { stop::run_quickly } else { stop::run };
        let result = run(py, stop, self.awake, move |cancel: Option<&Cancel>| {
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
        Ok(match result {
            Ok((made, warnings)) => {
                (made.into_python(py)?, report::warnings(py, &warnings, named.get().path())?)
            }
            Err(error) => (exception(py, error, named.get())?, Vec::new()),
        })
    }

    /// Makes a file of each task, side by side.
    fn files<'py>(
        &self,
        py: Python<'py>,
        tasks: &Tasks,
        format: &str,
        stop: Option<&Stop>,
    ) -> PyResult<(Files, Vec<Note<'py>>)> {
        let format = parse_format(format)?;
        let own = tasks.clone();
        self.run_all(py, tasks, stop, move |engine, jobs| {
            let encode = |number: usize, job: Job<'_>| {
                let request = &own.request(number).request;
                match request.encode(job, format) {
                    Ok(made) => {
                        let unused = request.unused_options(&[format.into()]);
                        (Some(made.value), Ok([unused, made.warnings].concat()))
                    }
                    Err(error) => (None, Err(error)),
                }
            };
            Ok(engine.numbered_batch(jobs, encode).into_iter().unzip())
        })
    }

    /// Gives the bytes of a tensor in host memory.
    fn clips<'py>(
        &self,
        py: Python<'py>,
        tasks: &Tasks,
        form: Py<Form>,
        stop: Option<&Stop>,
    ) -> PyResult<(Bound<'py, PyArray1<u8>>, Vec<Note<'py>>)> {
        let (tensor, notes) = self.run_all(py, tasks, stop, move |engine, jobs| {
            let form = &form.get().clips;
            // This checks the form before its tensor is allocated.
            engine.clips([], form, &mut [])?;
            let mut tensor = zeroed_tensor(form.bytes(), jobs.len())?;
            let results = engine.clips(jobs, form, &mut tensor)?;
            Ok((tensor, results.into_iter().map(fate).collect()))
        })?;
        Ok((tensor.into_pyarray(py), notes))
    }

    fn device_clips<'py>(
        &self,
        py: Python<'py>,
        tasks: &Tasks,
        form: Py<Form>,
        stop: Option<&Stop>,
    ) -> PyResult<(DeviceArray, Vec<Note<'py>>)> {
        self.run_all(py, tasks, stop, move |engine, jobs| {
            let Form { clips, dtype } = form.get();
            let shape = [jobs.len()].into_iter().chain(clips.shape()).collect();
            let (tensor, results) = engine.device_clips(jobs, clips)?;
            Ok((
                DeviceArray::of_clips(tensor, shape, *dtype),
                results.into_iter().map(fate).collect(),
            ))
        })
    }

    /// Into the DLPack capsule `out`, or else into a new tensor.
    fn images<'py>(
        &self,
        py: Python<'py>,
        tasks: &Tasks,
        form: &ImageForm,
        on_gpu: bool,
        out: Option<&Bound<'py, PyAny>>,
        stop: Option<&Stop>,
    ) -> PyResult<LoadedParts<'py>> {
        let load = self.loading(tasks, form, on_gpu, out.map(Out::of_capsule).transpose()?)?;
        stop::run(py, stop, self.awake, load)?.into_python(py)
    }

    /// As `images`, while the caller goes on.
    fn start_images(&self, tasks: &Tasks, form: &ImageForm, on_gpu: bool) -> PyResult<Pending> {
        Background::start(self.loading(tasks, form, on_gpu, None)?).map(Pending)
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
    /// `run` gives what the jobs have made together, and how each has fared.
    fn run_all<'py, T: Send + 'static>(
        &self,
        py: Python<'py>,
        tasks: &Tasks,
        stop: Option<&Stop>,
        run: impl FnOnce(&frameseam::Engine, Vec<Job<'_>>) -> Result<(T, Vec<Fate>)> + Send + 'static,
    ) -> PyResult<(T, Vec<Note<'py>>)> {
        let engine = self.get()?;
        let own = tasks.clone();
        let (value, fates) = stop::run(py, stop, self.awake, move |cancel| {
            run(&engine, own.jobs(&engine, cancel)?)
        })?;
        Ok((value, tasks.notes(py, fates)?))
    }

    /// The call that loads a tensor of stills.
    fn loading(
        &self,
        tasks: &Tasks,
        form: &ImageForm,
        on_gpu: bool,
        out: Option<Out>,
    ) -> Result<impl FnOnce(Option<&Cancel>) -> Result<images::Loaded> + Send + use<>> {
        let engine = self.get()?;
        let tasks = tasks.clone();
        let form = form.0.clone();
        let target = match out {
            Some(out) => Target::Callers(out),
            None if on_gpu => Target::NewOnGpu,
            None => Target::NewOnHost,
        };
        Ok(move |cancel: Option<&Cancel>| images::load(&engine, tasks, form, target, cancel))
    }
}

/// In host memory, for `count` sources of `bytes` each.
pub fn zeroed_tensor(bytes: usize, count: usize) -> Result<Vec<u8>> {
    let bytes = bytes.saturating_mul(count);
    bytemuck::try_zeroed_vec(bytes).map_err(|()| {
        Failure::new(ErrorKind::OutOfMemory, format!("the tensor needs {bytes} bytes"))
    })
}

/// The pools that engines share by default start only once. So they are for the first process that
/// asks, and not for its children.
fn has_the_global_pool() -> bool {
    static OWNER: AtomicU32 = AtomicU32::new(0);
    let process = std::process::id();
    OWNER.compare_exchange(0, process, Relaxed, Relaxed).err().is_none_or(|owner| owner == process)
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
