//! A look at a job's JPEG before the job runs, for work that several jobs share.
//!
//! Anything unusual is left for the job itself to meet and report.

use std::fs::File;
use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use crate::decode::{Selected, Source, jpeg};
use crate::engine::input::Data;
use crate::engine::{Engine, Job};
use crate::ops::{self, Conditions, Operation, Plan};
use crate::runtime::Runtime;
use crate::stream::{Capacity, Header};

/// A larger file fills a GPU well enough alone.
const MAX_BYTES: u64 = 1 << 20;
/// Shared work does not count against a job's own clock, so it is only for jobs with this much time.
const MIN_TIMEOUT: Duration = Duration::from_millis(100);

pub(super) fn is_small_jpeg(file: &[u8]) -> bool {
    file.starts_with(jpeg::SIGNATURE) && file.len() as u64 <= MAX_BYTES
}

/// The job's file, if that is a small JPEG for this engine. `buffer` holds one that is read from a path.
pub(super) fn small_jpeg<'f>(
    engine: &Engine,
    job: &Job<'f>,
    buffer: &'f mut Vec<u8>,
) -> Option<&'f [u8]> {
    let spec = &job.spec;
    let has_time = spec.stop.check().is_ok() && spec.timeout.is_none_or(|time| time >= MIN_TIMEOUT);
    if !has_time || !Arc::ptr_eq(&spec.engine.0, &engine.0) || spec.report.timings.is_some() {
        return None;
    }
    let file = match job.data()? {
        Data::Encoded(file) => file,
        Data::File(path) => {
            // A pipe could not be read again.
            let facts = path.metadata().ok().filter(|it| it.is_file() && it.len() <= MAX_BYTES)?;
            let mut file = File::open(path).ok()?;
            buffer.resize(facts.len() as usize, 0);
            let (start, rest) = buffer.split_at_mut_checked(jpeg::SIGNATURE.len())?;
            file.read_exact(start).ok().filter(|()| start == jpeg::SIGNATURE)?;
            file.read_exact(rest).ok()?;
            buffer
        }
        Data::Memory(_) | Data::Device(_) => return None,
    };
    is_small_jpeg(file).then_some(file)
}

/// Reads that file's headers as its job would. The runtime has any warnings.
pub(super) fn open<'f>(job: &Job<'_>, file: &'f [u8]) -> Option<(Selected<'f>, Runtime<'static>)> {
    let decoding = &job.spec.decoding;
    let limits = job.spec.engine.0.limits;
    let plain = Runtime::new(job.spec.stop.clone(), job.spec.threads.clone(), Arc::default());
    let runtime = Runtime { limits, ignores_orientation: decoding.no_orient, ..plain };
    let source = Source::of_bytes(file, &runtime).ok()?;
    let selected = source.select(decoding.selection().ok()?, &runtime).ok()?;
    let is_plain = selected.photo().is_some_and(|photo| {
        photo.is_baseline && !photo.is_cmyk && photo.size() == selected.header.size
    });
    is_plain.then_some((selected, runtime))
}

/// How many times smaller the job will ask its picture to be.
pub(super) fn shrink_factor(job: &Job<'_>, input: &Header, runtime: &Runtime<'_>) -> Option<u32> {
    // Only these can have a say, and they bring no file to read.
    let has_a_say =
        |it: &&Operation| matches!(it, Operation::Composite(_) | Operation::Seamcarve(_));
    let leading = job.spec.operations.iter().take_while(has_a_say);
    let mut operations = ops::prepare(leading.cloned().collect(), runtime).ok()?;
    ops::fold_crops(&mut operations, input.shape());
    let conditions = Conditions {
        limits: runtime.limits,
        capacity: Capacity::FRAMES,
        threads: 1,
        wants_uv: false,
        assumed_frames: 1,
    };
    Some(Plan::new(&operations, input, conditions).ok()?.shrink_factor())
}
