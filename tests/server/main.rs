//! The service, over loopback: as `frameseam serve`, as the example, and nested in another router.

#![cfg(all(feature = "cli", unix))]

mod access;
mod client;
mod effects;
mod embedded;
mod folder;
mod formats;
mod gpus;
mod imgproxy;
mod jobs;
mod origin;
mod program;
mod signing;
mod sources;
mod stopping;
mod strain;
