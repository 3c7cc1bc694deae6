//! What the manual of the last release shows, less what CHANGELOG.md lists as gone. A change that
//! breaks these tests needs its upgrade step there. The first release wrote the pictures here:
//!
//! ```sh
//! frameseam composite samples/rocket.jpg -o rocket.png --width 48
//! frameseam seamcarve rocket.png -o rocket-40.png --width 40
//! frameseam seamcarve rocket.png -o rocket-32.png --width 32 --save-map rocket-map.png
//! ```

mod device;
mod flags;
mod library;
mod service;

const ROCKET: &[u8] = include_bytes!("rocket.png");
const ROCKET_40: &[u8] = include_bytes!("rocket-40.png");
const ROCKET_MAP: &[u8] = include_bytes!("rocket-map.png");
const ORBIT: &[u8] = include_bytes!("../../samples/orbit.gif");
