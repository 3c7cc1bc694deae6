//! Plans several widths of one input.

use super::destination::{self, Destination};
use super::{Job, Outcome};
use crate::ops::{self, Prepared};
use crate::options::{Length, Seamcarve};
use crate::pixels::SeamMap;
use crate::runtime::{Error, Result};

/// How to carve one input to each of several widths, from [`Job::widths`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Widths {
    /// The options for each width, in order. They reuse `map`, if there is one.
    pub each: Vec<Seamcarve>,
    /// The options for the width that is furthest from the input's. They search for themselves.
    pub furthest: Seamcarve,
    /// That width's seams, if they hold those of every other.
    pub map: Option<SeamMap>,
}

impl<R> Job<'_, R> {
    /// Plans the job, which must be one carve, at each of `widths`. If all of them shrink the
    /// picture and nothing else changes, this searches once for all. Otherwise it only reads the
    /// input's headers. Either way, each width then gives what it would have given alone.
    ///
    /// ```
    /// use frameseam::{Engine, Seamcarve};
    ///
    /// let engine = Engine::new();
    /// let photo = std::fs::read("samples/rocket.jpg")?;
    /// let widths = engine.seamcarve(&photo, &Seamcarve::new()).widths([600, 560])?.value;
    /// for (options, width) in widths.each.iter().zip([600, 560]) {
    ///     assert_eq!(engine.seamcarve(&photo, options).frames()?.width, width);
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// Those of [any job](Job#errors), and `BadOptions` unless it is one carve with at least one width.
    pub fn widths(
        self,
        widths: impl IntoIterator<Item = impl Into<Length>>,
    ) -> Result<Outcome<Widths>> {
        self.with_opened(|mut job| {
            let [Prepared::Seamcarve(options)] = &job.operations[..] else {
                return Err(Error::options("several widths need a job that is one carve"));
            };
            let options = options.clone();
            let input = job.input().shape();
            let widths = widths.into_iter().map(|width| width.into().of(input.width));
            let widths: Vec<u32> = widths.collect::<Result<_>>()?;
            let furthest = ops::furthest(&widths, input)
                .ok_or_else(|| Error::options("no width was given"))?;
            let furthest = options.clone().width(furthest);
            job.operations = vec![Prepared::Seamcarve(furthest.clone())];

            let (outcome, map) = if ops::share_one_search(&options, &widths, input) {
                let (outcome, map) = destination::Map.receive(job)?.replace(());
                (outcome, Some(map))
            } else {
                (Outcome::new(((), job.plan()?.output().shape()), None, &job.runtime), None)
            };
            let options = map.as_ref().map_or(options.clone(), |map| options.reuse(map));
            let each = widths.iter().map(|&width| options.clone().width(width)).collect();
            Ok(outcome.replace(Widths { each, furthest, map }).0)
        })
    }
}
