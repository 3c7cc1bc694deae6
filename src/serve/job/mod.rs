//! From a request's parameters to its reply. All of this runs on a worker, and may block.

mod accept;
mod auto;
mod ending;
mod operations;
mod options;
mod parameters;
mod picture;
mod recipe;
pub(super) mod schema;
mod worker;

use std::io::Cursor;

pub(super) use accept::Accept;
pub(super) use parameters::Parameters;
use recipe::Recipe;
pub(super) use schema::Task;
pub(super) use worker::Worker;

use super::refusal::Result;
use super::reply::Reply;

pub(super) fn run(
    mut worker: Worker,
    task: Task,
    parameters: Parameters,
    accept: &Accept,
) -> Result<Reply> {
    let follows_accept = parameters.follow_accept();
    let recipe = Recipe::new(&mut worker, task, parameters)?;
    let engine = worker.engine.clone();
    let mut reply = if recipe.answer.join {
        let start = || engine.join(recipe.files.iter().map(Cursor::new), recipe.answer.delay());
        ending::finish(&recipe, &mut worker, accept, start)?
    } else {
        ending::finish(&recipe, &mut worker, accept, || engine.job(&recipe.files[0]))?
    };
    reply.remarks.splice(..0, worker.remarks);
    reply.follows_accept = follows_accept;
    Ok(reply)
}
