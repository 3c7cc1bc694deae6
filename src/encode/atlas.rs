//! A sprite sheet's atlas.

use serde::Serialize;

use super::sheet::Grid;
use crate::pixels::Shape;

/// Where each frame lies in a sprite sheet, and how long it is shown.
#[derive(Clone, Debug)]
pub struct Atlas {
    pub(super) grid: Grid,
    pub(super) milliseconds: Vec<u64>,
}

impl Atlas {
    /// The atlas in Aseprite's JSON array layout. `image` is the path to the sheet from the atlas.
    pub fn to_json(&self, image: &str) -> String {
        let size = Size::of(self.grid.frame);
        let cell = |(number, &duration): (usize, &u64)| {
            let (x, y) = self.grid.corner(number);
            Cell {
                filename: number.to_string(),
                frame: Place { x, y, size },
                rotated: false,
                trimmed: false,
                sprite_source_size: Place { x: 0, y: 0, size },
                source_size: size,
                duration,
            }
        };
        let last = self.milliseconds.len() - 1;
        let file = File {
            frames: self.milliseconds.iter().enumerate().map(cell).collect(),
            meta: Meta {
                app: "frameseam",
                version: env!("CARGO_PKG_VERSION"),
                image,
                format: "RGBA8888",
                size: Size::of(self.grid.size),
                scale: "1",
                frame_tags: [Tag { name: "all", from: 0, to: last, direction: "forward" }],
                layers: [],
                slices: [],
            },
        };
        // Serializing fails only for maps whose keys are not text.
        serde_json::to_string_pretty(&file).unwrap_or_default() + "\n"
    }
}

// Aseprite's layout. Structs keep their fields in its order.

#[derive(Serialize)]
struct File<'a> {
    frames: Vec<Cell>,
    meta: Meta<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Cell {
    filename: String,
    frame: Place,
    rotated: bool,
    trimmed: bool,
    sprite_source_size: Place,
    source_size: Size,
    duration: u64,
}

#[derive(Serialize)]
struct Place {
    x: usize,
    y: usize,
    #[serde(flatten)]
    size: Size,
}

#[derive(Clone, Copy, Serialize)]
struct Size {
    w: u32,
    h: u32,
}

impl Size {
    fn of(shape: Shape) -> Self {
        Self { w: shape.width, h: shape.height }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Meta<'a> {
    app: &'a str,
    version: &'a str,
    image: &'a str,
    format: &'a str,
    size: Size,
    scale: &'a str,
    frame_tags: [Tag<'a>; 1],
    layers: [(); 0],
    slices: [(); 0],
}

#[derive(Serialize)]
struct Tag<'a> {
    name: &'a str,
    from: usize,
    to: usize,
    direction: &'a str,
}
