//! A request's operations: its route's, then its chain's, then its timing and overlays.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::options::{Given, Options, unknown};
use super::parameters::Sorted;
use super::schema::{Group, MASKS, PICTURES, Task};
use super::worker::Worker;
use crate::serve::refusal::{Kind, Refusal, Result};
use crate::{Composite, Operation, Overlay, Retime, Seamcarve};

/// Each operation pulls from the one before, so many would overflow a stack.
const MOST_OPERATIONS: usize = 32;
const LINKS: [(&str, Group); 4] = [
    ("composite", Group::Composite),
    ("seamcarve", Group::Seamcarve),
    ("overlay", Group::Overlay),
    ("retime", Group::Retime),
];

/// An operation's name and options, as the library's `Operation` is written.
type Link = BTreeMap<String, Map<String, Value>>;

pub(super) fn all(
    worker: &mut Worker,
    task: Task,
    mut sorted: Sorted,
    chain: Option<&str>,
) -> Result<Vec<Operation>> {
    let mut chain = Chain::new(chain.unwrap_or("[]"), &sorted)?;
    if let Some((name, _)) = sorted.others.iter().find(|(name, _)| !chain.named.contains(name)) {
        return Err(unknown(name, &task.groups()));
    }
    let overlays = one_by_one(sorted.take(Group::Overlay));
    if 1 + chain.links.len() + overlays.len() > MOST_OPERATIONS {
        let message = format!("the job has over {MOST_OPERATIONS} operations");
        return Err(Kind::LIMIT.because(message));
    }
    let timing: Retime = sorted.take(Group::Retime).parse([])?;

    let mut operations = vec![operation(worker, sorted.take(task.group()))?];
    for (number, link) in (1..).zip(chain.links.drain(..)) {
        operations.push(operation(worker, link).map_err(|error| in_link(number, error))?);
    }
    let overlays = overlays.into_iter().map(|options| overlay(worker, options));
    operations.extend(timing.around(overlays.collect::<Result<Vec<_>>>()?));
    Ok(operations)
}

/// An overlay's settings follow it. Those before any, as in the query, are for the first.
fn one_by_one(all: Options) -> Vec<Options> {
    let mut each: Vec<Options> = Vec::new();
    let mut last = Options::new(Group::Overlay);
    for (name, given) in all.given {
        if name == "overlay" && last.has("overlay") {
            each.push(std::mem::replace(&mut last, Options::new(Group::Overlay)));
        }
        last.push(name, given);
    }
    // A client that is made from the description may send every default.
    if last.changed().next().is_some() {
        each.push(last);
    }
    each
}

fn operation(worker: &mut Worker, options: Options) -> Result<Operation> {
    Ok(match options.group {
        Group::Composite => composite(worker, options)?.into(),
        Group::Seamcarve => seamcarve(worker, options)?.into(),
        Group::Overlay => overlay(worker, options)?.into(),
        _ => options.parse::<Retime, 0>([])?.into(),
    })
}

fn composite(worker: &mut Worker, mut options: Options) -> Result<Composite> {
    let pictures = options.remove_pictures()?;
    let mut composite: Composite = options.parse([])?;
    for (name, file) in pictures {
        let importance = worker.importance(&name, &file).map_err(|error| error.about(&name))?;
        composite = composite.importance(&importance);
    }
    Ok(composite)
}

fn seamcarve(worker: &mut Worker, mut options: Options) -> Result<Seamcarve> {
    let pictures = options.remove_pictures()?;
    let mut carve: Seamcarve = options.parse([])?;
    for (name, file) in pictures {
        let guided = match name.as_str() {
            "protect" => worker.mask(&name, &file).map(|mask| carve.protect(mask)),
            "remove" => worker.mask(&name, &file).map(|mask| carve.remove(mask)),
            "use_map" => worker.seam_map(&file).map(|map| carve.reuse(&map)),
            _ => worker.importance(&name, &file).map(|weights| carve.importance(&weights)),
        };
        carve = guided.map_err(|error| error.about(&name))?;
    }
    Ok(carve)
}

fn overlay(worker: &mut Worker, mut options: Options) -> Result<Overlay> {
    if !options.has("overlay") {
        let setting = options.given.first().map_or("an overlay", |(name, _)| name);
        return Err(Refusal::options(format!("`{setting}` needs a part named `overlay`")));
    }
    let pictures = options.remove_pictures()?;
    let overlay: Overlay = options.parse([("overlay", Value::Array(Vec::new()))])?;
    let Some((name, file)) = pictures.first() else { return Ok(overlay) };
    worker.hold(file.len() as u64).map_err(|error| error.about(name))?;
    Ok(overlay.file(&file[..]))
}

fn in_link(number: usize, refusal: Refusal) -> Refusal {
    refusal.about(format_args!("link {number} of the chain"))
}

struct Chain {
    links: Vec<Options>,
    /// The parts that it uses.
    named: Vec<String>,
}

impl Chain {
    fn new(json: &str, sorted: &Sorted) -> Result<Self> {
        let links: Vec<Link> = serde_json::from_str(json)
            .map_err(|error| Refusal::options(format_args!("chain: {error}")))?;
        let mut chain = Self { links: Vec::new(), named: Vec::new() };
        for (number, link) in (1..).zip(links) {
            chain.add(link, sorted).map_err(|error| in_link(number, error))?;
        }
        Ok(chain)
    }

    fn add(&mut self, mut link: Link, sorted: &Sorted) -> Result<()> {
        let only = link.pop_first().filter(|_| link.is_empty());
        let group = only.and_then(|(kind, values)| {
            Some((LINKS.into_iter().find(|&(name, _)| name == kind)?.1, values))
        });
        let (group, values) = group.ok_or_else(|| {
            Refusal::options("expected just one of composite, seamcarve, overlay and retime")
        })?;
        let mut options = Options::new(group);
        for (name, value) in values {
            if !options.takes(&name) {
                return Err(unknown(&name, &[group]));
            }
            let each = match value {
                Value::Array(masks) if MASKS.contains(&name.as_str()) => masks,
                value => vec![value],
            };
            for value in each {
                options.push(name.clone(), self.given(&name, value, sorted)?);
            }
        }
        self.links.push(options);
        Ok(())
    }

    /// For a picture, `"@logo"` stands for the part of that name.
    fn given(&mut self, option: &str, value: Value, sorted: &Sorted) -> Result<Given> {
        let Value::String(text) = value else { return Ok(Given::Json(value)) };
        match text.strip_prefix('@').filter(|_| PICTURES.contains(&option)) {
            Some(part) => {
                self.named.push(part.to_owned());
                sorted.other(part).map(Given::Part)
            }
            None => Ok(Given::Text(text)),
        }
    }
}
