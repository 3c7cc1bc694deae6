//! MP4, MOV and WebM, by way of `ffmpeg`. This is the only code that starts a process, and only when its
//! caller has allowed that, or asks for a video file.
//!
//! ffmpeg does no more than decode and encode. Frames cross a pipe as bare planes, each with its
//! timestamp, and the job converts their colours.
//!
//! To read, `probe` describes the tracks, `timestamps` lists the frames, `picture` says what to ask
//! of ffmpeg, and `decoder` runs it. To write, `encoder` makes a file of the picture alone by
//! `coding`, while
//! `sound` makes one of each track that cannot be copied. `mux` then joins them, and `budget` does
//! it all again if the result is too large.

mod abilities;
mod budget;
mod coding;
mod container;
mod decoder;
mod encoder;
mod encoding;
mod ffmpeg;
mod finished;
mod mux;
mod nut;
mod picture;
mod probe;
mod process;
mod read;
mod scratch;
mod sound;
mod timestamps;
mod write;

pub use crate::encode::Container;
pub use encoding::VideoEncoding;
pub use process::{stop_programs, widen_pipe};
pub use read::Video;
