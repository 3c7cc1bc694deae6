//! The library's errors and warnings, as the classes of `frameseam.errors`.

use std::fmt::Display;
use std::io;
use std::path::Path;

use frameseam::request::Spelling;
use frameseam::{ErrorKind, Warning, WarningKind};
use pyo3::prelude::*;

/// An exception that is yet to be made, so that it can come from a thread without the GIL.
pub struct Failure {
    kind: ErrorKind,
    message: String,
}

pub type Result<T> = std::result::Result<T, Failure>;

impl Failure {
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self { kind, message: message.to_string() }
    }

    pub fn input(message: impl Display) -> Self {
        Self::new(ErrorKind::BadInput, message)
    }

    pub fn options(message: impl Display) -> Self {
        Self::new(ErrorKind::BadOptions, message)
    }

    /// Puts the name of what failed before the message.
    pub fn about(self, subject: impl Display) -> Self {
        Self { message: format!("{subject}: {}", self.message), ..self }
    }

    fn class(&self) -> &'static str {
        match self.kind {
            ErrorKind::BadInput => "BadInputError",
            ErrorKind::BadOptions => "BadOptionsError",
            ErrorKind::CannotFit => "CannotFitError",
            ErrorKind::Limit => "LimitError",
            ErrorKind::TimedOut => "TimedOutError",
            ErrorKind::OutOfMemory => "OutOfMemoryError",
            ErrorKind::NoDevice => "NoDeviceError",
            ErrorKind::Device => "DeviceError",
            ErrorKind::DeviceLost => "DeviceLostError",
            ErrorKind::Io(io::ErrorKind::NotFound) | ErrorKind::NoModel => "NotFoundError",
            ErrorKind::Io(_) => "IoError",
            ErrorKind::Internal => "InternalError",
            _ => "FrameseamError",
        }
    }
}

impl From<frameseam::Error> for Failure {
    fn from(error: frameseam::Error) -> Self {
        Self::new(error.kind(), Spelling::Keywords.spell(&error))
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        Python::attach(|py| {
            instance(py, failure.class(), failure.message).map_or_else(|own| own, Self::from_value)
        })
    }
}

pub fn warnings<'py>(
    py: Python<'py>,
    warnings: &[Warning],
    file: Option<&Path>,
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let make = |warning: &Warning| {
        let message = Spelling::Keywords.spell(warning);
        let message = file.map_or(message.clone(), |file| format!("{}: {message}", file.display()));
        instance(py, warning_class(warning.kind()), message)
    };
    warnings.iter().map(make).collect()
}

fn warning_class(kind: WarningKind) -> &'static str {
    match kind {
        WarningKind::Damaged => "DamagedWarning",
        WarningKind::ColoursReduced => "ColorsReducedWarning",
        WarningKind::ProtectionCrossed => "ProtectionCrossedWarning",
        WarningKind::EmptyMask => "EmptyMaskWarning",
        WarningKind::Ignored => "IgnoredWarning",
        WarningKind::GpuFailed => "GpuFailedWarning",
        WarningKind::SubjectDamaged => "SubjectDamagedWarning",
        WarningKind::FramesDropped => "FramesDroppedWarning",
        WarningKind::QualityReduced => "QualityReducedWarning",
        _ => "FrameseamWarning",
    }
}

fn instance<'py>(py: Python<'py>, class: &str, message: String) -> PyResult<Bound<'py, PyAny>> {
    py.import("frameseam.errors")?.call_method1(class, (message,))
}
