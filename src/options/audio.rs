//! What becomes of a video's sound.

use crate::runtime::choices;

choices! {
    /// Whether a video file keeps its input's sound.
    #[derive(Default)]
    Audio {
        /// Every track.
        #[default]
        Keep = "keep",
        /// No track.
        None = "none",
    }
}
