//! Runs the tests that lie beside private code. These files use nothing else of the crate.

#![allow(dead_code)]

#[path = "../src/serve/sources/addresses.rs"]
mod addresses;
#[path = "../src/decode/webp/codes.rs"]
mod codes;
#[path = "../src/cpu/network/functions.rs"]
mod functions;
#[path = "../src/encode/huffman.rs"]
mod huffman;
#[path = "../src/engine/machine.rs"]
mod machine;
#[path = "../src/pixels/geometry.rs"]
mod pixels;
#[path = "../src/ops/retarget/stretch.rs"]
mod stretch;
#[path = "../src/serve/warnings.rs"]
mod warnings;
