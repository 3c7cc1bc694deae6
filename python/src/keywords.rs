//! Keyword arguments, as names and values for the request layer.

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use frameseam::request::{Arguments, Command, Given, Parameter, Syntax};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};
use pythonize::{depythonize, pythonize};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::engine::Engine;
use crate::report::Result;
use crate::source::Source;

/// The options that only Python has. `frameseam/_request.py` takes all but the timeout.
#[derive(Deserialize, JsonSchema)]
#[allow(dead_code)]
pub struct Running {
    /// Where tensors are left, and where the work runs unless backend is given: "cpu", "cuda" or "cuda:N"
    device: Option<String>,
    /// Give up on a source after this many seconds of work on it
    #[schemars(with = "Option<f64>")]
    pub timeout: Option<String>,
    /// Make one animation of a list of sources
    join: Option<bool>,
    /// Milliseconds for each joined still or each frame of an array, or a list with those of every frame
    delay: Option<String>,
}

/// The engine's options that only Python has.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Permissions {
    /// Refuse sources that are MP4, MOV or WebM, so that no source makes ffmpeg start
    pub no_video: bool,
}

/// The options of a function: `composite`, `seamcarve`, `clips`, `images`, `file`, `sheet` or `engine`.
pub fn syntax(call: &str) -> Syntax {
    static RUNNING: LazyLock<Vec<Parameter>> =
        LazyLock::new(|| Parameter::all_of("running", Running::json_schema));
    static PERMISSIONS: LazyLock<Vec<Parameter>> =
        LazyLock::new(|| Parameter::all_of("permissions", Permissions::json_schema));
    let engine = || {
        let shared = Syntax::of_groups(&["engine"]);
        shared.without(&["max_temporary_bytes", "max_pinned_memory"]).with(&*PERMISSIONS)
    };
    let of_job = |own: Syntax| own.with(&*RUNNING).with(engine().iter());
    match call {
        "composite" => of_job(Syntax::of_command(Command::Composite)),
        "seamcarve" => of_job(Syntax::of_command(Command::Seamcarve)),
        "clips" => {
            // The arguments of `load_clips` stand for those that are left out.
            let others = of_job(Syntax::of_groups(&["composite", "effects", "decoding"]));
            let left_out =
                ["width", "height", "aspect", "pad", "importance", "frames", "device", "join"];
            Syntax::of_groups(&["clips"]).with(others.without(&left_out).iter())
        }
        "images" => {
            let others = of_job(Syntax::of_groups(&["decoding"]));
            let left_out = ["duration", "frames", "step", "device", "join", "delay"];
            Syntax::of_groups(&["images"]).with(others.without(&left_out).iter())
        }
        "file" => Syntax::of_groups(&["encoding"]),
        "sheet" => Syntax::of_groups(&["sheet", "encoding"]),
        _ => engine(),
    }
}

/// Each option of a function: its name, its group and its JSON schema.
#[pyfunction]
pub fn options<'py>(py: Python<'py>, call: &str) -> PyResult<Bound<'py, PyAny>> {
    let all = Vec::from_iter(syntax(call).distinct().map(|it| (&it.name, it.group, &it.schema)));
    Ok(pythonize(py, &all)?)
}

/// Whether `text` is a value of this option, and not a path.
#[pyfunction]
pub fn takes_as_text(option: &str, text: &str) -> Result<bool> {
    Ok(syntax("seamcarve").find(option)?.takes_as_text(text))
}

/// An option's picture, and the engine that is to read it.
pub type File = Arc<(Py<Source>, Py<Engine>)>;

/// `None` stands for an option that is not given.
pub fn parse(call: &str, options: &Bound<'_, PyDict>) -> Result<Arguments<File>> {
    let syntax = syntax(call);
    let mut pairs = Vec::new();
    for (name, value) in options {
        let parameter = syntax.find(&name.to_string())?;
        let values = match value.cast::<PyList>() {
            Ok(list) if parameter.is_list() => list.iter().collect(),
            _ => vec![value],
        };
        for value in values.iter().filter(|value| !value.is_none()) {
            let given =
                given(value).ok_or_else(|| parameter.expected("a number, a bool or text"))?;
            pairs.push((&parameter.name, given));
        }
    }
    Ok(syntax.parse(pairs)?)
}

/// A plain value becomes its flag's text.
fn given(value: &Bound<'_, PyAny>) -> Option<Given<File>> {
    let text = (value.extract::<String>().ok())
        .or_else(|| Some(value.extract::<bool>().ok()?.to_string()))
        .or_else(|| Some(value.extract::<i128>().ok()?.to_string()))
        .or_else(|| Some(value.extract::<f64>().ok()?.to_string()))
        .or_else(|| value.extract::<PathBuf>().ok()?.into_os_string().into_string().ok());
    text.map(Given::Text)
        .or_else(|| Some(Given::File(Arc::new(value.extract().ok()?))))
        .or_else(|| depythonize(value).ok().map(Given::Json))
}
