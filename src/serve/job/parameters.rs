//! A request's parameters, from its query and from the parts of its body.

use axum::body::Bytes;
use http_body_util::{BodyExt, Full};
use tokio::runtime::Handle;

use super::options::{Given, Options, unknown};
use super::schema::{Group, Task, Wanted};
use crate::serve::refusal::{Kind, Refusal, Result};

/// Each mask costs a pass over the picture, which no limit of the engine's counts.
const MOST: usize = 1000;

#[derive(Default)]
pub(in crate::serve) struct Parameters {
    /// Each with its name, in the order that they came.
    given: Vec<(String, Given)>,
    /// Whether the file is the operator's, whose metadata no client may have.
    pub withholds_metadata: bool,
}

/// Parameters by their groups.
pub(super) struct Sorted {
    groups: Vec<Options>,
    /// Parts that are no option, which a chain may name.
    pub others: Vec<(String, Bytes)>,
}

impl Parameters {
    pub fn of_query(query: Option<&str>) -> Result<Self> {
        let mut parameters = Self::default();
        for (name, text) in form_urlencoded::parse(query.unwrap_or_default().as_bytes()) {
            parameters.add(name.into(), Given::Text(text.into()))?;
        }
        Ok(parameters)
    }

    fn add(&mut self, name: String, given: Given) -> Result<()> {
        if self.given.len() >= MOST {
            return Err(Kind::LIMIT.because(format_args!("there are over {MOST} parameters")));
        }
        self.given.push((name, given));
        Ok(())
    }

    pub fn add_file(&mut self, file: Bytes) {
        self.given.push(("file".into(), Given::Part(file)));
    }

    /// It must be called on a thread that may block.
    pub fn add_parts(&mut self, body: Bytes, boundary: String) -> Result<()> {
        let unsound = |error: multer::Error| {
            Kind::BAD_REQUEST.because(format_args!("the multipart body is unsound: {error}"))
        };
        let mut parts = multer::Multipart::new(Full::new(body).into_data_stream(), boundary);
        Handle::current().block_on(async {
            while let Some(part) = parts.next_field().await.map_err(unsound)? {
                let name = part.name().unwrap_or_default().to_owned();
                // This is how a browser sends a file input for which nothing was chosen.
                let is_nameless = part.file_name() == Some("");
                let bytes = part.bytes().await.map_err(unsound)?;
                if !(is_nameless && bytes.is_empty()) {
                    self.add(name, Given::Part(bytes))?;
                }
            }
            Ok(())
        })
    }

    /// Whether the answer depends on the header `Accept`.
    pub fn follow_accept(&self) -> bool {
        let is_auto =
            |given: &Given| given.text().is_some_and(|it| it.eq_ignore_ascii_case(Wanted::AUTO));
        self.given.iter().any(|(name, given)| name == "format" && is_auto(given))
    }

    /// An option that two groups have goes to both.
    pub(super) fn sort(self, task: Task) -> Result<Sorted> {
        let mut sorted = Sorted { groups: task.groups().map(Options::new).into(), others: vec![] };
        for (name, given) in self.given {
            if !sorted.groups.iter().any(|options| options.takes(&name)) {
                let Given::Part(bytes) = given else { return Err(unknown(&name, &task.groups())) };
                sorted.others.push((name, bytes));
                continue;
            }
            for options in sorted.groups.iter_mut().filter(|options| options.takes(&name)) {
                options.push(name.clone(), given.clone());
            }
        }
        Ok(sorted)
    }
}

impl Sorted {
    pub fn take(&mut self, group: Group) -> Options {
        let found = self.groups.iter().position(|options| options.group == group);
        found.map_or(Options::new(group), |at| self.groups.swap_remove(at))
    }

    /// The part that a chain names.
    pub fn other(&self, name: &str) -> Result<Bytes> {
        let mut named = self.others.iter().filter(|(other, _)| other == name);
        match (named.next(), named.next()) {
            (Some((_, bytes)), None) => Ok(bytes.clone()),
            (Some(_), Some(_)) => Err(Refusal::options(format!("two parts are named `{name}`"))),
            (None, _) => Err(Refusal::options(format!(
                "the body has no part `{name}`, or that name is an option's"
            ))),
        }
    }
}
