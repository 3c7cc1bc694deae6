//! A request: all of a job but its input and its output.

use super::arguments::{Argument, deserialize};
use super::{Arguments, Parameter};
use crate::encode::{Encoding, Format};
use crate::engine::Job;
use crate::ops::Operation;
use crate::options::{Background, Decoding, Sheet};
use crate::runtime::{Error, Result};

/// Their options are the whole job's, whichever call gives them.
const SETTINGS: [&str; 3] = ["decoding", "encoding", "sheet"];

#[derive(Clone)]
pub struct Request {
    pub operations: Vec<Operation>,
    pub decoding: Decoding,
    /// Its format is only a placeholder.
    pub(crate) encoding: Encoding,
    sheet: Sheet,
    /// The options that those three were made from.
    settings: Arguments<()>,
}

impl Request {
    /// One with the settings among `arguments`, and no operation.
    pub fn new<F>(arguments: &Arguments<F>) -> Result<Self> {
        let own = arguments.0.iter().filter(|it| SETTINGS.contains(&it.parameter.group));
        let own =
            own.map(|it| Argument { parameter: it.parameter, value: it.value.clone(), file: None });
        let settings = Arguments(own.collect());
        let mut encoding = settings.fields("encoding")?;
        encoding.insert("format".into(), Format::Png.name().into());
        Ok(Self {
            operations: Vec::new(),
            decoding: settings.get("decoding")?,
            encoding: deserialize(encoding.into())?,
            sheet: settings.get("sheet")?,
            settings,
        })
    }

    /// This request and then `later`, whose settings overrule these.
    pub fn then(&self, later: &Self) -> Result<Self> {
        let mut settings = self.settings.clone();
        for argument in &later.settings.0 {
            settings.remove(&argument.parameter.name);
            settings.0.push(argument.clone());
        }
        let operations = [&self.operations[..], &later.operations].concat();
        Ok(Self { operations, ..Self::new(&settings)? })
    }

    /// Adds the operations to `job`, and says how it reads its input.
    pub fn apply<'a, R>(&self, job: Job<'a, R>) -> Job<'a, R> {
        job.then_all(self.operations.iter().cloned()).decoding(self.decoding.clone())
    }

    pub fn encoding(&self, format: Format) -> Encoding {
        self.encoding.format(format)
    }

    /// The layout, if the output is a sheet. If it is not, a layout is refused.
    pub fn sheet(&self, is_wanted: bool) -> Result<Option<Sheet>> {
        match self.changed("sheet").next() {
            Some(Parameter { name, .. }) if !is_wanted => {
                Err(Error::options(format!("`{name}` needs `sheet`")))
            }
            _ => Ok(is_wanted.then_some(self.sheet)),
        }
    }

    /// Whether it rounds corners or adds padding, and puts no opaque colour behind them.
    pub fn adds_transparency(&self) -> bool {
        self.operations.iter().any(|operation| match operation {
            Operation::Composite(it) if it.has_margins() => match it.background {
                Some(Background::Color(color)) => !color.is_opaque(),
                Some(Background::Blur) => false,
                None => true,
            },
            _ => false,
        })
    }

    /// Whether this setting was given, even with its default.
    pub fn has(&self, name: &str) -> bool {
        self.settings.0.iter().any(|argument| argument.parameter.name == name)
    }

    /// Whether this setting differs from its default.
    pub fn changes(&self, name: &str) -> bool {
        self.settings.changes(name)
    }

    pub(super) fn changed(&self, group: &str) -> impl Iterator<Item = &'static Parameter> {
        self.settings.changed().filter(move |parameter| parameter.group == group)
    }
}
