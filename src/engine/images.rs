//! Many stills into one tensor in host memory.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use parking_lot::Mutex;

use super::batch::HeadStarts;
use super::clips::{Clip, unless_the_gpu_failed};
use super::input::Data;
use super::run::Opened;
use super::{Engine, Job, Outcome, gpu};
use crate::decode::Memory;
use crate::ops::{Place, Prepared};
use crate::options::{Images, Retime, key_of};
use crate::pixels::{Shape, Transform};
use crate::runtime::{Error, Result};

/// A key is made from no more of a file than this.
const KEY_BYTES: usize = 4 << 20;

/// How one job has fared.
pub(super) type Placed = Result<Outcome<Transform>>;

impl Engine {
    /// Makes an image of each job's first frame, and writes them back to back into `tensor`, which has
    /// [`Images::bytes`] for each. Each outcome says where its picture lies. A job that fails leaves
    /// zeros, and does not stop the rest.
    ///
    /// On a running GPU, small JPEGs share their launches if their jobs have no operation.
    ///
    /// ```
    /// use frameseam::{ColorMode, Engine, Images, Input};
    ///
    /// let engine = Engine::new();
    /// let files = ["samples/rocket.jpg", "samples/missing.jpg"];
    /// let jobs = files.map(|file| engine.job(Input::file(file)).color(ColorMode::Srgb));
    /// let form = Images::new(224, 224).short_side(256);
    /// let mut tensor = vec![0; files.len() * form.bytes()];
    /// let results = engine.images(jobs, &form, &mut tensor)?;
    /// let transform = results[0].as_ref().unwrap().value;
    /// assert_eq!((transform.source, transform.scaled), ([640, 427], [383, 256]));
    /// assert!(results[1].is_err());
    /// # Ok::<(), frameseam::Error>(())
    /// ```
    ///
    /// # Errors
    /// `BadOptions` or `Limit` if `form` is invalid or `tensor` has another size, and the GPU's error if it
    /// fails or is full. Each job's own error is in the list.
    pub fn images<'a>(
        &self,
        jobs: impl IntoIterator<Item = Job<'a>>,
        form: &Images,
        tensor: &mut [u8],
    ) -> Result<Vec<Result<Outcome<Transform>>>> {
        self.write_images(jobs.into_iter().collect(), form, tensor)
    }

    fn write_images(
        &self,
        jobs: Vec<Job<'_>>,
        form: &Images,
        tensor: &mut [u8],
    ) -> Result<Vec<Placed>> {
        let form = &self.images_for(&jobs, form)?;
        let clips = form.as_clips();
        clips.check_tensor(tensor.len(), jobs.len())?;
        let elements = clips.elements();
        let images: Vec<Mutex<&mut [u8]>> =
            tensor.chunks_mut(clips.bytes()).map(Mutex::new).collect();
        let take = |number: usize, image: &[u8]| images[number].lock().copy_from_slice(image);
        let done = gpu::images_to_host(self, &jobs, form, &take);
        self.place_the_rest(jobs, done, form, |number, job| {
            let mut bytes = images[number].lock();
            job.run(Clip { form: &clips, elements: &elements, bytes: &mut bytes })
        })
        .inspect(|results| {
            let failed = results.iter().zip(&images).filter(|(result, _)| result.is_err());
            failed.for_each(|(_, image)| image.lock().fill(0));
        })
    }

    /// For a form with a [`patch`](Images::patch) and no size: the same form, with the smallest size that
    /// holds each job's picture. It reads their headers. Any other form stays as it is.
    ///
    /// ```
    /// use frameseam::{Engine, Images, Input};
    ///
    /// let engine = Engine::new();
    /// let jobs = [engine.job(Input::file("samples/rocket.jpg"))];
    /// let form = engine.size_images(&jobs, &Images::default().patch(28))?;
    /// assert_eq!(form.shape(), [420, 644, 3]);
    /// # Ok::<(), frameseam::Error>(())
    /// ```
    ///
    /// # Errors
    /// `BadOptions` or `Limit` if `form` is invalid. A job that cannot be read counts for nothing.
    pub fn size_images(&self, jobs: &[Job<'_>], form: &Images) -> Result<Images> {
        form.check(jobs.len(), &self.0.limits)?;
        if !form.lacks_size() {
            return Ok(form.clone());
        }
        let form = form.seeded(jobs.len());
        let largest = Mutex::new(form.frame());
        let measure = |(number, job): (usize, &Job<'_>)| {
            let source = job.copy()?.with_opened(|job| job.frame_size()).ok()?;
            let key = || own_key(job.data(), number);
            let [width, height] = form.transform(number, source, key).ok()?.scaled;
            let mut largest = largest.lock();
            let grown = Shape::still(largest.width.max(width), largest.height.max(height));
            // A picture that would take the batch over a limit is shrunk instead.
            self.0.limits.check_output("an image", grown).ok().map(|()| *largest = grown)
        };
        let jobs = Mutex::new(jobs.iter().enumerate());
        let threads = &self.0.threads;
        let work = || std::iter::from_fn(|| jobs.lock().next()).for_each(|job| _ = measure(job));
        threads.run_together(threads.count(), &work);
        let Shape { width, height, .. } = largest.into_inner();
        Ok(form.size(width, height))
    }

    /// The form for one call, once it has been checked.
    pub(super) fn images_for(&self, jobs: &[Job<'_>], form: &Images) -> Result<Images> {
        form.check(jobs.len(), &self.0.limits)?;
        if form.lacks_size() {
            return Err(Error::options(
                "a form with a `patch` needs a `size`, such as `size_images` finds",
            ));
        }
        Ok(form.seeded(jobs.len()))
    }

    /// Runs each job that is not yet `done` by itself. `write` gets its number, and takes its image.
    pub(super) fn place_the_rest<'a>(
        &self,
        jobs: Vec<Job<'a>>,
        done: Vec<Option<Outcome<Transform>>>,
        form: &Images,
        write: impl Fn(usize, Opened<'a>) -> Result<Outcome<()>> + Sync,
    ) -> Result<Vec<Placed>> {
        let left = jobs.into_iter().enumerate().filter(|&(number, _)| done[number].is_none());
        let (numbers, jobs): (Vec<usize>, Vec<Job<'a>>) = left.unzip();
        let results = self.batch_by_number(jobs, HeadStarts::OfJpegs, |at, job| {
            let number = numbers[at];
            let data = job.data();
            job.then(Retime::new().sample(1)).with_opened(|mut job| {
                let transform = job.place(form, number, || own_key(data, number))?;
                Ok(write(number, job)?.replace(transform).0)
            })
        });
        let mut results = results.into_iter();
        let in_order = done.into_iter().filter_map(|done| done.map(Ok).or_else(|| results.next()));
        unless_the_gpu_failed(in_order.collect())
    }
}

impl Opened<'_> {
    /// That of the frames that its operations give.
    fn frame_size(&self) -> Result<Shape> {
        // An input need not be within the limits on outputs, as a plan would have it.
        match self.operations.is_empty() {
            true => Ok(self.input().size),
            false => Ok(self.plan()?.output().size),
        }
    }

    /// Adds the operation that makes the image `number`. It goes before the last, which takes the first frame.
    fn place(
        &mut self,
        form: &Images,
        number: usize,
        own_key: impl FnOnce() -> u64,
    ) -> Result<Transform> {
        let sample = self.operations.pop();
        let transform = form.transform(number, self.frame_size()?, own_key)?;
        self.operations.push(Prepared::Place(Place {
            transform,
            size: form.frame(),
            filtering: form.filtering(),
            background: form.ground(),
            drops_alpha: form.drop_alpha,
        }));
        self.operations.extend(sample);
        Ok(transform)
    }
}

pub(super) fn key_of_file(file: &[u8]) -> u64 {
    key_of(&file[..file.len().min(KEY_BYTES)])
}

/// That of an input's bytes, or else its job's number.
fn own_key(data: Option<Data<'_>>, number: usize) -> u64 {
    let key = match data {
        Some(Data::Encoded(file)) => Some(key_of_file(file)),
        Some(Data::File(path)) => start_of(path).map(|start| key_of(&start)),
        Some(Data::Memory(Memory::Pixels { bytes, .. })) => Some(key_of(bytes)),
        Some(Data::Memory(Memory::Image(image))) => Some(key_of(image.as_bytes())),
        _ => None,
    };
    key.unwrap_or(number as u64)
}

/// `None` for a pipe, which cannot be read twice.
fn start_of(path: &Path) -> Option<Vec<u8>> {
    let file = path.is_file().then(|| File::open(path))?.ok()?;
    let mut start = Vec::new();
    file.take(KEY_BYTES as u64).read_to_end(&mut start).ok().map(|_| start)
}
