//! Jobs that give a picture's placeholders.

use super::{Job, Outcome};
use crate::options::{ColorMode, Composite, Retime};
use crate::pixels::Placeholders;
use crate::runtime::Result;

impl<R> Job<'_, R> {
    /// Runs the job and gives a ThumbHash, a BlurHash and the dominant colour of its first frame. The
    /// outcome's size is that of the thumbnail that they are made from.
    ///
    /// ```
    /// use frameseam::{Engine, Input};
    ///
    /// let orange = Engine::new().job(Input::rgba(1, 1, &[255, 170, 0, 255])).placeholders()?.value;
    /// assert_eq!(orange.dominant_color.as_deref(), Some("#ffaa00"));
    /// assert_eq!(orange.blurhash.len(), 28);
    /// # Ok::<(), frameseam::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [any job](Job#errors).
    pub fn placeholders(self) -> Result<Outcome<Placeholders>> {
        let side = Placeholders::MAX_SIDE;
        let thumbnail = Composite::new().width(side).height(side).enlarge(false);
        let job = self.then(thumbnail).then(Retime::new().sample(1)).color(ColorMode::Srgb);
        let outcome = job.frames()?;
        let placeholders = Placeholders::of(&outcome.value[0])?;
        Ok(outcome.replace(placeholders).0)
    }
}
