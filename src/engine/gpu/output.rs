//! Jobs whose frames stay on the GPU.

use super::{DeviceFrames, run_on};
use crate::backend::Transfer;
use crate::cuda::{Cuda, Filler};
use crate::engine::ending::Ending;
use crate::engine::run::Opened;
use crate::engine::{Job, Outcome};
use crate::pixels::Timeline;
use crate::runtime::Result;
use crate::stream::{Batch, Output};

impl<R> Job<'_, R> {
    /// Runs the job on the GPU and leaves every frame there. It needs the `cuda` feature.
    ///
    /// # Errors
    /// Those of [any job](Job#errors), and `NoDevice` if there is no GPU.
    pub fn device_frames(self) -> Result<Outcome<DeviceFrames>> {
        self.with_opened(Opened::device_frames)
    }

    /// Runs the job on the GPU and writes its frames over the first of `target`'s, which must be
    /// of their size and at least as many. They are complete on return, and the outcome says how
    /// many there are. After an error `target` may hold some of them.
    ///
    /// `target` is your own memory, by [`DeviceFrames::from_raw_mut`], or an earlier job's frames.
    /// It needs the `cuda` feature.
    ///
    /// # Errors
    /// As for [`Self::device_frames`], and `BadOptions` if `target` is too small or read-only.
    pub fn write_device(self, target: &mut DeviceFrames) -> Result<Outcome<()>> {
        self.with_opened(|job| job.write_device(target))
    }
}

// These are not generic, for the reason that `Destination::receive` gives.
impl<'a> Opened<'a> {
    fn device_frames(self) -> Result<Outcome<DeviceFrames>> {
        self.run_on_gpu(None, |output| {
            // The room depends on the number of frames, so those of a live stream wait for the last.
            let mut waiting = Vec::new();
            if output.header().is_live() {
                while let Some(batch) = output.next(None)? {
                    waiting.push(batch);
                }
            }
            let count = output.header().count().unwrap_or(output.made().count);
            let mut frames = output.backend.allocate(output.header().size.times(count))?;
            fill(&mut frames, waiting, output)?;
            Ok(frames)
        })
    }

    fn write_device(self, target: &mut DeviceFrames) -> Result<Outcome<()>> {
        let device = self.engine.0.choice.device_of(target)?;
        self.run_on_gpu(Some(device), |output| fill(target, Vec::new(), output))
    }

    /// `target` is the GPU that has the destination. If there is none yet, a GPU that fails is
    /// passed over, and `deliver` called again.
    pub(super) fn run_on_gpu<T>(
        mut self,
        target: Option<u32>,
        mut deliver: impl FnMut(&mut Output<'a, Cuda<'a>>) -> Result<T>,
    ) -> Result<Outcome<T>> {
        let plan = self.plan_within_budget(Ending::Nothing)?;
        loop {
            let mut place = self.engine.0.choice.choose_a_gpu(&self, target)?;
            place.policy.exact = false;
            let retry = place.prepare(&mut self);
            let result = run_on(place, self, &plan, |chain| {
                let mut output = chain.open()?;
                Ok((deliver(&mut output)?, output.made()))
            });
            match (result, retry) {
                (Err(error), Some(retry)) => (self, _) = retry.take_over(error)?,
                (result, _) => return result,
            }
        }
    }
}

/// Writes the batches in hand into `target`, and then the rest of `output`.
fn fill<'a>(
    target: &mut DeviceFrames,
    in_hand: Vec<Batch<<Cuda<'a> as Transfer>::Frames>>,
    output: &mut Output<'a, Cuda<'a>>,
) -> Result<()> {
    let cuda = output.backend.clone();
    let mut filler = Filler::new(&cuda, target, output.header().shape())?;
    let mut in_hand = in_hand.into_iter();
    let mut delays = Vec::new();
    loop {
        let room = filler.room();
        let next =
            in_hand.next().map_or_else(|| output.next(room.as_ref()), |batch| Ok(Some(batch)));
        let Some(batch) = next? else { break };
        filler.push(&batch.frames)?;
        delays.extend(batch.delays);
    }
    filler.finish(Timeline { delays, plays: output.header().plays })
}
