//! Puts a request's operations in order.

use std::num::NonZeroU64;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Arguments, Attachment, Command, FileKind, Kind, Parameter, Request};
use crate::ops::Operation;
use crate::options::{Background, Method, Retime};
use crate::pixels::Color;
use crate::runtime::{Error, Result};

/// The order in which one command's options apply, whatever order they are given in. The manual has the
/// same lines.
pub const ORDER: [&str; 8] = [
    "`join`, `start`, `duration`, `frame` or `frames`, `step`",
    "`rotate`, `flip`, `crop`, `trim`",
    "the resize or the carve",
    "`blur`, `sharpen`, `pixelate`",
    "`brightness`, `contrast`, `saturation`, `hue`, `grayscale`, `invert`",
    "`radius`, the padding of `fit=contain`, `pad`, `background`",
    "`speed`, `reverse`, each `overlay`, each `text`",
    "`sample`, `plays`, `fps`",
];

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
    /// The operations are in [`ORDER`], with each one of `chain` after the padding and the background.
    pub fn new(
        command: Command,
        arguments: &Arguments<F>,
        chain: &[(String, Arguments<F>)],
    ) -> Result<Self> {
        arguments.check()?;
        let mut draft = Self { request: Request::new(arguments)?, files: Vec::new() };
        draft.add(command.name(), arguments)?;
        if command == Command::Seamcarve {
            draft.finish_carve(arguments)?;
        }
        for (number, (name, link)) in (1..).zip(chain) {
            let added = link.check().and_then(|()| draft.add(name, link));
            added.map_err(|error| error.about(format_args!("link {number} of the chain")))?;
        }
        let [before, after] = arguments.get::<Retime>("retime")?.halves();
        draft.request.operations.extend(before);
        for group in ["overlay", "text"] {
            each_of(group, arguments).iter().try_for_each(|own| draft.add(group, own))?;
        }
        draft.request.operations.extend(after);
        Ok(draft)
    }

    /// Adds a `composite` for the effects and the margins of a carve, if it has any.
    fn finish_carve(&mut self, arguments: &Arguments<F>) -> Result<()> {
        let mut finish = arguments.composite()?;
        let (true, [Operation::Seamcarve(carve)]) =
            (finish.has_finish(), &mut self.request.operations[..])
        else {
            return Ok(());
        };
        match (carve.method, carve.background) {
            // Its padding stays transparent until the effects are done.
            (Method::Smart, Some(Background::Color(_))) => {
                carve.background = Some(Background::Color(Color::rgba(0, 0, 0, 0)))
            }
            _ if !finish.has_margins() => finish.background = None,
            (Method::Smart, _) => {}
            _ => carve.background = None,
        }
        self.request.operations.push(finish.into());
        Ok(())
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

/// The options of each overlay, or of each text. Its settings follow the option that has its group's
/// name. Those before any are for the first.
fn each_of<F: Clone>(group: &str, arguments: &Arguments<F>) -> Vec<Arguments<F>> {
    let mut each = vec![Arguments(Vec::new())];
    for argument in arguments.0.iter().filter(|it| it.parameter.group == group) {
        let has_begun = each.last().is_some_and(|last| last.changes(group));
        match each.last_mut() {
            Some(last) if !has_begun || argument.parameter.name != group => {
                last.0.push(argument.clone())
            }
            _ => each.push(Arguments(vec![argument.clone()])),
        }
    }
    each.retain(|own| own.changes(group));
    each
}
