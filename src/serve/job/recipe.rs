//! Hands a request's parameters and its chain to the request layer.

use std::collections::BTreeMap;
use std::time::Duration;

use axum::body::Bytes;
use serde_json::{Map, Value};

use super::parameters::Sent;
use super::schema::{self, Answer, Output};
use super::{Parameters, Worker, dpr};
use crate::ops::Operation;
use crate::options::Sheet;
use crate::request::{
    self, Arguments, Command, Draft, FileKind, Given, Joining, Parameter, Request, Syntax,
};
use crate::runtime::Warning;
use crate::serve::refusal::{Kind, Refusal, Result};
use crate::video::Video;

/// Each operation pulls from the one before, so a long chain would overflow the stack.
const MAX_OPERATIONS: usize = 32;

pub(in crate::serve) struct Recipe {
    /// One, unless there is a `join`.
    pub files: Vec<Bytes>,
    /// The one file, if it is a video.
    pub video: Option<Video>,
    /// The delay of each still, if they are joined.
    pub join: Option<Duration>,
    pub request: Request,
    /// `None` unless the answer is a sheet or its atlas.
    pub sheet: Option<Sheet>,
    pub(super) answer: Answer,
}

impl Recipe {
    pub fn new(worker: &mut Worker, command: Command, parameters: Parameters) -> Result<Self> {
        let syntax = schema::syntax(command);
        let mut files = Vec::new();
        let mut pairs = Vec::new();
        let mut parts = Parts::default();
        for (name, sent) in parameters.sent {
            match sent {
                Sent::Part(file) if name == "file" => files.push(file),
                Sent::Text(_) if name == "file" => return Err(needs_a_part("file", "")),
                Sent::Part(file) if syntax.find(&name).is_err() => parts.all.push((name, file)),
                sent => pairs.push((name.clone(), given(syntax.find(&name)?, sent)?)),
            }
        }
        dpr::apply(&mut pairs)?;
        let mut arguments = syntax.parse(pairs)?;
        let answer: Answer = arguments.get("answer")?;
        let join = arguments.get::<Joining>("joining")?.delay();
        match files.len() {
            0 => return Err(Refusal::options("the body has no part named `file`")),
            2.. if join.is_none() => return Err(Refusal::options("several files need `join`")),
            _ => {}
        }
        if answer.placeholders && answer.output != Output::Info {
            return Err(Refusal::options("`placeholders` needs `output=info`"));
        }
        if parameters.withholds_metadata && arguments.changes("keep_metadata") {
            arguments.remove("keep_metadata");
            worker.warnings.push(Warning::ignored(
                "`keep_metadata` has no effect on a stored file, unless the service has --allow-metadata",
            ));
        }

        let chain = parts.chain(answer.chain.as_deref().unwrap_or("[]"))?;
        if let Some((name, _)) = parts.all.iter().find(|(name, _)| !parts.used.contains(name)) {
            syntax.find(name)?;
        }
        let draft = Draft::new(command, &arguments, &chain)?;
        let after_chain = &draft.request.operations[1 + chain.len()..];
        let on_top = after_chain
            .iter()
            .filter(|it| matches!(it, Operation::Overlay(_) | Operation::Text(_)));
        if 1 + chain.len() + on_top.count() > MAX_OPERATIONS {
            return Err(
                Kind::LIMIT.because(format_args!("the job has over {MAX_OPERATIONS} operations"))
            );
        }
        let sheet = draft.request.sheet(answer.sheet || answer.output == Output::Atlas)?;
        let mut request = draft.read_files(|option, kind, file| worker.read(option, kind, file))?;
        worker.policy.add_fonts(&mut request);
        let video = if join.is_none() { worker.video(&files[0])? } else { None };
        Ok(Self { files, video, join, request, sheet, answer })
    }
}

pub(super) fn given(parameter: &Parameter, sent: Sent) -> Result<Given<Bytes>> {
    let has_offsets =
        parameter.is_mask() || parameter.form().is_some_and(|form| form.contains('+'));
    let text = sent.text().map(|text| match text {
        "" if parameter.kind == request::Kind::Switch => "true".into(),
        // In a query `+` stands for a space, but nobody who writes `40x30+5+5` means that.
        _ if has_offsets && !text.contains(',') => text.replace(' ', "+"),
        _ => text.to_owned(),
    });
    match (text.filter(|text| parameter.takes_as_text(text)), sent) {
        (Some(text), _) => Ok(Given::Text(text)),
        (None, Sent::Part(file)) => Ok(Given::File(file)),
        (None, Sent::Text(_)) if parameter.is_mask() => {
            Err(needs_a_part(&parameter.name, "a rectangle WxH+X+Y, or "))
        }
        (None, Sent::Text(_)) => Err(needs_a_part(&parameter.name, "")),
    }
}

fn needs_a_part(option: &str, or_else: &str) -> Refusal {
    Refusal::options(format!(
        "`{option}`: expected {or_else}a part of a multipart body; no parameter names a file on the server"
    ))
}

/// The parts that are no option. A chain names one as `"@logo"`.
#[derive(Default)]
struct Parts {
    all: Vec<(String, Bytes)>,
    used: Vec<String>,
}

/// An operation's name and options, as the library's `Operation` is written.
type Link = BTreeMap<String, Map<String, Value>>;

impl Parts {
    fn chain(&mut self, json: &str) -> Result<Vec<(String, Arguments<Bytes>)>> {
        let links: Vec<Link> = serde_json::from_str(json)
            .map_err(|error| Refusal::options(format_args!("`chain`: {error}")))?;
        let parse = |(number, link)| {
            self.link(link).map_err(|error| error.about(format_args!("link {number} of the chain")))
        };
        (1..).zip(links).map(parse).collect()
    }

    fn link(&mut self, mut link: Link) -> Result<(String, Arguments<Bytes>)> {
        let only = link.pop_first().filter(|_| link.is_empty());
        let (operation, options) =
            only.ok_or_else(|| Refusal::options("expected one operation"))?;
        let syntax = Syntax::of_operation(&operation)?;
        let mut pairs = Vec::new();
        for (name, value) in options {
            let parameter = syntax.find(&name)?;
            let values = match value {
                Value::Array(list) if parameter.is_list() => list,
                value => vec![value],
            };
            for value in values {
                pairs.push((&parameter.name, self.given(parameter, value)?));
            }
        }
        Ok((operation, syntax.parse(pairs)?))
    }

    fn given(&mut self, parameter: &Parameter, value: Value) -> Result<Given<Bytes>> {
        let text = match value {
            Value::String(text) => text,
            // Its bytes could come as JSON too, and would then pass the worker by.
            _ if parameter.kind == request::Kind::File(FileKind::Font) => {
                return Err(needs_a_part(&parameter.name, ""));
            }
            value => return Ok(Given::Json(value)),
        };
        let Some(name) = text.strip_prefix('@').filter(|_| !parameter.takes_as_text(&text)) else {
            return given(parameter, Sent::Text(text));
        };
        self.used.push(name.into());
        let mut named = self.all.iter().filter(|(other, _)| other == name);
        match (named.next(), named.next()) {
            (Some((_, part)), None) => given(parameter, Sent::Part(part.clone())),
            (Some(_), Some(_)) => Err(Refusal::options(format!("two parts are named {name:?}"))),
            (None, _) => Err(Refusal::options(format!(
                "the body has no part {name:?}, or that is an option's name"
            ))),
        }
    }
}
