//! A job as a request describes it.

use axum::body::Bytes;

use super::operations;
use super::options::{Given, names_no_path};
use super::schema::{Answer, Group};
use super::{Parameters, Task, Worker};
use crate::serve::refusal::{Refusal, Result};
use crate::serve::reply::Remark;
use crate::{Decoding, Encoding, Job, Operation, Sheet, WarningKind};

pub(super) struct Recipe {
    /// One, unless they are joined.
    pub files: Vec<Bytes>,
    pub operations: Vec<Operation>,
    pub decoding: Decoding,
    /// Its format is yet to be chosen.
    pub encoding: Encoding,
    /// The settings in that which were changed, and which the operation does not share.
    pub settings: Vec<String>,
    pub layout: Sheet,
    pub answer: Answer,
}

impl Recipe {
    /// Its job, on the input that `start` opens.
    pub fn job<'a, R>(&self, start: impl Fn() -> Job<'a, R>) -> Job<'a, R> {
        start().then_all(self.operations.iter().cloned()).decoding(self.decoding.clone())
    }

    /// Whether the request has changed this setting of the encoding.
    pub fn sets(&self, setting: &str) -> bool {
        self.settings.iter().any(|name| name == setting)
    }

    pub fn new(worker: &mut Worker, task: Task, parameters: Parameters) -> Result<Self> {
        let withholds_metadata = parameters.withholds_metadata;
        let mut sorted = parameters.sort(task)?;
        let mut own = sorted.take(Group::Answer);
        let file = |given: Given| match given {
            Given::Part(file) => Ok(file),
            _ => Err(names_no_path("file")),
        };
        let files = own.remove_all("file").into_iter().map(file).collect::<Result<Vec<_>>>()?;
        let answer: Answer = own.parse([])?;
        match (files.len(), answer.join) {
            (0, _) => return Err(Refusal::options("the body has no part named `file`")),
            (2.., false) => return Err(Refusal::options("several files need `join`")),
            (_, false) if own.has("delay") => return Err(Refusal::options("`delay` needs `join`")),
            _ => {}
        }

        let layout = sorted.take(Group::Sheet);
        if let Some(name) = layout.changed().next().filter(|_| !answer.has_sheet()) {
            return Err(Refusal::options(format!("`{name}` needs `sheet`")));
        }
        let mut encoding = sorted.take(Group::Encoding);
        if withholds_metadata && encoding.changed().any(|name| name == "keep_metadata") {
            encoding.remove_all("keep_metadata");
            let message = "keep_metadata has no effect on a stored file, unless the service has --allow-metadata";
            worker.remarks.push(Remark { kind: WarningKind::Ignored, message: message.into() });
        }
        let is_shared = |name: &str| task.group().options().contains_key(name);
        Ok(Self {
            files,
            decoding: sorted.take(Group::Decoding).parse([])?,
            encoding: encoding.parse([("format", "png".into())])?,
            settings: encoding.changed().filter(|name| !is_shared(name)).map(Into::into).collect(),
            layout: layout.parse([])?,
            operations: operations::all(worker, task, sorted, answer.chain.as_deref())?,
            answer,
        })
    }
}
