//! Tests that need the stand-in driver, to pose as other cards or to fail: `tests/stand-in/run`.
//! What it has been told holds for a whole process, so each runs `alone`.

#![cfg(feature = "cuda")]

mod cards;
mod choice;
mod fallback;
mod faults;
mod launches;
mod link;
mod several;
mod stand_in;
mod video;

use common::*;

fn builder() -> EngineBuilder {
    Engine::builder().backend(Backend::Cuda)
}
