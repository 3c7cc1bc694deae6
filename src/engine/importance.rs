//! Jobs that give an importance, and the model that one may be found by.

use std::path::PathBuf;

use super::destination::Weights;
use super::{Job, Outcome};
use crate::ops::Dinov2;
use crate::pixels::Importance;
use crate::runtime::Result;

impl<R> Job<'_, R> {
    /// Finds what matters in the picture, as the job's last operation would, and does none of that
    /// operation. One analysis can then serve several sizes.
    ///
    /// ```
    /// use frameseam::{Composite, Engine, Gravity};
    ///
    /// let engine = Engine::new();
    /// let photo = std::fs::read("samples/rocket.jpg")?;
    /// let importance = engine.job(&photo).importance()?.value;
    /// let smart = Composite::new().gravity(Gravity::Smart).importance(&importance);
    /// for (across, down, width) in [(1.0, 1.0, 427), (9.0, 16.0, 240)] {
    ///     let options = smart.clone().aspect(across, down);
    ///     assert_eq!(engine.composite(&photo, &options).frames()?.width, width);
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// Those of [any job](Job#errors).
    pub fn importance(self) -> Result<Outcome<Importance>> {
        self.run(Weights::Found)
    }

    /// Takes the job's first frame for your own map of what matters: white most, and black or
    /// transparent not at all. Any input will do. Of `DeviceFrames` only a thumbnail leaves the GPU.
    ///
    /// # Errors
    /// Those of [any job](Job#errors).
    pub fn weights(self) -> Result<Outcome<Importance>> {
        self.run(Weights::Shown)
    }
}

/// Fetches the model of [`Subjects::Dinov2`](crate::Subjects::Dinov2), 88 MB, into Hugging Face's
/// cache, unless it is there. Gives the folder that has it. `progress` gets the bytes so far, and in
/// all.
///
/// No job uses the network, and only the service does besides. This respects `HF_HOME`, `HF_HUB_CACHE`, `HF_ENDPOINT`,
/// `HF_HUB_OFFLINE` and the usual variables for proxies.
///
/// # Errors
/// `Io` if the download or its check fails, and `BadOptions` without the `dinov2` feature.
pub fn download_dinov2(mut progress: impl FnMut(u64, u64)) -> Result<PathBuf> {
    Dinov2::download(&mut progress)
}
