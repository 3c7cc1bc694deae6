//! Many jobs into one tensor in host memory.

use parking_lot::Mutex;

use super::batch::HeadStarts;
use super::chain::Chain;
use super::destination::{Destination, receive_here};
use super::ending::Ending;
use super::{Engine, Job, Outcome};
use crate::backend::Backend;
use crate::cpu::tensor::pack_clip;
use crate::ops::Pick;
use crate::options::{Clips, Elements, Retime};
use crate::pixels::Shape;
use crate::runtime::Result;

/// One job's part of the tensor.
pub(super) struct Clip<'c> {
    pub form: &'c Clips,
    pub elements: &'c Elements,
    pub bytes: &'c mut [u8],
}

impl<'a> Destination<'a> for Clip<'_> {
    type Value = ();

    receive_here!('a);

    fn ending(&self) -> Ending {
        Ending::Clip
    }

    fn deliver<B: Backend + 'a>(&mut self, chain: Chain<'a, B>) -> Result<((), Shape)> {
        let backend = chain.backend.clone();
        let runtime = backend.runtime();
        let mut output = chain.open()?;
        self.form.check_made(output.header().shape())?;
        output.download(|batch| {
            runtime.stage("pack", || {
                pack_clip(&*batch.rows, batch.first, self.form, self.elements, self.bytes, runtime)
            })
        })?;
        Ok(((), output.made()))
    }
}

/// Gives the clips' results, or else the first error among them that is the GPU's.
pub(super) fn unless_the_gpu_failed<T>(results: Vec<Result<T>>) -> Result<Vec<Result<T>>> {
    let mut errors = results.iter().filter_map(|result| result.as_ref().err());
    match errors.find(|error| error.is_of_gpu()) {
        Some(error) => Err(error.clone()),
        None => Ok(results),
    }
}

impl Engine {
    /// Makes a clip of each job's frames, and writes them back to back into `tensor`, which has
    /// [`Clips::bytes`] for each. The jobs overlap, as in [`Self::batch`]. One that fails leaves zeros, and
    /// does not stop the rest.
    ///
    /// ```
    /// use frameseam::{Clips, ColorMode, Engine, Input};
    ///
    /// let engine = Engine::new();
    /// let files = ["samples/orbit.gif", "samples/missing.gif", "samples/rocket.jpg"];
    /// let jobs = files.map(|file| engine.job(Input::file(file)).color(ColorMode::Srgb));
    /// let form = Clips::new(8, 224, 224);
    /// let mut tensor = vec![0; files.len() * form.bytes()];
    /// let results = engine.clips(jobs, &form, &mut tensor)?;
    /// assert!(results[0].is_ok() && results[1].is_err() && results[2].is_ok());
    /// # Ok::<(), frameseam::Error>(())
    /// ```
    ///
    /// # Errors
    /// `BadOptions` or `Limit` if `form` is invalid or `tensor` has another size, and the GPU's error if it
    /// fails or is full. Each job's own error is in the list.
    pub fn clips<'a>(
        &self,
        jobs: impl IntoIterator<Item = Job<'a>>,
        form: &Clips,
        tensor: &mut [u8],
    ) -> Result<Vec<Result<Outcome<()>>>> {
        let jobs = self.jobs_for(jobs, form)?;
        form.check_tensor(tensor.len(), jobs.len())?;
        let elements = form.elements();
        let clips: Vec<Mutex<&mut [u8]>> =
            tensor.chunks_mut(form.bytes()).map(Mutex::new).collect();
        unless_the_gpu_failed(self.batch_by_number(jobs, HeadStarts::OfJpegs, |number, job| {
            let mut bytes = clips[number].lock();
            let result = job.run(Clip { form, elements: &elements, bytes: &mut bytes });
            result.inspect_err(|_| bytes.fill(0))
        }))
    }

    /// The same jobs, with the operations that make clips of this form.
    pub(super) fn jobs_for<'a>(
        &self,
        jobs: impl IntoIterator<Item = Job<'a>>,
        form: &Clips,
    ) -> Result<Vec<Job<'a>>> {
        form.check(&self.0.limits)?;
        let resize = form.resize.filling(form.frames());
        let jobs = Vec::from_iter(jobs);
        let count = jobs.len();
        let complete = |(number, job): (usize, Job<'a>)| {
            let mut job = job.then(resize.clone());
            job.spec.pick = form.picks(number, count)?.cloned().map(Pick);
            let sample = Retime::new().sample(form.frames().count);
            Ok(if job.spec.pick.is_some() { job } else { job.then(sample) })
        };
        jobs.into_iter().enumerate().map(complete).collect()
    }
}
