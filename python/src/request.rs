//! The request layer's results, as objects that Python can keep.

use std::time::Duration;

use frameseam::request::{self, Arguments, Attachment, Draft, FileKind, Output};
use frameseam::{Cancel, Clips, ColorMode, Container, Dtype, Format, Job, SeamMap, Warning};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::keywords::{self, File, Running};
use crate::report::{self, Failure, Result};
use crate::stop::{self, Awake, Stop};

/// All of a job but its input and its ending.
#[pyclass(frozen, module = "_frameseam.native")]
pub struct Request {
    pub request: request::Request,
    timeout: Option<Duration>,
}

#[pymethods]
impl Request {
    /// One that does nothing.
    #[new]
    fn new(py: Python<'_>) -> Result<Self> {
        Self::of_settings(&keywords::parse("file", &PyDict::new(py))?)
    }

    /// One call of `composite` or `seamcarve`. It reads the options' pictures, and gives their warnings.
    #[staticmethod]
    fn of_call<'py>(
        command: &str,
        options: &Bound<'py, PyDict>,
        stop: Option<&Stop>,
    ) -> PyResult<(Self, Vec<Bound<'py, PyAny>>)> {
        let py = options.py();
        let arguments = keywords::parse(command, options)?;
        let draft = command.parse().and_then(|command| Draft::new(command, &arguments, &[]));
        let draft = draft.map_err(Failure::from)?;
        let (request, warnings) = if draft.files().count() == 0 {
            (draft.request, Vec::new())
        } else {
            stop::run(py, stop, Awake::NEVER, move |cancel| read_files(&draft, cancel))?
        };
        Ok((
            Self { request, timeout: timeout(&arguments)? },
            report::warnings(py, &warnings, None)?,
        ))
    }

    /// This one and then `later`, whose settings overrule these.
    fn then(&self, later: &Self) -> Result<Self> {
        let request = self.request.then(&later.request)?;
        Ok(Self { request, timeout: later.timeout.or(self.timeout) })
    }

    /// Warnings for its options that a tensor makes no use of.
    fn unused_in_tensors<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        report::warnings(py, &self.request.unused_options(&[Output::Other("a tensor")]), None)
    }
}

impl Request {
    pub fn of_settings(arguments: &Arguments<File>) -> Result<Self> {
        Ok(Self { request: request::Request::new(arguments)?, timeout: timeout(arguments)? })
    }

    pub fn apply<'a, R>(&self, job: Job<'a, R>, cancel: Option<&Cancel>) -> Job<'a, R> {
        let mut job = cancellable(self.request.apply(job), cancel);
        if !self.request.has("color") {
            job = job.color(ColorMode::Srgb);
        }
        match self.timeout {
            Some(timeout) => job.timeout_once_started(timeout),
            None => job,
        }
    }
}

fn cancellable<'a, R>(job: Job<'a, R>, cancel: Option<&Cancel>) -> Job<'a, R> {
    match cancel {
        Some(cancel) => job.cancel_on(cancel),
        None => job,
    }
}

fn timeout(arguments: &Arguments<File>) -> Result<Option<Duration>> {
    let Some(text) = arguments.get::<Running>("running")?.timeout else { return Ok(None) };
    let time = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.map(Some).ok_or_else(|| Failure::options("`timeout`: expected a number of seconds"))
}

fn read_files(
    draft: &Draft<File>,
    cancel: Option<&Cancel>,
) -> Result<(request::Request, Vec<Warning>)> {
    let mut all = Vec::new();
    let request = draft.read_files(|option, kind, file| {
        let option = format!("`{option}`");
        let (attachment, warnings) =
            read(kind, file, cancel).map_err(|error| error.about(&option))?;
        all.extend(warnings.iter().map(|warning| warning.about(&option)));
        Ok::<_, Failure>(attachment)
    })?;
    Ok((request, all))
}

fn read(
    kind: FileKind,
    file: &File,
    cancel: Option<&Cancel>,
) -> Result<(Attachment, Vec<Warning>)> {
    let source = file.0.get();
    let engine = file.1.get().get()?;
    let input = source.input()?;
    let new_job = || cancellable(source.describe_to(engine.job(input)), cancel);
    let job = new_job();
    Ok(match (kind, source.bytes()) {
        (FileKind::Mask | FileKind::Importance, _) => Attachment::of_picture(kind, job)?,
        (FileKind::SeamMap, Some(file)) => {
            (Attachment::SeamMap(SeamMap::from_png(file, &engine.limits())?), Vec::new())
        }
        (FileKind::SeamMap, None) => {
            return Err(Failure::options("expected the file that seam_map gave, or its path"));
        }
        (FileKind::Font, Some(file)) => (Attachment::of_font(file.to_vec())?, Vec::new()),
        (FileKind::Font, None) => {
            return Err(Failure::options("expected a font's file, or its path"));
        }
        (FileKind::Overlay, Some(file)) if Container::of(file).is_some() => {
            Attachment::of_video(&new_job().info()?, job)?
        }
        (FileKind::Overlay, Some(file)) => (Attachment::Overlay(file.to_vec().into()), Vec::new()),
        (FileKind::Overlay, None) => {
            let made = job.encode(Format::Png)?;
            (Attachment::Overlay(made.value.into()), made.warnings)
        }
    })
}

/// The form of a tensor of clips.
#[pyclass(frozen, module = "_frameseam.native")]
pub struct Form {
    pub clips: Clips,
    pub dtype: Dtype,
}

#[pymethods]
impl Form {
    /// Also gives the request that the other options make.
    #[staticmethod]
    fn parse(options: &Bound<'_, PyDict>) -> Result<(Self, Request)> {
        let arguments = keywords::parse("clips", options)?;
        let clips = arguments.get::<Clips>("clips")?.resize(arguments.composite()?);
        Ok((Self { dtype: clips.element_type(), clips }, Request::of_settings(&arguments)?))
    }

    /// The same form, with these frames of each source, or of all if there is one list.
    fn with_indices(&self, lists: Vec<Vec<usize>>) -> Self {
        Self { clips: self.clips.clone().indices(lists), dtype: self.dtype }
    }

    /// The same for times, in seconds.
    fn with_times(&self, lists: Vec<Vec<f64>>) -> Result<Self> {
        let times = |list: Vec<f64>| list.into_iter().map(Duration::try_from_secs_f64).collect();
        let lists: std::result::Result<Vec<_>, _> = lists.into_iter().map(times).collect();
        let lists = lists.map_err(|_| Failure::options("`times`: expected seconds, from 0 up"))?;
        Ok(Self { clips: self.clips.clone().times(lists), dtype: self.dtype })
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
