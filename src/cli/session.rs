//! What all inputs of one command share.

use std::path::Path;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};

use super::args::Options;
use super::claims::Claims;
use super::message::{describe_warning, say};
use super::names::Target;
use super::{files, signals};
use crate::request::{Output, Request};
use crate::{Engine, Method, Operation, Subjects, Temporal};

/// Inputs that are worked on at once, for each GPU. More would only take memory.
const MAX_WORKERS: usize = 8;
/// The bar's length for each input.
pub const TICKS: u64 = 1000;

pub struct Session<'a> {
    pub options: &'a Options<'a>,
    /// One for each aspect ratio. They differ only in their first operation.
    pub requests: Vec<Request>,
    pub engine: Engine,
    pub workers: usize,
    pub bar: ProgressBar,
    pub claims: Claims,
}

impl<'a> Session<'a> {
    /// `targets` holds each output's input and name, and `outputs` what they may be.
    pub fn new(
        options: &'a Options<'a>,
        targets: &[(&Path, &Target)],
        outputs: &[Output],
    ) -> Result<Self> {
        let args = options.args;
        let inputs = args.inputs.iter().chain(options.drafts[0].files());
        let claims = Claims::new(inputs.map(AsRef::as_ref).filter(|_| !args.overwrite));
        claims.foresee(targets)?;
        signals::handle()?;

        let items = options.items().len();
        let max_workers = MAX_WORKERS.saturating_mul(args.devices.device.max());
        let workers = items.min(rayon::current_num_threads()).min(max_workers);
        let engine = args.devices.build(options.engine.builder().expected_jobs(items, workers))?;
        let requests = files::read_all(options, &engine)?;
        requests[0].unused_options(outputs).iter().map(describe_warning).for_each(say);
        let style = ProgressStyle::with_template("{wide_bar} {percent:>3}% {elapsed}")?;
        let bar = ProgressBar::new(TICKS * items as u64).with_style(style);
        let session = Self { options, requests, engine, workers, bar, claims };
        if session.subjects_sought() == Some(Subjects::Dinov2) && options.engine.model_dir.is_none()
        {
            files::download_model()?;
        }
        Ok(session)
    }

    /// The command's own operation, for each ratio.
    pub fn operations(&self) -> impl Iterator<Item = &Operation> {
        self.requests.iter().map(|request| &request.operations[0])
    }

    fn subjects_sought(&self) -> Option<Subjects> {
        match &self.requests[0].operations[0] {
            Operation::Composite(it) => it.looks_for_subjects().then_some(it.subjects),
            Operation::Seamcarve(it) => {
                (it.method == Method::Smart || it.protects_automatically()).then_some(it.subjects)
            }
            _ => None,
        }
    }

    /// Whether an input has several outputs that one search for subjects can serve.
    pub fn shares_importance(&self) -> bool {
        let can_share = match &self.requests[0].operations[0] {
            Operation::Composite(it) => it.looks_for_subjects() && it.temporal != Temporal::Follow,
            // A removal changes the picture before the search.
            Operation::Seamcarve(it) => {
                it.method == Method::Smart
                    && it.remove.is_empty()
                    && it.temporal != Temporal::Follow
            }
            _ => false,
        };
        can_share && (self.requests.len() > 1 || self.options.widths.len() > 1)
    }
}
