//! Puts a request's operations in order.

use std::num::NonZeroU64;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Arguments, Attachment, Command, FileKind, Kind, Parameter, Request};
use crate::ops::EFFECTS;
use crate::options::Retime;
use crate::runtime::{Error, Result};

/// The options that make one input of several files.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Joining {
    /// Make one animation of all the inputs
    join: bool,
    /// How long each joined still is shown, in milliseconds
    #[schemars(extend("x-form" = "MS", "x-default" = "100"))]
    delay: Option<NonZeroU64>,
}

impl Joining {
    /// The delay of each still, or `None` if the inputs are not joined.
    pub fn delay(&self) -> Option<Duration> {
        self.join.then(|| Duration::from_millis(self.delay.map_or(100, NonZeroU64::get)))
    }
}

/// A request whose options have been checked, and whose files are yet to be read.
pub struct Draft<F> {
    pub request: Request,
    /// Each comes with its operation's place in the list, and its option.
    files: Vec<(usize, &'static Parameter, F)>,
}

impl<F: Clone> Draft<F> {
    /// The order is: the command's own operation, each one of `chain`, speed and direction, effects,
    /// overlays, and then the sample and the plays.
    pub fn new(
        command: Command,
        arguments: &Arguments<F>,
        chain: &[(String, Arguments<F>)],
    ) -> Result<Self> {
        arguments.check()?;
        let mut draft = Self { request: Request::new(arguments)?, files: Vec::new() };
        draft.add(command.name(), arguments)?;
        for (number, (name, link)) in (1..).zip(chain) {
            let added = link.check().and_then(|()| draft.add(name, link));
            added.map_err(|error| error.about(format_args!("link {number} of the chain")))?;
        }
        let [before, after] = arguments.get::<Retime>("retime")?.halves();
        draft.request.operations.extend(before);
        for effect in EFFECTS {
            if arguments.changed().any(|parameter| parameter.group == *effect) {
                draft.add(effect, arguments)?;
            }
        }
        for overlay in each_overlay(arguments) {
            draft.add("overlay", &overlay)?;
        }
        draft.request.operations.extend(after);
        Ok(draft)
    }

    fn add(&mut self, name: &str, arguments: &Arguments<F>) -> Result<()> {
        let place = self.request.operations.len();
        self.request.operations.push(arguments.operation(name)?);
        let own = arguments.0.iter().filter(|argument| argument.parameter.group == name);
        self.files.extend(own.filter_map(|it| Some((place, it.parameter, it.file.clone()?))));
        Ok(())
    }

    pub fn files(&self) -> impl Iterator<Item = &F> {
        self.files.iter().map(|(.., file)| file)
    }

    /// `read` is the front end's resolver. It gets an option's name, what it takes, and its file.
    pub fn read_files<E: From<Error>>(
        &self,
        mut read: impl FnMut(&str, FileKind, &F) -> Result<Attachment, E>,
    ) -> Result<Request, E> {
        let mut request = self.request.clone();
        for (place, Parameter { name, kind, .. }, file) in &self.files {
            if let Kind::File(kind) = *kind {
                read(name, kind, file)?.attach(name, &mut request.operations[*place])?;
            }
        }
        Ok(request)
    }
}

/// An overlay's settings follow it. Those before any overlay are for the first.
fn each_overlay<F: Clone>(arguments: &Arguments<F>) -> Vec<Arguments<F>> {
    let mut each = vec![Arguments(Vec::new())];
    for argument in arguments.0.iter().filter(|it| it.parameter.group == "overlay") {
        let has_file = each.last().is_some_and(|last| last.changes("overlay"));
        match each.last_mut() {
            Some(last) if !has_file || argument.parameter.name != "overlay" => {
                last.0.push(argument.clone())
            }
            _ => each.push(Arguments(vec![argument.clone()])),
        }
    }
    each.retain(|overlay| overlay.changes("overlay"));
    each
}
