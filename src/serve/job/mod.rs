//! From a request's parameters to its reply. All of this runs on a worker, and may block.

mod accept;
mod auto;
mod dpr;
mod ending;
mod parameters;
mod picture;
mod policy;
mod presets;
mod recipe;
pub(super) mod schema;
mod worker;

use std::io::Cursor;

pub(super) use accept::Accept;
pub(super) use parameters::Parameters;
pub(super) use policy::Policy;
pub(super) use presets::Presets;
pub(super) use recipe::Recipe;
pub(super) use worker::Worker;

use super::refusal::Result;
use super::reply::Reply;
use crate::request::Command;

pub(super) fn run(
    mut worker: Worker,
    command: Command,
    parameters: Parameters,
    accept: &Accept,
) -> Result<Reply> {
    let depends_on_accept = parameters.depend_on_accept();
    let recipe = Recipe::new(&mut worker, command, parameters)?;
    let mut reply = finish(&mut worker, &recipe, accept)?;
    reply.depends_on_accept = depends_on_accept;
    Ok(reply)
}

pub(super) fn finish(worker: &mut Worker, recipe: &Recipe, accept: &Accept) -> Result<Reply> {
    let engine = worker.engine.clone();
    let mut reply = if let Some(delay) = recipe.join {
        let start = || engine.join(recipe.files.iter().map(Cursor::new), delay);
        ending::finish(recipe, worker, accept, start)?
    } else {
        ending::finish(recipe, worker, accept, || {
            Worker::job(&engine, &recipe.files[0], recipe.video.as_ref())
        })?
    };
    reply.warnings.splice(..0, worker.warnings.drain(..));
    Ok(reply)
}
