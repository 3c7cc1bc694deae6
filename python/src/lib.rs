//! The native part of the Python package, on the library and its request layer. `python/frameseam` has
//! what users call, and `python/_frameseam/native.pyi` the types of what is here.

mod device;
mod ending;
mod engine;
mod fork;
mod images;
mod keywords;
mod out;
mod report;
mod request;
mod source;
mod stop;
mod tasks;

use pyo3::prelude::*;

#[pymodule]
mod native {
    use std::ffi::OsString;
    use std::io::Write;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        device::DeviceArray,
        ending::Ending,
        engine::{Engine, devices, download_dinov2},
        fork::{after_fork_in_child, after_fork_in_parent, before_fork},
        images::{ImageForm, Pending},
        keywords::{options, takes_as_text},
        request::{Form, Request},
        source::Source,
        stop::Stop,
        tasks::Tasks,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// The `frameseam` command.
    #[pyfunction]
    fn main(py: Python<'_>) -> PyResult<u8> {
        let arguments: Vec<OsString> = py.import("sys")?.getattr("argv")?.extract()?;
        let status = py.detach(|| frameseam::cli::run(arguments));
        // A Rust program would do this as it ended.
        _ = std::io::stdout().flush();
        Ok(status)
    }
}
